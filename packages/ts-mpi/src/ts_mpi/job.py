"""This process's place among the ranks."""

from __future__ import annotations

import faulthandler
import importlib
import os
import warnings
from typing import TYPE_CHECKING, NamedTuple

from .launchers import Launch, launch_of

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

    from .handshakes import Handshake


class Job(NamedTuple):
    comm: Intracomm
    handshake: Handshake
    rank: int
    size: int
    local_rank: int
    local_size: int


_job: Job | None = None


def init() -> None:
    """Join the other ranks. Without a launcher, such as `mpiexec` or `srun`, this process is the only one."""
    global _job
    if _job:
        return
    launch = launch_of(os.environ)
    if launch and launch.processes > 1:
        _wait_for_every_rank_to_call_init()
    from mpi4py import MPI

    from .handshakes import Handshake
    from .shutdown import end_together

    comm = MPI.COMM_WORLD.Dup()  # so that the program's own messages never meet ours
    if os.environ.get("TS_MPI_ALONE") != "1":
        _check_that_all_have_joined(launch, comm.size, MPI.get_vendor()[0])
    machine = comm.Split_type(MPI.COMM_TYPE_SHARED)
    _job = Job(comm, Handshake(comm), comm.rank, comm.size, machine.rank, machine.size)
    machine.Free()
    if comm.size > 1:
        end_together(_job.handshake)


def _check_that_all_have_joined(launch: Launch | None, joined: int, vendor: str) -> None:
    """Under a launcher that it does not know, MPI makes each process a job of its own."""
    advice = (
        f"Start the program with the mpiexec of {vendor}, or with an srun whose --mpi option suits it. "
        "If each process is meant to work alone, set TS_MPI_ALONE=1."
    )
    if launch and joined < launch.processes:
        raise RuntimeError(
            f"this process was started as one of several ({launch.evidence}), but its MPI job has {joined}. {advice}"
        )
    if not launch and joined == 1 and (tasks := os.environ.get("SLURM_NTASKS") or "1") != "1":
        warnings.warn(f"Slurm has given this job {tasks} tasks, but this process trains alone. {advice}", stacklevel=3)


def _wait_for_every_rank_to_call_init() -> None:
    """MPICH waits for ever for a rank that has exited, and holds the GIL. This name shows in the timeout's message."""
    faulthandler.dump_traceback_later(float(os.environ.get("TS_MPI_START_SECONDS") or 60), file=2, exit=True)
    try:
        importlib.import_module("mpi4py.MPI")  # which starts MPI
    finally:
        faulthandler.cancel_dump_traceback_later()


def current() -> Job:
    if _job is None:
        raise ValueError("call ts_mpi.init() first")
    return _job


def is_initialized() -> bool:
    """Whether `init` has been called."""
    return _job is not None


def rank() -> int:
    """This process's number, from 0 to `size() - 1`."""
    return current().rank


def size() -> int:
    """The number of ranks."""
    return current().size


def local_rank() -> int:
    """This process's number among those on its machine."""
    return current().local_rank


def local_size() -> int:
    """The number of ranks on this machine."""
    return current().local_size
