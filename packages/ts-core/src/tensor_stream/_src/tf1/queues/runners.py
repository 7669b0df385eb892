"""The threads that keep queues filled."""

import atexit
import threading
import time
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

from ...graph import errors
from ...graph.defaults import get_default_session
from ...graph.graph import GraphKeys
from ...graph.nesting import flatten
from ...graph.scopes import add_to_collection, get_collection
from ...library.data.functions import HostSession, is_seeded, operations_behind, resources_of
from ...library.data.iterator import GET_NEXT
from ...library.train.coordinator import Coordinator
from ...ops.state.variables import VARIABLE
from ...runtime.session import Session
from .definitions import QUEUE

__all__ = ["QueueRunner", "add_queue_runner", "start_queue_runners"]

_EXIT_SECONDS = 0.3
_exiting = threading.Event()
_daemons: "weakref.WeakSet[threading.Thread]" = weakref.WeakSet()


@atexit.register
def _finish_runs() -> None:
    """A daemon thread that is inside a driver when Python exits can abort the process."""
    _exiting.set()
    deadline = time.monotonic() + _EXIT_SECONDS
    for thread in filter(threading.Thread.is_alive, list(_daemons)):
        thread.join(max(deadline - time.monotonic(), 0))


class QueueRunner:
    """Runs each of `enqueue_ops` over and over on a thread of its own, and closes the queue when all have ended.

    A thread ends well with one of `queue_closed_exception_types`, by default OutOfRangeError, or with its session.
    """

    def __init__(
        self,
        queue: Any = None,
        enqueue_ops: Sequence[Any] | None = None,
        close_op: Any = None,
        cancel_op: Any = None,
        queue_closed_exception_types: tuple[type[errors.OpError], ...] | None = None,
    ) -> None:
        if queue is None or not enqueue_ops:
            raise ValueError("a QueueRunner needs a queue and some enqueue_ops")
        self.queue, self.enqueue_ops, self.name = queue, list(enqueue_ops), queue.name
        self.close_op = queue.close() if close_op is None else close_op
        self.cancel_op = queue.close(cancel_pending_enqueues=True) if cancel_op is None else cancel_op
        self.queue_closed_exception_types = queue_closed_exception_types or (errors.OutOfRangeError,)
        self.exceptions_raised: list[Exception] = []  # by threads that have no coordinator
        self._running: weakref.WeakKeyDictionary[Session, int] = weakref.WeakKeyDictionary()
        self._lock = threading.Lock()

    def create_threads(
        self, sess: Session, coord: Coordinator | None = None, daemon: bool = False, start: bool = False
    ) -> list[threading.Thread]:
        """The threads for a session, unless it has them already. With `coord`, one more closes the queue on a stop."""
        with self._lock:
            if self._running.get(sess):
                return []
            self._running[sess], self.exceptions_raised = len(self.enqueue_ops), []
        name = f"QueueRunnerThread-{self.name}"
        threads = [
            threading.Thread(
                target=self._fill, args=(sess, worker, op, coord), name=f"{name}-{getattr(op, 'name', op)}"
            )
            for worker, op in zip(_workers(sess, self.enqueue_ops), self.enqueue_ops)
        ]
        if daemon:
            _daemons.update(threads)
        if coord:
            threads.append(
                threading.Thread(target=self._close_on_stop, args=(sess, coord), name=f"{name}-close_on_stop")
            )
        for thread in threads:
            thread.daemon = daemon
            if coord:
                coord.register_thread(thread)
            if start:
                thread.start()
        return threads

    def _fill(self, session: Session, worker: Session, enqueue_op: Any, coord: Coordinator | None) -> None:
        try:
            while not (coord and coord.should_stop()) and not _exiting.is_set() and not _is_closed(session):
                worker.run(enqueue_op)
        except self.queue_closed_exception_types:
            pass
        except Exception as error:
            if coord and not _is_closed(session):
                coord.request_stop(error)
            elif not _is_closed(session):
                self.exceptions_raised.append(error)
                _run_if_open(session, self.cancel_op)  # or the consumer would wait for ever
                raise
        finally:
            with self._lock:
                self._running[session] -= 1
                is_last = not self._running[session]
            if is_last and not (coord and coord.should_stop()):
                _run_if_open(session, self.close_op)

    def _close_on_stop(self, session: Session, coord: Coordinator) -> None:
        coord.wait_for_stop()
        _run_if_open(session, self.cancel_op)


def _workers(session: Session, enqueue_ops: Sequence[Any]) -> list[Session]:
    """The session for each thread. One of its own lets it read and decode while the program's runs a step."""
    if not isinstance(session, Session) or _is_closed(session):
        return [session] * len(enqueue_ops)
    try:
        operations = operations_behind(list(map(session.graph.as_graph_element, flatten(enqueue_ops))))
    except (KeyError, TypeError, ValueError):  # the threads will report it
        return [session] * len(enqueue_ops)
    if any(op.type in (VARIABLE.type, GET_NEXT.type) for op in operations):  # only the program's session has them
        return [session] * len(enqueue_ops)
    if is_seeded(op for op in operations if op.type != QUEUE.type):
        return [HostSession(session.graph, resources_of(session))] * len(enqueue_ops)
    return [HostSession(session.graph, resources_of(session)) for _ in enqueue_ops]


def _is_closed(session: Session) -> bool:
    return isinstance(session, Session) and session._store is None


def _run_if_open(session: Session, op: Any) -> None:
    try:
        session.run(op)
    except RuntimeError:
        if not _is_closed(session):
            raise


def add_queue_runner(qr: QueueRunner, collection: str = GraphKeys.QUEUE_RUNNERS) -> None:
    """Have `start_queue_runners` start this one too."""
    add_to_collection(collection, qr)


def start_queue_runners(
    sess: Any = None,
    coord: Coordinator | None = None,
    daemon: bool = True,
    start: bool = True,
    collection: str = GraphKeys.QUEUE_RUNNERS,
) -> list[threading.Thread]:
    """Start the threads of all the graph's queue runners, in the given session or the default one."""
    if (session := get_default_session() if sess is None else sess) is None:
        if get_collection(collection):
            raise ValueError("there is no default session; pass one to start_queue_runners")
        return []
    if not hasattr(session, "graph"):
        raise TypeError(f"start_queue_runners needs a session, not {type(session).__name__}")
    if not isinstance(session, Session):  # a monitored session starts its own
        return []
    runners: Iterable[QueueRunner] = session.graph.get_collection(collection)
    return [thread for runner in runners for thread in runner.create_threads(session, coord, daemon, start)]
