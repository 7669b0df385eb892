"""Running a segment once for each row of its stacks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tensor_stream.backend import Array, Program, Segment, seconds_left, sizes


class HostScan:
    def __init__(self, segment: Segment, compile_body: Callable[[Segment], Program]) -> None:
        assert segment.scan
        self._scan = scan = segment.scan
        inputs, outputs = [*segment.inputs, *scan.rows], [*scan.carried, *scan.stacks.values()]
        self._body = compile_body(replace(segment, inputs=inputs, outputs=outputs, scan=None))
        self._carried = [segment.inputs.index(value) for value in scan.carried.values()]
        self._sequences = [segment.inputs.index(value) for value in scan.rows.values()]
        self._sizes = sizes.SizeTable([scan.count, *(stack.shape for stack in scan.stacks)])
        self.launches, self.transfers = self._body.launches * sizes.current(scan.count), 0

    def __call__(self, feeds: Sequence[Array], inputs: Sequence[Any]) -> tuple[Sequence[Array], Sequence[Any]]:
        (count, *shapes), inputs = self._sizes(), list(inputs)
        stacks = [np.empty(shape, value.dtype.numpy) for shape, value in zip(shapes, self._scan.stacks)]
        sequences = [inputs[at] for at in self._sequences]
        for row in reversed(range(count)) if self._scan.is_reversed else range(count):
            seconds_left()
            _, outputs = self._body(feeds, inputs + [sequence[row, ...] for sequence in sequences])
            for stack, output in zip(stacks, outputs[len(self._carried) :]):
                stack[row, ...] = output
            for at, output in zip(self._carried, outputs):
                inputs[at] = output
        return (), [*(inputs[at] for at in self._carried), *stacks]
