"""Sessions that set their model up, and call hooks around each run."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, Self

from ...formats.files import PathName
from ...graph import errors
from ...graph.graph import Graph, get_default_graph
from ...library.train.coordinator import Coordinator
from ...namespaces import upper_layer
from ...runtime.session import Session
from .. import logging
from ..queues.runners import start_queue_runners
from .scaffold import Scaffold
from .session_manager import SessionManager, refuse_workers
from .session_run_hook import SessionRunArgs, SessionRunContext, SessionRunHook, SessionRunValues

_END_OF_INPUT = (errors.OutOfRangeError, StopIteration)
_DEFAULT: Any = object()


class SessionCreator(ABC):
    """What a MonitoredSession gets its session from."""

    @abstractmethod
    def create_session(self) -> Session:
        """A session whose model is ready."""


class ChiefSessionCreator(SessionCreator):
    """Finalizes the scaffold. Then it restores the checkpoint, or the folder's latest, or else initializes."""

    def __init__(
        self,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        checkpoint_dir: PathName | None = None,
        checkpoint_filename_with_path: PathName | None = None,
    ) -> None:
        self._scaffold, self._master, self._config = scaffold or Scaffold(), master, config
        self._checkpoint_dir, self._checkpoint = checkpoint_dir, checkpoint_filename_with_path

    def create_session(self) -> Session:
        scaffold = self._scaffold.finalize()
        manager = SessionManager(
            scaffold.local_init_op,
            scaffold.ready_op,
            scaffold.ready_for_local_init_op,
            local_init_feed_dict=scaffold.local_init_feed_dict,
        )
        return manager.prepare_session(
            self._master,
            scaffold.init_op,
            scaffold.saver,
            self._checkpoint_dir,
            self._checkpoint,
            config=self._config,
            init_feed_dict=scaffold.init_feed_dict,
            init_fn=scaffold.init_fn,
        )


class StepContext:
    """What `run_step_fn` gives its function. `session` is the plain session."""

    def __init__(self, session: Session, run_with_hooks_fn: Callable[..., Any]) -> None:
        self.session, self.run_with_hooks = session, run_with_hooks_fn

    def request_stop(self) -> None:
        """Leave the monitored session's `with` block."""
        raise StopIteration("step_fn has requested the iterations to stop.")


class MonitoredSession:
    """A session that calls `hooks` around each run, and runs the graph's queue runners.

    The end of the input, an OutOfRangeError, quietly ends its `with` block. After an AbortedError or an
    UnavailableError, as from a hook, it makes a new session, which restores the latest checkpoint, and runs again.
    """

    StepContext = StepContext
    _RECOVERS_FROM: tuple[type[Exception], ...] = (errors.AbortedError, errors.UnavailableError)

    def __init__(
        self,
        session_creator: SessionCreator | None = None,
        hooks: Iterable[SessionRunHook] | None = None,
        stop_grace_period_secs: float = 120,
    ) -> None:
        self._hooks, self._grace_period = list(hooks or ()), stop_grace_period_secs
        self._was_finalized, self._is_stopping = get_default_graph().finalized, False
        for hook in self._hooks:
            hook.begin()
        self._creator = session_creator or ChiefSessionCreator()
        self._start()

    def _start(self) -> None:
        self._coord = Coordinator(clean_stop_exception_types=[])
        session = self._creator.create_session()
        self._sess: Session | None = session
        try:
            start_queue_runners(session, self._coord)
            for hook in self._hooks:
                hook.after_create_session(session, self._coord)
        except BaseException:
            self._release()
            raise

    def _recovering(self, step: Callable[[], Any]) -> Any:
        while True:
            try:
                return step()
            except self._RECOVERS_FROM as error:
                logging.info("Starting a new session after this error: %s", error)
                graph = self._tf_sess().graph
                with suppress(*self._RECOVERS_FROM):
                    self._release()
                with graph.as_default():
                    self._start()

    @property
    def graph(self) -> Graph | None:
        """The session's graph, until it is closed."""
        return self._sess.graph if self._sess else None

    def should_stop(self) -> bool:
        """Whether a hook or a thread has asked to stop, or the session is closed."""
        if self._sess is not None:
            self._recovering(lambda: self._coord.raise_requested_exception())
        return self._sess is None or self._is_stopping or self._coord.should_stop()

    def run(
        self, fetches: Any, feed_dict: Mapping[Any, Any] | None = None, options: Any = None, run_metadata: Any = None
    ) -> Any:
        """Like `Session.run`. The hooks' fetches and feeds are part of the same run."""
        return self._recovering(lambda: self._run(fetches, feed_dict, options, run_metadata))

    def _run(
        self, fetches: Any, feed_dict: Mapping[Any, Any] | None = None, options: Any = None, run_metadata: Any = None
    ) -> Any:
        if self._sess is None or self._is_stopping:
            raise RuntimeError("Run called even after should_stop requested.")
        context = SessionRunContext(SessionRunArgs(fetches, feed_dict, options), self._sess)
        requests = [hook.before_run(context) or SessionRunArgs(None) for hook in self._hooks]
        wanted = {at: request.fetches for at, request in enumerate(requests) if request.fetches is not None}
        traced = [each for each in (options, *(request.options for request in requests)) if each is not None]
        options = max(traced, key=lambda each: each.trace_level, default=None)
        if run_metadata is None and options is not None:
            run_metadata = upper_layer("compat.v1:RunMetadata")()
        try:
            results, for_hooks = self._sess.run((fetches, wanted), _feeds(feed_dict, requests), options, run_metadata)
        except errors.OpError:
            self._coord.raise_requested_exception()  # a thread that failed has closed its queue, and is the real cause
            raise
        for at, hook in enumerate(self._hooks):
            hook.after_run(context, SessionRunValues(for_hooks.get(at), options, run_metadata))
        self._is_stopping = context.stop_requested
        return results

    def run_step_fn(self, step_fn: Callable[[Any], Any]) -> Any:
        """Call `step_fn(step_context)`, which may run with the hooks or without."""
        if list(inspect.signature(step_fn).parameters) != ["step_context"]:
            raise ValueError("`step_fn` must have one argument, named `step_context`")
        return self._recovering(lambda: step_fn(StepContext(self._tf_sess(), self._run)))

    def close(self) -> None:
        """End the hooks, stop the threads and close the session."""
        session = self._tf_sess()
        try:
            for hook in self._hooks:
                hook.end(session)
        finally:
            self._release()

    def _tf_sess(self) -> Session:
        if self._sess is None:
            raise RuntimeError("Session is already closed.")
        return self._sess

    def _release(self) -> None:
        session, self._sess = self._tf_sess(), None
        try:
            self._coord.request_stop()
            self._coord.join(stop_grace_period_secs=self._grace_period, ignore_live_threads=True)
        finally:
            session.close()
            session.graph.finalized = self._was_finalized

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        is_clean = kind is None or issubclass(kind, _END_OF_INPUT)
        if is_clean:
            self.close()
        elif self._sess is not None:
            with suppress(Exception):  # the error in flight comes first
                self._release()
        return is_clean


