"""The rules that every kind of convolution shares with its two gradients. Each is a gradient of the other two."""

from collections.abc import Callable, Set
from functools import partial
from typing import Any

from ...graph.dtypes import DType
from ...graph.operation import Operation
from ...graph.shapes import compatible, describe, merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ...namespaces import upper_layer
from ..array.slice_primitives import zeros
from ..basic.shape_rules import as_sizes, common_dtype, with_rank
from ..basic.shapes import shape
from .windows import output_pixels


def filtering_ops(
    op_type: str,
    accepted: Set[DType],
    output_channels: Callable[[int | None, int | None], int | None],
    has_groups: bool = False,
) -> tuple[OpDef, OpDef, OpDef]:
    """An op and its gradients for the images and the filter. `output_channels` gets the filter's last two sizes.

    If it `has_groups`, the images may have a multiple of the filter's channels. Planning then replaces each op with
    one from `grouped`, so that the kernels of these three never see groups.
    """

    def convolved(images: Spec, filter: Spec, **attrs: Any) -> Spec:
        x, w = with_rank(images, 4, "the input"), with_rank(filter, 4, "the filter")
        if not compatible(x[3:], w[2:3]):
            _check_groups(x, w, has_groups)
        if 0 in w[:2]:
            raise ValueError(f"the filter {describe(w)} has no taps")
        return Spec(common_dtype(images, filter), (x[0], *output_pixels(x, w, **attrs), output_channels(*w[2:])))

    def check_gradient(images: Spec, filter: Spec, grad: Spec, attrs: dict[str, Any]) -> None:
        expected = convolved(images, filter, **attrs)
        common_dtype(expected, grad)
        if not compatible(expected.shape, grad.shape):
            raise ValueError(
                f"the convolution has shape {describe(expected.shape)}, but out_backprop {describe(grad.shape)}"
            )

    def like_images(filter: Spec, grad: Spec, input_sizes: Any, **attrs: Any) -> Spec:
        images = Spec(filter.dtype, as_sizes(input_sizes))
        check_gradient(images, filter, grad, attrs)
        batch = with_rank(grad, 4, "out_backprop")[0]
        channels = None if has_groups else with_rank(filter, 4, "the filter")[2]
        return Spec(filter.dtype, merge(images.shape, (batch, None, None, channels)))

    def like_filter(images: Spec, grad: Spec, filter_sizes: Any, **attrs: Any) -> Spec:
        filter = Spec(images.dtype, as_sizes(filter_sizes) or (None,) * 4)
        check_gradient(images, filter, grad, attrs)
        return filter

    in_files = partial(FileForm, dilations=(1, 1, 1, 1), explicit_paddings=())
    forward = OpDef(op_type, convolved, dtypes=accepted, file_form=in_files())
    for_images = OpDef(
        f"{op_type}BackpropInput", like_images, dtypes=accepted, known={0: "input_sizes"}, file_form=in_files("int32 T")
    )
    for_filter = OpDef(
        f"{op_type}BackpropFilter",
        like_filter,
        dtypes=accepted,
        known={1: "filter_sizes"},
        file_form=in_files("T int32 T"),
    )
    _link_gradients(forward, for_images, for_filter)
    for definition in (forward, for_images, for_filter):
        definition.rewrite(partial(_rewrite, definition))
    return forward, for_images, for_filter


def _check_groups(x: Any, w: Any, has_groups: bool) -> None:
    if not (has_groups and x[3] and w[2]) or x[3] % w[2]:
        raise ValueError(f"the input {describe(x)} has {x[3]} channels, but the filter {describe(w)} takes {w[2]}")
    if w[3] is not None and w[3] % (x[3] // w[2]):
        raise ValueError(
            f"the input {describe(x)} has {x[3]} channels, but the filter {describe(w)} takes {w[2]}, "
            f"and {x[3] // w[2]} groups cannot share its {w[3]} filters equally"
        )


def _link_gradients(forward: OpDef, for_images: OpDef, for_filter: OpDef) -> None:
    @forward.gradient
    def _forward_gradient(op: Operation, grad: Tensor) -> list[Tensor]:
        images, filter = op.inputs
        return [
            for_images.build(shape(images), filter, grad, **op._attrs),
            for_filter.build(images, shape(filter), grad, **op._attrs),
        ]

    @for_images.gradient
    def _for_images_gradient(op: Operation, grad: Tensor) -> list[Tensor | None]:
        _, filter, outer = op.inputs
        return [
            None,
            for_filter.build(grad, shape(filter), outer, **op._attrs),
            forward.build(grad, filter, **op._attrs),
        ]

    @for_filter.gradient
    def _for_filter_gradient(op: Operation, grad: Tensor) -> list[Tensor | None]:
        images, _, outer = op.inputs
        return [
            for_images.build(shape(images), grad, outer, **op._attrs),
            None,
            forward.build(images, grad, **op._attrs),
        ]


def _rewrite(definition: OpDef, a: Value, b: Value, **attrs: Any) -> Value | None:
    result = definition._outputs([a, b], attrs)[0].shape
    if not (a.size and b.size):
        return zeros(a, result)
    images = attrs.get("input_sizes", a.shape)
    filter = attrs.get("filter_sizes", a.shape if "input_sizes" in attrs else b.shape)
    if images[3] == filter[2]:
        return None
    grouped: OpDef = upper_layer("_src.ops.convolution.grouped:GROUPED")[definition]
    return grouped(a, b, **attrs)
