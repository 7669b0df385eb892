"""Convolution and its gradients, as matrix products whose left factor is read straight from the images."""

import math
from dataclasses import replace

from tensor_stream.backend import Kernel, Node, Sweep, Value, Window, dtypes

from ..ir.matrices import Matrices
from ..ir.sizes import ceil_div, formula_of, is_open, lanes_within, same
from ..ir.terms import Layout, Term
from ..ir.views import PaddedAxis, Padding, view
from . import winograd
from .casts import as_result
from .matmul import gemm, padded_lines, product
from .term_builder import TermBuilder


def window_sizes(window: Window) -> dict[str, int]:
    sizes = {"channels": window.channels, "filters": window.filters}
    for axis, sweep in (("y", window.rows), ("x", window.columns)):
        sizes |= {f"{axis}_{name}": size for name, size in vars(sweep).items()}
    return sizes


def _padded(lowering: TermBuilder, images: Value, rows: tuple[int, int], columns: tuple[int, int]) -> Term:
    """The images within zeros, given the start and the new size of each axis."""
    batch, height, width, channels = images.shape
    if (rows, columns) == ((0, height), (0, width)):
        return lowering.dense(images)
    if (key := (images, *map(formula_of, rows + columns))) not in lowering.shared:
        axes = [(batch, batch, 0), (rows[1], height, rows[0]), (columns[1], width, columns[0]), (channels, channels, 0)]
        lowering.shared[key] = Padding(lowering.dense(images), [PaddedAxis(*a, 1) for a in axes])
    return lowering.shared[key]


def _patches(
    lowering: TermBuilder, images: Value, window: Window, pixel: str, tap: str
) -> tuple[Term, str, str, str, Window]:
    """The matrix [output pixel, (tap, channel)]: its source, both halves of an address, and where it exists."""
    y = f"(int)((uint){pixel} / {{x_outputs}} % {{y_outputs}}) * {{y_stride}} - {{y_before}}"
    x = f"(int)((uint){pixel} % {{x_outputs}}) * {{x_stride}} - {{x_before}}"
    image = f"(int)((uint){pixel} / ({{y_outputs}} * {{x_outputs}}))"
    dy = f"(int)((uint){tap} / ({{x_taps}} * {{channels}})) * {{y_dilation}}"
    dx = f"(int)((uint){tap} / {{channels}} % {{x_taps}}) * {{x_dilation}}"
    of_pixel = f"(({image} * {{y_size}} + {y}) * {{x_size}} + {x}) * {{channels}}"
    of_tap = f"({dy} * {{x_size}} + {dx}) * {{channels}} + (int)((uint){tap} % {{channels}})"
    if not lowering.schedule.pads_images:
        exists = f"(uint)({y} + {dy}) < {{y_size}} && (uint)({x} + {dx}) < {{x_size}}"
        return lowering.dense(images), of_pixel, of_tap, exists, window
    rows, columns = window.rows, window.columns
    source = _padded(lowering, images, (rows.before, rows.padded), (columns.before, columns.padded))
    rows, columns = (replace(sweep, size=sweep.padded, before=0) for sweep in (rows, columns))
    return source, of_pixel, of_tap, "true", replace(window, rows=rows, columns=columns)


def _is_pointwise(window: Window) -> bool:
    """Whether the images are already the matrix of their patches."""
    return all(
        same(each.taps, 1) and each.stride == 1 and same(each.outputs, each.size)
        for each in (window.rows, window.columns)
    )


def _as_matrix(lowering: TermBuilder, value: Value) -> Matrices:
    return Matrices.of(lowering.dense(value), (math.prod(value.shape[:3]), value.shape[3]))


