"""How the runs of one session take turns. Only one is active, but it gives way while it waits in Python."""

import threading
from collections.abc import Collection
from typing import NamedTuple

from ..graph.deadlines import seconds_left
from ..graph.operation import Operation
from ..planning.data import Datum


class Paused(NamedTuple):
    thread: int
    read: Collection[Datum]  # which no other run may overwrite
    written: Collection[Operation]  # but not yet stored, so another run's update would be lost


class Turns:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.paused: dict[object, Paused] = {}
        self._resumed = threading.Condition(self.lock)

    def wait_to_write(self, variables: Collection[Operation]) -> None:
        """Until no other thread's run is in the middle of writing any of them."""
        me = threading.get_ident()
        while any(each.thread != me and any(x in variables for x in each.written) for each in self.paused.values()):
            self._resumed.wait(seconds_left())

    def give_way(self, run: object, read: Collection[Datum], written: Collection[Operation]) -> None:
        self.paused[run] = Paused(threading.get_ident(), read, written)
        self.lock.release()

    def resume(self, run: object) -> None:
        """Ctrl-C may have cut either this or `give_way` short, so it can be called again, or with no need."""
        if run in self.paused:
            if not self.lock._is_owned():  # type: ignore[attr-defined]
                self.lock.acquire()
            self._resumed.notify_all()
            del self.paused[run]
