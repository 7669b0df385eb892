"""TensorFlow's way to give a session its options."""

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


class OptimizerOptions(SimpleNamespace):
    """Settings for TensorFlow's own graph optimizer. Any is accepted, and none changes anything here."""

    DEFAULT = L1 = 0
    OFF = L0 = -1
    ON_1, ON_2 = 1, 2

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)


class GraphOptions(SimpleNamespace):
    """Holds `optimizer_options` and the like, which change nothing here."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**{"optimizer_options": OptimizerOptions(), "rewrite_options": SimpleNamespace()} | settings)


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
    graph_options: GraphOptions = field(default_factory=GraphOptions)
    operation_timeout_in_ms: int = 0  # for the runs whose options give none

    def _gpus(self) -> list[int] | None:
        """The numbers of the GPUs that may be used, or None for all."""
        listed, count = self.gpu_options.visible_device_list, self.device_count.get("GPU")
        if not listed:
            return None if count is None else list(range(count))
        if not all(number.strip().isdigit() for number in listed.split(",")):
            raise ValueError(f'visible_device_list must be numbers such as "0,2", not {listed!r}')
        return list(map(int, listed.split(",")))[:count]
