"""The hooks. Every session loads them, so they do nothing until `init` is called."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager

from tensor_stream.backend import Device, OpDef, hookimpl

from .collectives import ALLGATHER, ALLREDUCE, BROADCAST, RANK, SIZE
from .combining import DIGEST
from .job import is_initialized, local_rank
from .runs import around_run


@hookimpl
def ts_ops() -> Iterable[OpDef]:
    return [ALLGATHER, ALLREDUCE, BROADCAST, DIGEST, RANK, SIZE]


@hookimpl
def ts_place(pinned: Device | None, preferred: Device, visible: Sequence[Device]) -> Device | None:
    """The ranks of a machine take its devices in turn."""
    if pinned or not is_initialized():
        return None
    alike = [device for device in visible if device.kind == preferred.kind]
    return alike[local_rank() % len(alike)] if alike else None


@hookimpl
def ts_run_contexts() -> Iterable[Callable[..., AbstractContextManager[None] | None]]:
    return [around_run]
