"""Before any data moves, the ranks compare what they are about to do.

A rank waits for the others here and nowhere else, and every rank comes here whether it goes on, fails or finishes. So
nothing hangs.
"""

import sys
import threading
import time
from typing import NoReturn

import numpy as np
from mpi4py import MPI

from .calls import Call, objection

_BUSY_SECONDS = 0.002
_LONGEST_NAP = 0.01
_SECONDS_TO_FORWARD_OUTPUT = 0.2


class Handshake:
    def __init__(self, comm: MPI.Intracomm) -> None:
        self.rank, self._comm = comm.rank, comm
        self._announcer: threading.Thread | None = None

    def call(self, call: Call) -> Exception | None:
        """Wait for all the ranks. The result is the error to raise, unless they all made this call."""
        self._finish_announcing()
        return self._compare(call)

    def announce(self, refusal: Call) -> None:
        """Make a call without waiting, so that an error that nothing catches ends the job at once."""
        self._finish_announcing()
        self._announcer = threading.Thread(target=self._compare, args=[refusal], daemon=True)
        self._announcer.start()

    def abort(self, message: str) -> NoReturn:
        """End every rank's process."""
        try:
            print(message, file=sys.stderr, flush=True)
            sys.stdout.flush()
            time.sleep(_SECONDS_TO_FORWARD_OUTPUT)  # mpiexec drops what it has not yet read
        finally:
            MPI.COMM_WORLD.Abort(1)

    def _finish_announcing(self) -> None:
        if self._announcer:
            self._announcer.join()
            self._announcer = None

    def _compare(self, call: Call) -> Exception | None:
        extremes = np.array([call.digest, -call.digest], np.int64)
        _wait(self._comm.Iallreduce(MPI.IN_PLACE, extremes, MPI.MAX))
        if extremes[0] == -extremes[1] != 0:
            return None
        calls: list[Call] = self._comm.allgather(call)
        error = objection(calls)
        if any(each.is_late for each in calls) and not all(each.is_late and each.error for each in calls):
            self.abort(f"The job ends, as some ranks have applied a step that others have not: {error}")
        return error


def _wait(request: MPI.Request) -> None:
    """MPI's own wait spins on a core that the awaited rank may need. Sleeping adds about 1% to a long wait."""
    start = time.perf_counter()
    while not request.Test():
        if (waited := time.perf_counter() - start) > _BUSY_SECONDS:
            time.sleep(min(waited / 100, _LONGEST_NAP))
