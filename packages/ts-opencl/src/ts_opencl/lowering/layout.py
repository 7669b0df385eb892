"""Ops that only rearrange elements. None of them is a launch: each changes how its consumers read memory."""

import math

from tensor_stream.backend import Kernel, Node, Value, dtypes, sizes

from ..ir.terms import Position, Term
from ..ir.views import Concatenation, PaddedAxis, Padding, strided, view
from .casts import converted
from .term_builder import TermBuilder

_PARTS_AT_ONCE = 8


def broadcast(lowering: TermBuilder, value: Value, shape: tuple[int, ...]) -> Term:
    term = lowering[value]
    if term.size == 1 or sizes.equal_shapes(value.shape, shape):
        return term
    source, strides, offset = strided(term, value.shape)
    repeated = [0 if size == 1 else stride for size, stride in zip(value.shape, strides)]
    return view(source, shape, [0] * (len(shape) - len(repeated)) + repeated, offset)


def _transpose(lowering: TermBuilder, node: Node) -> Term:
    source, strides, offset = strided(lowering[node.inputs[0]], node.inputs[0].shape)
    return view(source, node.outputs[0].shape, [strides[axis] for axis in node.attrs["perm"]], offset)


def _crop(lowering: TermBuilder, node: Node) -> Term:
    source, strides, offset = strided(lowering[node.inputs[0]], node.inputs[0].shape)
    offset += sum(start * stride for start, stride in zip(node.attrs["starts"], strides) if start)
    return view(source, node.outputs[0].shape, [step * n for step, n in zip(node.attrs["steps"], strides)], offset)


def _embed(lowering: TermBuilder, node: Node) -> Term:
    axes = zip(node.outputs[0].shape, node.inputs[0].shape, node.attrs["starts"], node.attrs["steps"])
    return Padding(lowering.dense(node.inputs[0]), [PaddedAxis(*axis) for axis in axes])


def _concat(lowering: TermBuilder, node: Node) -> Term:
    """Many parts are joined a few at a time, as each one is a kernel argument."""
    axis = node.attrs["axis"]
    rows = math.prod(node.outputs[0].shape[:axis])
    parts = [(lowering.dense(part), math.prod(part.shape[axis:])) for part in node.inputs]
    while len(parts) > 1:
        groups = [parts[start : start + _PARTS_AT_ONCE] for start in range(0, len(parts), _PARTS_AT_ONCE)]
        parts = []
        for group in groups:
            terms, widths = zip(*group)
            parts.append(
                (Concatenation(terms, widths, rows * sum(widths)), sum(widths)) if len(group) > 1 else group[0]
            )
    return parts[0][0]


def _iota(lowering: TermBuilder, node: Node) -> Term:
    (result,) = node.outputs
    return converted(Position(dtypes.at_least_float32(result.dtype), result.size), result.dtype)


def _unchanged(lowering: TermBuilder, node: Node) -> Term:
    return lowering[node.inputs[0]]


KERNELS = [
    Kernel("opencl", "Reshape", _unchanged),
    Kernel("opencl", "Snapshot", _unchanged),  # every result of a segment gets memory of its own anyway
    Kernel("opencl", "BroadcastTo", lambda lowering, node: broadcast(lowering, node.inputs[0], node.outputs[0].shape)),
    Kernel("opencl", "Transpose", _transpose),
    Kernel("opencl", "Crop", _crop),
    Kernel("opencl", "Embed", _embed),
    Kernel("opencl", "ConcatV2", _concat),
    Kernel("opencl", "Iota", _iota),
]
