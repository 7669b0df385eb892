"""Depthwise convolution and its gradients. A multiplier repeats each channel, and then every channel has one filter."""

import math
from dataclasses import replace

from tensor_stream.backend import Kernel, Node, Value, Window, dtypes

from ..ir.sizes import ceil_div, is_open
from ..ir.stencils import Fold, Stencil
from ..ir.terms import Extent, Routine, Term
from ..ir.views import View, merged_runs
from .casts import as_result
from .convolution import window_sizes
from .reductions import reduce
from .term_builder import TermBuilder

_WEIGHTED_SUM = Fold("{T} total = 0;", "total += {x} * {weight};")


def _window(node: Node, images: Value, filter: Value) -> Window:
    window = Window.of(images.shape, filter.shape, **node.attrs)
    return replace(window, channels=window.channels * window.filters)


def _repeated(lowering: TermBuilder, images: Value, multiplier: int) -> Term:
    if multiplier == 1:
        return lowering.dense(images)
    repeated = View(lowering.dense(images), merged_runs((images.size, multiplier), (1, 0)), 0)
    return lowering.shared.setdefault(("repeated", images, multiplier), repeated)


def _convolve(lowering: TermBuilder, node: Node) -> Term:
    images, filter = node.inputs
    sources, window = [_repeated(lowering, images, filter.shape[3])], _window(node, images, filter)
    sums = Stencil(dtypes.at_least_float32(node.dtype), _WEIGHTED_SUM, window, sources, lowering.dense(filter))
    return as_result(sums, node)


def _backprop_input(lowering: TermBuilder, node: Node) -> Term:
    (filter, grad), images = node.inputs, node.outputs[0]
    window, weights = _window(node, images, filter), lowering.dense(filter)
    term: Term = Stencil(
        dtypes.at_least_float32(node.dtype), _WEIGHTED_SUM, window, [lowering.dense(grad)], weights, backward=True
    )
    if window.filters > 1:
        term = reduce(lowering.schedule, term, Extent(images.size, window.filters, 1))
    return as_result(term, node)


def _backprop_filter(lowering: TermBuilder, node: Node) -> Term:
    """Each chunk of pixels gives a gradient of its own, and those are added in order."""
    (images, grad), filter, schedule = node.inputs, node.outputs[0], lowering.schedule
    window, dtype = _window(node, images, filter), dtypes.at_least_float32(node.dtype)
    lanes = 1 if is_open(window.channels) else math.gcd(window.channels, schedule.lanes)
    pixels, taps = math.prod(grad.shape[:3]), int(window.columns.taps)  # an array's length cannot be left open
    chunk = max(schedule.item_steps, 4 * int(window.rows.taps) * taps)
    chunks, blocks = ceil_div(pixels, chunk), window.channels // lanes
    partial = Routine(
        "depthwise_filter",
        dtype,
        size=chunks * filter.size,
        items=chunks * window.rows.taps * blocks,
        arrays={"images": _repeated(lowering, images, window.filters), "grad": lowering.dense(grad)},
        sizes=window_sizes(window) | {"pixels": pixels, "chunk": chunk, "blocks": blocks},
        lanes=lanes,
        x_taps=str(taps),
    )
    return as_result(reduce(schedule, partial, Extent(1, chunks, filter.size)) if chunks > 1 else partial, node)


def _fits(images: Value, filter: Value) -> bool:
    """Whether positions in the images still fit 32 bits once the channels are repeated."""
    return filter.shape[3] == 1 or images.size * filter.shape[3] < 2**30


_OP = "DepthwiseConv2dNative"
KERNELS = [
    Kernel("opencl", _OP, _convolve, accepts=lambda node: _fits(*node.inputs)),
    Kernel(
        "opencl", f"{_OP}BackpropInput", _backprop_input, accepts=lambda node: _fits(node.outputs[0], node.inputs[0])
    ),
    Kernel(
        "opencl", f"{_OP}BackpropFilter", _backprop_filter, accepts=lambda node: _fits(node.inputs[0], node.outputs[0])
    ),
]
