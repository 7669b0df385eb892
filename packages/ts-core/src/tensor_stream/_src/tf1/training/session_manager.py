"""Making a session whose model is ready: restored from a checkpoint, or else initialized."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np

from ...formats.checkpoints import get_checkpoint_state, latest_checkpoint
from ...formats.files import PathName
from ...graph import errors
from ...graph.graph import Graph, get_default_graph
from ...runtime.session import Session
from .. import logging
from ..strings import as_str_any


def refuse_workers(is_chief: bool) -> None:
    """A worker waits for a chief to initialize the variables on a parameter server."""
    if not is_chief:
        raise NotImplementedError(
            "a session's variables are its own, so it must be the chief; to train in several processes, use ts-mpi"
        )


class SessionManager:
    """Makes sessions, and runs `local_init_op` in each. The ready ops give the names of variables without a value."""

    def __init__(
        self,
        local_init_op: Any = None,
        ready_op: Any = None,
        ready_for_local_init_op: Any = None,
        graph: Graph | None = None,
        recovery_wait_secs: float = 30,
        local_init_run_options: Any = None,
        local_init_feed_dict: Any = None,
    ) -> None:
        if ready_for_local_init_op is not None and local_init_op is None:
            raise ValueError("If you pass a ready_for_local_init_op you must also pass a local_init_op")
        self._graph, self._recovery_wait_secs = graph or get_default_graph(), recovery_wait_secs
        self._ready_op, self._ready_for_local_init_op = ready_op, ready_for_local_init_op
        self._local_init_op, self._local_init_feed_dict = local_init_op, local_init_feed_dict
        self._local_init_run_options = local_init_run_options

    def prepare_session(
        self,
        master: str,
        init_op: Any = None,
        saver: Any = None,
        checkpoint_dir: PathName | None = None,
        checkpoint_filename_with_path: PathName | None = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: Any = None,
        init_feed_dict: Any = None,
        init_fn: Callable[[Session], Any] | None = None,
    ) -> Session:
        """A session restored from the checkpoint if there is one, and otherwise set up by `init_op` and `init_fn`."""
        with ExitStack() as on_failure:
            session = Session(master, self._graph, config)
            on_failure.callback(session.close)
            patience = max_wait_secs if wait_for_checkpoint else 0
            if not self._restore(session, saver, checkpoint_dir, checkpoint_filename_with_path, patience):
                if init_op is None and init_fn is None and self._local_init_op is None:
                    raise RuntimeError("Model is not initialized and no init_op or init_fn or local_init_op was given")
                if init_op is not None:
                    session.run(init_op, init_feed_dict)
                if init_fn is not None:
                    init_fn(session)
            if problem := self._initialize_locals(session):
                raise RuntimeError(f"Init operations did not make model ready for local_init. {problem}")
            if problem := _unready(session, self._ready_op):
                raise RuntimeError(f"Init operations did not make model ready. {problem}")
            on_failure.pop_all()
        return session

    def recover_session(
        self,
        master: str,
        saver: Any = None,
        checkpoint_dir: PathName | None = None,
        checkpoint_filename_with_path: PathName | None = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: Any = None,
    ) -> tuple[Session, bool]:
        """A session, and whether a checkpoint has made its model ready."""
        session, patience = Session(master, self._graph, config), max_wait_secs if wait_for_checkpoint else 0
        is_restored = self._restore(session, saver, checkpoint_dir, checkpoint_filename_with_path, patience)
        problem = self._initialize_locals(session)
        return session, is_restored and not (problem or _unready(session, self._ready_op))

    def _restore(
        self, session: Session, saver: Any, folder: PathName | None, prefix: PathName | None, patience: float
    ) -> bool:
        if folder and prefix:
            raise ValueError("Can not provide both checkpoint_dir and checkpoint_filename_with_path.")
        if saver is None:
            return False
        deadline = time.monotonic() + patience
        while folder and not (prefix := latest_checkpoint(folder)) and time.monotonic() < deadline:
            time.sleep(max(min(self._recovery_wait_secs, deadline - time.monotonic()), 0))
        state = get_checkpoint_state(folder) if folder else None
        if state and not prefix:
            prefix = state.model_checkpoint_path  # it is lost, which must be an error and not a new start
        if not prefix:
            return False
        logging.info("Restoring parameters from %s", prefix)
        saver.restore(session, prefix)
        if state:
            saver.recover_last_checkpoints(state.all_model_checkpoint_paths)
        return True

    def _initialize_locals(self, session: Session) -> str | None:
        """The result says what prevented it, if anything did."""
        if self._local_init_op is None:
            return None
        if problem := _unready(session, self._ready_for_local_init_op):
            return problem
        session.run(self._local_init_op, self._local_init_feed_dict, self._local_init_run_options)
        return None


def _unready(session: Session, ready_op: Any) -> str | None:
    if ready_op is None:
        return None
    try:
        names = session.run(ready_op)
    except errors.FailedPreconditionError as error:
        return str(error.message)
    if names is None or not np.size(names) or np.asarray(names).dtype.kind not in "OS":
        return None
    return f"Variables not initialized: {', '.join(map(as_str_any, np.ravel(names)))}"