def _patch_gemm(lowering: TermBuilder, node: Node, filter_shape: tuple[int, ...], over_taps: bool) -> Term:
    """The patches times the second input: summed over their taps for a convolution, or their pixels for its filter."""
    images, other = node.inputs
    window = Window.of(images.shape, filter_shape, **node.attrs)
    operands = lowering.dense(images), lowering.dense(other)
    if _is_pointwise(window):
        a, b = _as_matrix(lowering, images), _as_matrix(lowering, other)
        return product(lowering, a if over_taps else a.transposed, b, node)
    if side := winograd.tile_side(lowering.schedule, window, *operands):
        if over_taps:
            return as_result(winograd.convolution(lowering.schedule, side, window, *operands, is_backward=False), node)
        return as_result(winograd.filter_gradient(lowering.schedule, side, window, *operands), node)
    pixel, tap = ("row", "k") if over_taps else ("k", "row")
    source, of_pixel, of_tap, exists, window = _patches(lowering, images, window, pixel, tap)
    right, own = lowering.dense(other), window.channels * window.filters  # a tap's share of the filter
    if _wants_more_channels(lowering, source, window):
        source = padded_lines(lowering, source, window.channels, channels := ceil_div(window.channels, 4) * 4)
        window = replace(window, channels=channels)
        right = padded_lines(lowering, right, own, channels * window.filters) if over_taps else right
    pixels = (window.batch * window.rows.outputs * window.columns.outputs, of_pixel)
    taps = (window.rows.taps * window.columns.taps * window.channels, of_tap)
    (rows, left_row), (depth, left_depth) = (pixels, taps) if over_taps else (taps, pixels)
    layout = Layout(
        batches=1,
        rows=rows,
        columns=window.filters,
        depth=depth,
        left_row=left_row,
        left_depth=left_depth,
        left_exists=exists,
        left_is_row_major=over_taps,
        right_depth="k * {filters}",
        pieces=(lanes_within(8, window.channels), lanes_within(8, window.filters)),
        sizes=window_sizes(window),
    )
    result = gemm(lowering, source, right, layout, rows * window.filters)
    if not over_taps:
        result = view(result, (window.rows.taps * window.columns.taps, own), (window.channels * window.filters, 1), 0)
    return as_result(result, node)


def _wants_more_channels(lowering: TermBuilder, images: Term, window: Window) -> bool:
    """Matrix instructions wait for a colour image's three channels, which can only be loaded one at a time."""
    is_odd = not is_open(window.channels) and window.channels % 2 == 1 and window.channels > 1
    return is_odd and images.dtype in dtypes.HALVES and lowering.schedule.has_instructions_for(images.dtype)


def _conv2d(lowering: TermBuilder, node: Node) -> Term:
    return _patch_gemm(lowering, node, node.inputs[1].shape, over_taps=True)


def _backprop_filter(lowering: TermBuilder, node: Node) -> Term:
    return _patch_gemm(lowering, node, node.outputs[0].shape, over_taps=False)


# With a stride, an input pixel is reached by only some taps. Pixels that are alike modulo the stride (a phase) share
# those taps, so each phase is one batch of the gemm, and nothing is multiplied by the zeros in between.
_PHASE = """
    const int y_phase = {factors_batch} / {x_stride}, x_phase = {factors_batch} % {x_stride};
    const int y_first = (y_phase + {y_before}) % {y_stride}, x_first = (x_phase + {x_before}) % {x_stride};
    const int y_shift = (y_phase + {y_before}) / {y_stride} + {y_margin};
    const int x_shift = (x_phase + {x_before}) / {x_stride} + {x_margin};
    const uint y_taps = ({y_taps} - y_first + {y_stride} - 1) / {y_stride};
    const uint x_taps = ({x_taps} - x_first + {x_stride} - 1) / {x_stride};"""
_IMAGE = "(int)((uint)row / ({y_pixels} * {x_pixels}))"
_Y, _X = "(int)((uint)row / {x_pixels} % {y_pixels})", "(int)((uint)row % {x_pixels})"
_TAP_Y, _TAP_X = (f"(int)((uint)k / {{filters}} {operator} max(x_taps, 1u))" for operator in "/%")
_FILTER = "(int)((uint)k % {filters})"


