"""Lets an evaluator that wants plain integers serve a plan whose sizes are open: it compiles for each set of them."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from ..graph.dtypes import Array
from ..ir.nodes import Node, Value
from ..ir.size_classes import OpenSize, nominal
from ..ir.sizes import SizeTable, current, map_sizes, open_sizes_in
from .evaluator import Program, Segment

_PROGRAMS_KEPT = 64


def compile_segment(segment: Segment) -> Program:
    evaluator = segment.device.evaluator
    if evaluator.takes_open_sizes:
        return evaluator.compile(segment)
    shapes = tuple(value.shape for value in _values(segment))
    sizes = open_sizes_in((shapes, tuple(tuple(node.attrs.values()) for node, _ in segment.steps)))
    return (
        _ForEachSize(segment, SizeTable({size.text: size for size in sizes}.values()))
        if sizes
        else evaluator.compile(segment)
    )


def _values(segment: Segment) -> Iterable[Value]:
    return dict.fromkeys(value for node, _ in segment.steps for value in node.inputs + node.outputs)


class _ForEachSize:
    def __init__(self, segment: Segment, sizes: SizeTable) -> None:
        self._sizes, evaluator = sizes, segment.device.evaluator
        self._program_for = functools.lru_cache(_PROGRAMS_KEPT)(lambda _: evaluator.compile(_as_it_is_now(segment)))
        first = self._program_for(sizes())
        self.launches, self.transfers = first.launches, first.transfers

    def __call__(self, feeds: Sequence[Array], inputs: Sequence[Any]) -> tuple[Sequence[Array], Sequence[Any]]:
        return self._program_for(self._sizes())(feeds, inputs)


def _as_it_is_now(segment: Segment) -> Segment:
    def fixed(item: Any) -> Any:
        return map_sizes(lambda size: OpenSize(current(size), current(nominal(size))), item)

    twins = {value: Value(value.dtype, fixed(value.shape), value.constant) for value in _values(segment)}
    steps = []
    for node, kernel in segment.steps:
        inputs, outputs = (tuple(twins[value] for value in values) for values in (node.inputs, node.outputs))
        twin = Node(node.type, inputs, {name: fixed(item) for name, item in node.attrs.items()}, outputs, node.origin)
        steps.append((twin, kernel))
        for value in outputs:
            value.node = twin
    edges: dict[str, Any] = {
        name: [twins[x] for x in getattr(segment, name)] for name in ("feeds", "inputs", "fetches", "outputs")
    }
    return replace(
        segment, steps=steps, replaces={twins[new]: twins[old] for new, old in segment.replaces.items()}, **edges
    )
