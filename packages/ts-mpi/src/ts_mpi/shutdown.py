"""Shutdown: however a rank's program ends, the others do not hang. If a process is killed, mpiexec ends the rest."""

import atexit
import os
import sys
from typing import Any, NoReturn

from mpi4py import MPI

from .calls import FINISHED
from .handshakes import Handshake


class _Exit(SystemExit):
    """Python shows its exit status to no hook, but reads it from `code`, with no frame left, once it is to exit."""

    final_code: Any = None

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        if name == "code" and sys._getframe().f_back is None:
            _Exit.final_code = value
        return value


def _exit(*status: Any) -> NoReturn:
    raise _Exit(*status)


def end_together(handshake: Handshake) -> None:
    show_error, exit_at_once, process = sys.excepthook, os._exit, os.getpid()

    def leave(has_failed: bool, deed: str) -> None:
        if os.getpid() == process and not MPI.Is_finalized():  # a fork, such as a data loader, is no rank
            if has_failed:
                handshake.abort(f"The job ends, as rank {handshake.rank} {deed}")
            MPI.Finalize()

    def on_error(*error: Any) -> None:
        try:
            show_error(*error)
        finally:
            leave(True, f"raised {error[0].__name__}: {error[1]}")

    def on_exit() -> None:
        leave(_Exit.final_code not in (None, 0), f"called sys.exit({_Exit.final_code!r})")

    def on_exit_at_once(status: int) -> NoReturn:
        leave(status != 0, f"called os._exit({status})")
        exit_at_once(status)

    def on_finalize(*_: Any) -> None:
        while handshake.call(FINISHED):  # each rank that wants to go on gets an error
            pass

    # Whoever finalizes MPI, it first deletes the attributes of COMM_SELF.
    MPI.COMM_SELF.Set_attr(MPI.Comm.Create_keyval(delete_fn=on_finalize), True)
    sys.excepthook, sys.exit, os._exit = on_error, _exit, on_exit_at_once
    atexit.register(on_exit)
