"""Evaluating the checkpoints that another job writes."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ...formats.checkpoints import latest_checkpoint
from ...formats.files import PathName
from ...graph.nesting import flatten
from ...library.summary.files import FileWriterCache
from ...library.summary.operations import merge_all
from ...runtime.session import Session
from .. import logging
from .hooks import FinalOpsHook, GlobalStepHook
from .monitored_session import SingularMonitoredSession
from .scaffold import Scaffold
from .session_run_hook import SessionRunContext, SessionRunHook, SessionRunValues


class StopAfterNEvalsHook(SessionRunHook):
    """Stops after `num_evals` runs of each session, or with None never."""

    def __init__(self, num_evals: int | None, log_progress: bool = True) -> None:
        self._num_evals, self._log_progress = num_evals, log_progress

    def after_create_session(self, session: Session, coord: Any) -> None:
        self._count = 0

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        self._count += 1
        if self._num_evals is None:
            return
        if self._log_progress and self._count % max(self._num_evals // 10, 1) == 0:
            logging.info("Evaluation [%d/%d]", self._count, self._num_evals)
        if self._count >= self._num_evals:
            run_context.request_stop()


class SummaryAtEndHook(GlobalStepHook):
    """Writes `summary_op`, or all the summaries, when the session ends."""

    def __init__(
        self, log_dir: PathName | None = None, summary_writer: Any = None, summary_op: Any = None, feed_dict: Any = None
    ) -> None:
        if not (log_dir or summary_writer):
            raise ValueError("One of log_dir or summary_writer should be used.")
        self._log_dir, self._summary_writer = log_dir or "", summary_writer
        self._given_op, self._feed_dict = summary_op, feed_dict

    def begin(self) -> None:
        super().begin()
        self._summary_op = merge_all() if self._given_op is None else self._given_op

    def end(self, session: Session) -> None:
        if self._summary_op is not None:
            writer = self._summary_writer or FileWriterCache.get(self._log_dir)
            writer.add_summary(session.run(self._summary_op, self._feed_dict), self._step_in(session))


def wait_for_new_checkpoint(
    checkpoint_dir: PathName,
    last_checkpoint: str | None = None,
    seconds_to_sleep: float = 1,
    timeout: float | None = None,
) -> str | None:
    """The folder's latest checkpoint, once that is not `last_checkpoint`. None if `timeout` seconds pass first."""
    start = time.monotonic()
    while (latest := latest_checkpoint(checkpoint_dir)) in (None, last_checkpoint):
        if timeout is not None and time.monotonic() + seconds_to_sleep > start + timeout:
            return None
        time.sleep(seconds_to_sleep)
    return latest


def checkpoints_iterator(
    checkpoint_dir: PathName,
    min_interval_secs: float = 0,
    timeout: float | None = None,
    timeout_fn: Callable[[], bool] | None = None,
) -> Iterator[str]:
    """The folder's latest checkpoint, whenever it has a new one. A timeout ends it, unless `timeout_fn()` is false."""
    last = None
    while True:
        if latest := wait_for_new_checkpoint(checkpoint_dir, last, timeout=timeout):
            last, due = latest, time.monotonic() + min_interval_secs
            yield latest
            time.sleep(max(due - time.monotonic(), 0))
        elif timeout_fn is None or timeout_fn():
            return


def evaluate_once(
    checkpoint_path: PathName,
    master: str = "",
    scaffold: Scaffold | None = None,
    eval_ops: Any = None,
    feed_dict: Any = None,
    final_ops: Any = None,
    final_ops_feed_dict: Any = None,
    hooks: Iterable[SessionRunHook] | None = None,
    config: Any = None,
) -> Any:
    """Restore a checkpoint, and run `eval_ops` until a hook or the input stops. The result is that of `final_ops`."""
    final = FinalOpsHook(final_ops, final_ops_feed_dict)
    hooks, updates = [*(hooks or ()), final], [op for op in flatten(eval_ops) if op is not None]
    with SingularMonitoredSession(
        hooks, scaffold, master, config, checkpoint_filename_with_path=checkpoint_path
    ) as session:
        while eval_ops is not None and not session.should_stop():
            session.run(updates, feed_dict)
    return final.final_ops_values


def evaluate_repeatedly(
    checkpoint_dir: PathName,
    master: str = "",
    scaffold: Scaffold | None = None,
    eval_ops: Any = None,
    feed_dict: Any = None,
    final_ops: Any = None,
    final_ops_feed_dict: Any = None,
    eval_interval_secs: float = 60,
    hooks: Iterable[SessionRunHook] | None = None,
    config: Any = None,
    max_number_of_evaluations: int | None = None,
    timeout: float | None = None,
    timeout_fn: Callable[[], bool] | None = None,
) -> Any:
    """`evaluate_once` for each of a folder's new checkpoints. The result is the last evaluation's."""
    arguments = master, scaffold or Scaffold(), eval_ops, feed_dict, final_ops, final_ops_feed_dict, list(hooks or ())
    checkpoints, result = checkpoints_iterator(checkpoint_dir, eval_interval_secs, timeout, timeout_fn), None
    for checkpoint in itertools.islice(checkpoints, max_number_of_evaluations):
        result = evaluate_once(checkpoint, *arguments, config)
    return result
