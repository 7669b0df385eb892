"""What a session keeps between runs."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..graph import errors
from ..graph.dtypes import Array
from ..graph.operation import Operation
from ..ops.basic.callbacks import box
from ..plugins.evaluator import Device


class Store:
    """Each variable's value, on every device that has needed it since it was written, and the random state."""

    def __init__(self) -> None:
        self.state = box({})  # for ops that keep Python objects, such as iterators
        self._variables: dict[Operation, dict[Device | None, Any]] = {}
        self.draws: dict[Operation, int] = {}  # how often each random op has drawn

    def read(self, variable: Operation, device: Device | None) -> Any:
        """The value on a device, which then keeps a copy; or with None, a copy on the host."""
        if variable not in self._variables:
            problem = "this variable has no value yet; run tf.global_variables_initializer() or its own initializer"
            raise errors.FailedPreconditionError._at(variable, problem)
        copies = self._variables[variable]
        if device is not None and device in copies:
            return copies[device]
        source = next((place for place in copies if place and place.evaluator.is_host), next(iter(copies)))
        array = copies[source].copy() if source is None else source.evaluator.to_host(copies[source], source)
        if device is not None:
            try:
                array = copies[device] = device.evaluator.to_device(array, device)
            except errors.ResourceExhaustedError as error:
                raise error._at(variable, error) from None
            copies.pop(None, None)  # it was only waiting for a device
        return array

    def write(self, variable: Operation, array: Any, device: Device | None) -> None:
        """Replace the value, and so every copy of it. With None, `array` is a NumPy array that nothing changes."""
        self._variables[variable] = {device: array}

    def write_all(self, writes: Iterable[tuple[Operation, Any, Device | None]]) -> None:
        """Like `write`, in one act that Ctrl-C cannot split."""
        self._variables.update({variable: {device: array} for variable, array, device in writes})

    def drop_copies(self, variable: Operation, but_for: Device | None) -> None:
        """For a value that may have been overwritten where it lies."""
        if but_for in (copies := self._variables.get(variable, {})):
            self.write(variable, copies[but_for], but_for)

    def holds(self, variable: Operation) -> bool:
        return variable in self._variables

    def locations(self, variable: Operation) -> list[Device | None]:
        """Where the value has copies, starting with where it was written."""
        return list(self._variables.get(variable, ()))

    def next_draw(self, op: Operation, seeded: bool) -> Array:
        if op not in self.draws:
            self.draws[op] = 0 if seeded else int.from_bytes(os.urandom(8)) >> 1
        self.draws[op] += 1
        return np.array(self.draws[op] - 1, np.uint64)
