"""What a session keeps between runs."""

import os
from typing import Any

import numpy as np

from ..backend import Array, Device, errors
from ..graph.operation import Operation
from ..ops.callbacks import box


class Store:
    """Each variable's value, on whichever device last needed it, and how often each random op has drawn."""

    def __init__(self) -> None:
        self.state = box({})  # for ops that keep Python objects, such as iterators
        self._variables: dict[Operation, tuple[Any, Device | None]] = {}
        self._draws: dict[Operation, int] = {}

    def read(self, variable: Operation, device: Device | None) -> Any:
        """The value on a device, where it then stays; or with None, a copy on the host."""
        if variable not in self._variables:
            problem = "this variable has no value yet; run tf.global_variables_initializer() or its own initializer"
            raise errors.FailedPreconditionError._at(variable, problem)
        array, location = self._variables[variable]
        if location is device and device is not None:
            return array
        array = array.copy() if location is None else location.evaluator.to_host(array, location)
        if device is not None:
            array = device.evaluator.to_device(array, device)
            self._variables[variable] = array, device
        return array

    def write(self, variable: Operation, array: Any, device: Device | None) -> None:
        self._variables[variable] = array, device

    def holds(self, variable: Operation) -> bool:
        return variable in self._variables

    def location(self, variable: Operation) -> Device | None:
        return self._variables.get(variable, (None, None))[1]

    def next_draw(self, op: Operation, seeded: bool) -> Array:
        if op not in self._draws:
            self._draws[op] = 0 if seeded else int.from_bytes(os.urandom(8)) >> 1
        self._draws[op] += 1
        return np.array(self._draws[op] - 1, np.uint64)