def _feeds(given: Mapping[Any, Any] | None, requests: Iterable[SessionRunArgs]) -> dict[Any, Any]:
    feeds = dict(given or {})
    for added in (request.feed_dict for request in requests if request.feed_dict):
        if twice := feeds.keys() & added.keys():
            raise RuntimeError(f"Same tensor is fed by a SessionRunHook and by the caller or another hook: {twice}")
        feeds |= added
    return feeds


class SingularMonitoredSession(MonitoredSession):
    """A MonitoredSession that takes the arguments of a ChiefSessionCreator, and never makes a second session."""

    _RECOVERS_FROM = ()

    def __init__(
        self,
        hooks: Iterable[SessionRunHook] | None = None,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        checkpoint_dir: PathName | None = None,
        stop_grace_period_secs: float = 120,
        checkpoint_filename_with_path: PathName | None = None,
    ) -> None:
        creator = ChiefSessionCreator(scaffold, master, config, checkpoint_dir, checkpoint_filename_with_path)
        super().__init__(creator, hooks, stop_grace_period_secs)

    def raw_session(self) -> Session | None:
        """The plain session, until it is closed."""
        return self._sess


def MonitoredTrainingSession(
    master: str = "",
    is_chief: bool = True,
    checkpoint_dir: PathName | None = None,
    scaffold: Scaffold | None = None,
    hooks: Iterable[SessionRunHook] | None = None,
    chief_only_hooks: Iterable[SessionRunHook] | None = None,
    save_checkpoint_secs: float | None = _DEFAULT,
    save_summaries_steps: int | None = _DEFAULT,
    save_summaries_secs: float | None = _DEFAULT,
    config: Any = None,
    stop_grace_period_secs: float = 120,
    log_step_count_steps: int | None = 100,
    max_wait_secs: float = 7200,
    save_checkpoint_steps: int | None = _DEFAULT,
    summary_dir: PathName | None = None,
    save_graph_def: bool = True,
) -> MonitoredSession:
    """A MonitoredSession that resumes from `checkpoint_dir`, and writes checkpoints and summaries there.

    By default it saves every 600 seconds, and writes summaries every 100 steps. An interval of None turns either off.
    """
    refuse_workers(is_chief)
    scaffold, own_hooks = scaffold or Scaffold(), list(chief_only_hooks or ())
    if summary_dir := summary_dir or checkpoint_dir:
        from .writing_hooks import CheckpointSaverHook, StepCounterHook, SummarySaverHook  # the `exchange` extra

        if log_step_count_steps and log_step_count_steps > 0:
            own_hooks.append(StepCounterHook(log_step_count_steps, output_dir=summary_dir))
        steps, secs = _interval(save_summaries_steps, save_summaries_secs, 100)
        if steps or secs:
            own_hooks.append(SummarySaverHook(steps, secs, summary_dir, scaffold=scaffold))
        secs, steps = _interval(save_checkpoint_secs, save_checkpoint_steps, 600)
        if checkpoint_dir and (steps or secs):
            own_hooks.append(
                CheckpointSaverHook(checkpoint_dir, secs, steps, scaffold=scaffold, save_graph_def=save_graph_def)
            )
    creator = ChiefSessionCreator(scaffold, master, config, checkpoint_dir)
    return MonitoredSession(creator, [*own_hooks, *(hooks or ())], stop_grace_period_secs)


def _interval(usual: Any, other: Any, default: int) -> list[Any]:
    """An interval in its usual unit and in the other one. None stands for one that is not given, or not positive."""
    if usual is _DEFAULT and other is _DEFAULT:
        return [default, None]
    return [each if each is not _DEFAULT and each and each > 0 else None for each in (usual, other)]
