"""The Supervisor, which came before monitored sessions. It saves and summarises from threads of its own."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from ...formats.files import PathName
from ...formats.graphdef.messages import SessionLog
from ...graph import errors
from ...graph.graph import Graph, get_default_graph
from ...library.summary.files import FileWriter
from ...library.train.coordinator import Coordinator
from ...library.train.global_step import get_global_step
from ...library.train.saver import Saver
from ...ops.state.variables import global_variables
from ...runtime.session import Session
from .. import logging
from ..queues.runners import start_queue_runners
from .scaffold import DEFAULTS
from .session_manager import SessionManager, refuse_workers
from .timers import SecondOrStepTimer
from .writing_hooks import scalar_summary, write_graph_text

_DEFAULT: Any = 0


class LooperThread(threading.Thread):
    """Calls `target`, or a subclass's `run_loop`, every `timer_interval_secs` until the coordinator stops."""

    def __init__(
        self,
        coord: Any,
        timer_interval_secs: float | None,
        target: Callable[..., Any] | None = None,
        args: Iterable[Any] | None = None,
        kwargs: Mapping[str, Any] | None = None,
    ) -> None:
        if target is None and (args or kwargs):
            raise ValueError("'args' and 'kwargs' are for a 'target', and there is none")
        super().__init__(daemon=True)
        self._coord, self._interval = coord, timer_interval_secs or 0
        self._work = target and partial(target, *(args or ()), **(kwargs or {}))
        coord.register_thread(self)

    @staticmethod
    def loop(
        coord: Any, timer_interval_secs: float | None, target: Callable[..., Any], args: Any = None, kwargs: Any = None
    ) -> "LooperThread":
        """Make one and start it."""
        thread = LooperThread(coord, timer_interval_secs, target, args, kwargs)
        thread.start()
        return thread

    def run(self) -> None:
        with self._coord.stop_on_exception():
            self.start_loop()
            due = time.monotonic()
            while not self._coord.wait_for_stop(max(due - time.monotonic(), 0)):
                due += self._interval
                self.run_loop()
            self.stop_loop()

    def start_loop(self) -> None:
        """Called when the thread starts."""

    def run_loop(self) -> None:
        """Called at each interval."""
        if self._work:
            self._work()

    def stop_loop(self) -> None:
        """Called when the thread stops."""


