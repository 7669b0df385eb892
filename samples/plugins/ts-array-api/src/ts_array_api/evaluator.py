"""Devices, transfers and the list of kernels."""

from collections.abc import Iterator, Sequence, Set
from functools import cached_property, partial
from importlib import import_module
from typing import Any

import numpy as np

from tensor_stream.backend import Array, Device, Evaluator, Kernel, dtypes

from .kernels import KERNELS, STANDARD_FUNCTIONS

_DLPACK_CPU = 1


class ArrayApiEvaluator(Evaluator):
    """Runs on the default device of the library `name`, whose standard namespace is the module `namespace`."""

    api_version = 1

    def __init__(self, name: str, namespace: str, speed: float = 1.0, without: Set[str] = frozenset()) -> None:
        self.name, self._namespace, self._speed, self._without = name, namespace, speed, without

    @cached_property
    def xp(self) -> Any:
        return import_module(self._namespace)  # slow, so it waits until the devices are asked for

    def devices(self) -> Sequence[Device]:
        held = {dtype for dtype in dtypes.ALL if hasattr(self.xp, dtype.name) and dtype.name not in self._without}
        probe = self.xp.zeros(1)
        description = f"{self.name} on {probe.device}"
        if probe.__dlpack_device__()[0] == _DLPACK_CPU:
            return [Device(self, 0, "cpu", description, self._speed, held)]
        return [Device(self, 0, "gpu", description, 20 * self._speed, held)]

    def to_device(self, array: Array, device: Device) -> Any:
        return self.xp.asarray(array.copy())  # it may be read-only, which PyTorch does not like

    def to_host(self, array: Any, device: Device) -> Array:
        return np.from_dlpack(array, device="cpu").copy()

    def kernels(self) -> Iterator[Kernel]:
        functions = {op_type: getattr(self.xp, name) for op_type, name in STANDARD_FUNCTIONS.items()}
        functions |= {op_type: partial(function, self.xp) for op_type, function in KERNELS.items()}
        for op_type, function in functions.items():
            # In a graph, an infinity or a NaN is a result like any other. array-api-strict would warn, through NumPy.
            yield Kernel(self.name, op_type, np.errstate(all="ignore")(function))
