"""What a session keeps between runs."""

import os
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..graph.dtypes import Array
from ..graph.operation import Operation
from ..ops.basic.callbacks import box
from ..planning.data import Datum


class Store:
    """Each variable's value, on every device that has needed it since it was written, and the random state."""

    def __init__(self) -> None:
        resources: dict[bytes, Any] = {}
        self.state = Datum.of(box({"resources": resources}))  # for ops that keep Python objects, such as iterators
        self.release = weakref.finalize(self, _release, resources)
        self.release.atexit = False
        self.variables: dict[Operation, Datum] = {}
        self.draws: dict[Operation, int] = {}  # how often each seeded random op has drawn
        self.unseeded_draws: dict[Operation, int] = {}  # these start anywhere, and afresh in a forked process

    def value_of(self, variable: Operation) -> Datum:
        return self.variables.get(variable) or as_value_of(variable, Datum({}, variable.get_attr("shape")))

    def write(self, values: Mapping[Operation, Array]) -> None:
        """In one act that Ctrl-C cannot split. The arrays are kept, and nothing else may change them."""
        self.variables.update({variable: as_value_of(variable, Datum.of(array)) for variable, array in values.items()})

    def draw(self, op: Operation, is_seeded: bool, count: int) -> Datum:
        draws = self.draws if is_seeded else self.unseeded_draws
        if op not in draws:
            draws[op] = 0 if is_seeded else int.from_bytes(os.urandom(8)) >> 1
        draws[op] += count
        return Datum.of(np.array(draws[op] - count, np.uint64))


def _release(resources: Mapping[bytes, Any]) -> None:
    """End the waits for a session's queues."""
    for resource, _ in list(resources.values()):
        if hasattr(resource, "release"):
            resource.release()


def as_value_of(variable: Operation, datum: Datum) -> Datum:
    datum.variable = variable
    return datum