def _margins(sweep: Sweep) -> tuple[int, int]:
    """Where the gradient starts, and the size, once it is padded for every read of every phase."""
    start = max((ceil_div(sweep.taps, sweep.stride) - 1) * sweep.dilation - sweep.before // sweep.stride, 0)
    return start, start + max(ceil_div(sweep.before, sweep.stride) + ceil_div(sweep.size, sweep.stride), sweep.outputs)


def _backprop_input(lowering: TermBuilder, node: Node) -> Term:
    filter, grad = node.inputs
    window = Window.of(node.outputs[0].shape, filter.shape, **node.attrs)
    if _is_pointwise(window):
        return product(lowering, _as_matrix(lowering, grad), _as_matrix(lowering, filter).transposed, node)
    operands = lowering.dense(grad), lowering.dense(filter)
    if side := winograd.tile_side(lowering.schedule, window, *operands):
        return as_result(winograd.convolution(lowering.schedule, side, window, *operands, is_backward=True), node)
    rows, columns = window.rows, window.columns
    y_pixels, x_pixels = ceil_div(rows.size, rows.stride), ceil_div(columns.size, columns.stride)
    pads = lowering.schedule.pads_images
    along_y, along_x = (_margins(sweep) if pads else (0, sweep.outputs) for sweep in (rows, columns))
    sizes = {"y_pixels": y_pixels, "y_margin": along_y[0], "height": along_y[1]}
    sizes |= {"x_pixels": x_pixels, "x_margin": along_x[0], "width": along_x[1]}
    dy, dx = f"{_TAP_Y} * {{y_dilation}}", f"{_TAP_X} * {{x_dilation}}"
    y, x = f"{_Y} * {{y_stride}} + y_phase", f"{_X} * {{x_stride}} + x_phase"
    tap = f"(y_first + {_TAP_Y} * {{y_stride}}) * {{x_taps}} + x_first + {_TAP_X} * {{x_stride}}"
    layout = Layout(
        batches=rows.stride * columns.stride,
        rows=window.batch * y_pixels * x_pixels,
        columns=window.channels,
        depth=ceil_div(rows.taps, rows.stride) * ceil_div(columns.taps, columns.stride) * window.filters,
        setup=_PHASE,
        batch_depth="y_taps * x_taps * {filters}",
        left_row=f"(({_IMAGE} * {{height}} + {_Y} + y_shift) * {{width}} + {_X} + x_shift) * {{filters}}",
        left_depth=f"{_FILTER} - ({dy} * {{width}} + {dx}) * {{filters}}",
        left_exists=f"(uint)({_Y} + y_shift - {dy}) < {{height}} && (uint)({_X} + x_shift - {dx}) < {{width}}",
        right_depth=f"({tap}) * {{channels}} * {{filters}} + {_FILTER}",
        right_step=window.filters,
        pieces=(lanes_within(8, window.filters),) * 2,
        sizes=window_sizes(window) | sizes,
    )
    if layout.batches > 1:
        place, exists = f"({_IMAGE} * {{y_size}} + {y}) * {{x_size}} + {x}", f"{y} < {{y_size}} && {x} < {{x_size}}"
        layout = replace(layout, result_row=place, result_exists=exists, is_in_order=False)
    source = _padded(lowering, grad, along_y, along_x)
    return as_result(gemm(lowering, source, lowering.dense(filter), layout, node.outputs[0].size), node)


def _has_phases(node: Node) -> bool:
    return all(1 in pair for pair in zip(node.attrs["strides"], node.attrs["dilations"]))


KERNELS = [
    Kernel("opencl", "Conv2D", _conv2d),
    Kernel("opencl", "Conv2DBackpropFilter", _backprop_filter),
    Kernel("opencl", "Conv2DBackpropInput", _backprop_input, accepts=_has_phases),
]