class Supervisor:
    """Finalizes the graph, and gives a session that is restored from `logdir` or else initialized.

    Threads write checkpoints and summaries in `logdir`. For each op, and for the saver, the global step and the
    summary writer, the default is the usual one, and None is none.
    """

    USE_DEFAULT = _DEFAULT

    def __init__(
        self,
        graph: Graph | None = None,
        ready_op: Any = _DEFAULT,
        ready_for_local_init_op: Any = _DEFAULT,
        is_chief: bool = True,
        init_op: Any = _DEFAULT,
        init_feed_dict: Any = None,
        local_init_op: Any = _DEFAULT,
        logdir: PathName | None = None,
        summary_op: Any = _DEFAULT,
        saver: Any = _DEFAULT,
        global_step: Any = _DEFAULT,
        save_summaries_secs: float = 120,
        save_model_secs: float = 600,
        recovery_wait_secs: float = 30,
        stop_grace_secs: float = 120,
        checkpoint_basename: str = "model.ckpt",
        session_manager: SessionManager | None = None,
        summary_writer: Any = _DEFAULT,
        init_fn: Callable[[Session], Any] | None = None,
        local_init_run_options: Any = None,
    ) -> None:
        refuse_workers(is_chief)
        self._graph, self.is_chief = graph or get_default_graph(), True
        with self._graph.as_default():
            self.ready_op = _chosen("ready_op", ready_op)
            self.ready_for_local_init_op = None if _is_default(ready_for_local_init_op) else ready_for_local_init_op
            self._local_init_op = _chosen("local_init_op", local_init_op)
            self.saver = _chosen("saver", saver, lambda: Saver() if global_variables() else None)
            self.summary_op, self.init_op = _chosen("summary_op", summary_op), _chosen("init_op", init_op)
            self.global_step: Any = get_global_step() if _is_default(global_step) else global_step
        self.init_feed_dict, self._init_fn = init_feed_dict, init_fn
        self.coord, self._stop_grace_secs = Coordinator(), stop_grace_secs
        self._logdir = os.fsdecode(logdir) if logdir else None
        self.save_path = self._logdir and os.path.join(self._logdir, checkpoint_basename)  # noqa: PTH118 (as spelt)
        self.save_summaries_secs, self.save_model_secs = save_summaries_secs, save_model_secs
        self.summary_writer = summary_writer
        if _is_default(summary_writer):
            self.summary_writer = FileWriter(self._logdir) if self._logdir else None
        self.session_manager = session_manager or SessionManager(
            self._local_init_op,
            self.ready_op,
            self.ready_for_local_init_op,
            self._graph,
            recovery_wait_secs,
            local_init_run_options,
        )
        self.request_stop, self.should_stop = self.coord.request_stop, self.coord.should_stop
        self.wait_for_stop, self.stop_on_exception = self.coord.wait_for_stop, self.coord.stop_on_exception
        self._graph.finalize()

    def prepare_or_wait_for_session(
        self,
        master: str = "",
        config: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        start_standard_services: bool = True,
    ) -> Session:
        """A session whose model is ready, with the threads started. Call `stop` when done."""
        self.coord.clear_stop()
        session = self.session_manager.prepare_session(
            master,
            self.init_op,
            self.saver,
            self._logdir,
            wait_for_checkpoint=wait_for_checkpoint,
            max_wait_secs=max_wait_secs,
            config=config,
            init_feed_dict=self.init_feed_dict,
            init_fn=self._init_fn,
        )
        if self._logdir:
            write_graph_text(self._graph, self._logdir)
        if self.summary_writer is not None:
            self.summary_writer.add_graph(self._graph)
        if start_standard_services:
            self.start_standard_services(session)
            self.start_queue_runners(session)
        return session

    @contextmanager
    def managed_session(
        self,
        master: str = "",
        config: Any = None,
        start_standard_services: bool = True,
        close_summary_writer: bool = True,
    ) -> Iterator[Session]:
        """A session for a `with` block, after which the threads stop. The end of the input ends the block quietly."""
        session = self.prepare_or_wait_for_session(master, config, start_standard_services=start_standard_services)
        try:
            yield session
        except Exception as error:
            self.request_stop(error)
        finally:
            try:
                self.stop(close_summary_writer=close_summary_writer)
            finally:
                session.close()

    def start_standard_services(self, sess: Session) -> list[LooperThread]:
        """Start the threads that write summaries, the rate of steps, and checkpoints."""
        if not self._logdir:
            return []
        jobs: list[tuple[float, Callable[[], None]]] = []
        if self.summary_writer is not None and self.global_step is not None:
            self.summary_writer.add_session_log(SessionLog(status=SessionLog.START), self._step_in(sess))
        if self.summary_writer is not None and self.save_summaries_secs:
            if self.summary_op is not None:
                jobs.append((self.save_summaries_secs, lambda: self.summary_computed(sess, sess.run(self.summary_op))))
            if self.global_step is not None:
                jobs.append((self.save_summaries_secs, partial(self._count_steps, sess, SecondOrStepTimer(0))))
        if self.saver is not None and self.save_model_secs:
            jobs.append((self.save_model_secs, partial(self._save, sess)))
        return [self.loop(*job) for job in jobs]

    def start_queue_runners(self, sess: Session, queue_runners: Iterable[Any] | None = None) -> list[threading.Thread]:
        """Start the threads of these queue runners, or of the graph's."""
        if queue_runners is not None:
            return [thread for each in queue_runners for thread in each.create_threads(sess, self.coord, True, True)]
        with self._graph.as_default():
            return start_queue_runners(sess, self.coord)

    def loop(
        self, timer_interval_secs: float | None, target: Callable[..., Any], args: Any = None, kwargs: Any = None
    ) -> LooperThread:
        """Start a thread that calls `target` periodically."""
        return LooperThread.loop(self.coord, timer_interval_secs, target, args, kwargs)

    def stop(self, threads: Any = None, close_summary_writer: bool = True, ignore_live_threads: bool = False) -> None:
        """Stop the threads and wait for them. It raises the first exception that any reported."""
        self.coord.request_stop()
        try:
            self.coord.join(threads, self._stop_grace_secs, ignore_live_threads)
        finally:
            if close_summary_writer and self.summary_writer is not None:
                self.summary_writer.add_session_log(SessionLog(status=SessionLog.STOP))
                self.summary_writer.close()

    def summary_computed(self, sess: Session, summary: Any, global_step: int | None = None) -> None:
        """Write a summary that the program has computed itself."""
        if self.summary_writer is None:
            raise RuntimeError("Writing a summary requires a summary writer.")
        self.summary_writer.add_summary(summary, self._step_in(sess) if global_step is None else global_step)

    def _step_in(self, session: Session) -> Any:
        return None if self.global_step is None else int(session.run(self.global_step))

    def _count_steps(self, session: Session, timer: SecondOrStepTimer) -> None:
        step, tag = self._step_in(session), f"{self.global_step.op.name}/sec"
        seconds, steps = timer.update_last_triggered_step(step)
        rate = (steps or 0) / seconds if seconds else 0
        self.summary_writer.add_summary(scalar_summary(tag, rate), step)
        logging.info("%s: %g", tag, rate)

    def _save(self, session: Session) -> None:
        logging.info("Saving checkpoint to path %s", self.save_path)
        self.saver.save(session, self.save_path, global_step=self.global_step)
        if self.summary_writer is not None and self.global_step is not None:
            log = SessionLog(status=SessionLog.CHECKPOINT, checkpoint_path=self.save_path)
            self.summary_writer.add_session_log(log, self._step_in(session))

    # The older spellings.
    PrepareSession, StartStandardServices = prepare_or_wait_for_session, start_standard_services
    StartQueueRunners, Loop, Stop, SummaryComputed = start_queue_runners, loop, stop, summary_computed


def _is_default(given: Any) -> bool:
    return isinstance(given, int) and given == _DEFAULT


def _chosen(name: str, given: Any, make: Callable[[], Any] | None = None) -> Any:
    """What was given, or the first item of its collection, or a new one."""
    if not _is_default(given):
        return given
    key, usual = DEFAULTS[name]
    items = get_default_graph().get_collection_ref(key)
    if not items and (made := (make or usual)()) is not None:
        items.append(made)
    return items[0] if items else None


def basic_train_loop(
    supervisor: Supervisor, train_step_fn: Callable[..., Any], args: Any = None, kwargs: Any = None, master: str = ""
) -> None:
    """Call `train_step_fn(session, *args, **kwargs)` until the supervisor stops. An AbortedError starts again."""
    while True:
        with suppress(errors.AbortedError):
            with supervisor.managed_session(master) as session:
                while not supervisor.should_stop():
                    train_step_fn(session, *(args or ()), **(kwargs or {}))
            return
