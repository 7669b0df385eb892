"""Synchronous data-parallel training on MPI, under Horovod's names: `import ts_mpi as hvd`."""

from .collectives import Average, Sum, allgather, allreduce, broadcast
from .job import init, is_initialized, local_rank, local_size, rank, size
from .training import DistributedOptimizer, broadcast_global_variables, broadcast_variables

__all__ = [
    "Average",
    "DistributedOptimizer",
    "Sum",
    "allgather",
    "allreduce",
    "broadcast",
    "broadcast_global_variables",
    "broadcast_variables",
    "init",
    "is_initialized",
    "local_rank",
    "local_size",
    "rank",
    "size",
]
