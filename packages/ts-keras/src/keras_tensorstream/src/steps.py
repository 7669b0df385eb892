"""A function of a batch, traced once into a graph that is one run for batches of any size."""

from collections import deque
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from enum import IntEnum
from itertools import chain, repeat
from typing import Any

import numpy as np
from keras.src import tree
from keras.src.backend.common import KerasVariable

import tensor_stream as tf

from .conversion import as_array, convert_to_tensor
from .eager import current_device
from .graph_ops import adopted
from .tensor import Tensor
from .tracing import Trace, tracing

Shape = tuple[int | None, ...]
_TRACES_KEPT = 32  # for each signature


def _traced_results(trace: Trace, function: Callable[[], Any]) -> tuple[Any, list[Tensor]]:
    """What a function gives; and its tensors, followed by the new values of the variables."""
    with tracing(trace):
        results = tree.map_structure(lambda x: x.value if isinstance(x, KerasVariable) else adopted(x), function())
    return results, [*(x for x in tree.flatten(results) if isinstance(x, Tensor)), *(x for _, x in trace.updates())]


def _deliver(results: Any, variables: Sequence[Any], arrays: Sequence[tf.DeviceArray]) -> Any:
    values = map(Tensor, arrays)
    leaves = [next(values) if isinstance(x, Tensor) else x for x in tree.flatten(results)]
    for variable, value in zip(variables, values, strict=True):
        variable.store(value)
    return tree.pack_sequence_as(results, leaves)


def run_eagerly(function: Callable[[Trace], Any]) -> Any:
    """Call a function within a new eager trace, where it has both values and gradients."""
    trace = Trace(is_eager=True)
    try:
        results, tensors = _traced_results(trace, lambda: function(trace))
        return _deliver(results, [variable for variable, _ in trace.updates()], trace.evaluate(tensors))
    finally:
        trace.is_finished = True


class _Compiled:
    """One trace. A run that fails changes no variable."""

    def __init__(self, function: Callable[[Any], Any], batch: Any, arrays: Sequence[Any], shapes: list[Shape]) -> None:
        self.shapes, trace = shapes, Trace()
        inputs = [trace.placeholder(array.dtype, shape) for array, shape in zip(arrays, shapes)]
        self._inputs, given = [x.node for x in inputs], iter(inputs)
        data = tree.pack_sequence_as(batch, [None if x is None else next(given) for x in tree.flatten(batch)])
        try:
            self._results, tensors = _traced_results(trace, lambda: function(data))
            self._fetches = list(map(trace.node, tensors))
        finally:
            trace.is_finished = True
        self._trace, self._written = trace, [variable for variable, _ in trace.updates()]

    def accepts(self, arrays: Sequence[Any]) -> bool:
        pairs = (pair for array, shape in zip(arrays, self.shapes) for pair in zip(array.shape, shape))
        return all(traced is None or size == traced for size, traced in pairs)

    def run(self, arrays: Sequence[Any]) -> Any:
        feeds = {x.node: variable.current().array for variable, x in self._trace.reads.values()}
        feeds |= self._trace.feeds | dict(zip(self._inputs, arrays))
        return _deliver(self._results, self._written, self._trace.session.run(self._fetches, feeds, on_device=True))


class _Openness(IntEnum):
    """Which sizes a trace leaves open."""

    NONE = 0
    BATCH = 1
    ALL = 2  # also each that the model's inputs leave open, or that has been seen to change


class Step:
    """A function of batches. If it needs an open size as a Python number, it is traced again with fewer of them."""

    def __init__(self, function: Callable[[Any], Any], input_shapes: Sequence[Shape] = ()) -> None:
        self._function, self._input_shapes = function, input_shapes
        self._traces: dict[Hashable, deque[_Compiled]] = {}
        self._openness = _Openness.ALL

    def __call__(self, batch: Any) -> Any:
        leaves = tree.flatten_with_path(batch)
        arrays = [_feedable(x) for _, x in leaves if x is not None]
        paths = tuple(path for path, x in leaves if x is not None)
        signature = paths, tuple((array.dtype, len(array.shape)) for array in arrays), current_device()
        traces = self._traces.setdefault(signature, deque(maxlen=_TRACES_KEPT))
        if compiled := next((each for each in traces if each.accepts(arrays)), None):
            return compiled.run(arrays)

        def first_run(openness: _Openness) -> Any:
            compiled = _Compiled(self._function, batch, arrays, choices[openness])
            results = compiled.run(arrays)
            traces.appendleft(compiled)
            self._openness = openness
            return results

        shapes: list[Shape] = [array.shape for array in arrays]
        batch_open = [tuple(size if axis else None for axis, size in enumerate(shape)) for shape in shapes]
        choices = shapes, batch_open, self._open_shapes(batch_open, traces[0].shapes if traces else batch_open)
        for openness in (_Openness.ALL, _Openness.BATCH):
            if openness == self._openness or (openness < self._openness and choices[openness] != choices[openness + 1]):
                with suppress(Exception):  # a fault that open sizes did not cause is raised again below
                    return first_run(openness)
        return first_run(_Openness.NONE)

    def _open_shapes(self, shapes: list[Shape], earlier: list[Shape]) -> list[Shape]:
        inputs = [
            {(axis, size) for axis, (size, expected) in enumerate(zip(shape, declared)) if expected is None}
            for shape, declared in zip(shapes, self._input_shapes)
        ]
        # Targets and weights have no declared shape, so their sizes are open where they equal an input's open one.
        others = {(axis, size) for each in inputs for axis, size in each if size != 1}
        return [
            tuple(None if (axis, size) in open_sizes or size != old[axis] else size for axis, size in enumerate(shape))
            for shape, old, open_sizes in zip(shapes, earlier, chain(inputs, repeat(others)))
        ]


def _feedable(x: Any) -> Any:
    return as_array(x) if isinstance(x, np.ndarray) else convert_to_tensor(x).array
