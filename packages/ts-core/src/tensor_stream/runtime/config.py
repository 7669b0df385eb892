"""TensorFlow's way to give a session its options."""

import enum
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any


@dataclass(slots=True)
class GPUOptions:
    """`visible_device_list`, such as "1" or "0,2", hides the other GPUs. Memory is always taken as it is needed."""

    visible_device_list: str = ""
    allow_growth: bool = False
    per_process_gpu_memory_fraction: float = 0.0
    allocator_type: str = ""
    force_gpu_compatible: bool = False


class OptimizerOptions(enum.IntEnum):
    """Levels for `graph_options.optimizer_options`, which change nothing here."""

    DEFAULT = L1 = 0
    OFF = L0 = -1
    ON_1 = 1
    ON_2 = 2


def _graph_options() -> SimpleNamespace:
    return SimpleNamespace(optimizer_options=SimpleNamespace(), rewrite_options=SimpleNamespace())


@dataclass(slots=True)
class ConfigProto:
    """Options for `Session(config=...)`. `device_count={"GPU": 0}` hides the GPUs.

    The numbers of threads and `graph_options` tune TensorFlow's own runtime, and change nothing here.
    """

    allow_soft_placement: bool = False
    log_device_placement: bool = False
    device_count: dict[str, int] = field(default_factory=dict)
    gpu_options: GPUOptions = field(default_factory=GPUOptions)
    inter_op_parallelism_threads: int = 0
    intra_op_parallelism_threads: int = 0
    graph_options: Any = field(default_factory=_graph_options)

    def _gpus(self) -> list[int] | None:
        """The numbers of the GPUs that may be used, or None for all."""
        listed, count = self.gpu_options.visible_device_list, self.device_count.get("GPU")
        if not listed:
            return None if count is None else list(range(count))
        if not all(number.strip().isdigit() for number in listed.split(",")):
            raise ValueError(f'visible_device_list must be numbers such as "0,2", not {listed!r}')
        return list(map(int, listed.split(",")))[:count]
