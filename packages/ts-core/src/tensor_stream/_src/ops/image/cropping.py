"""Flipping, rotating, cropping and padding an image, or each image of a batch."""

from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.scopes import control_dependencies, name_scope
from ...graph.tensor import Tensor, TensorLike
from ..array.concatenation import concat
from ..array.padding import pad
from ..array.reversing import reverse
from ..array.slicing import slice_
from ..basic.arithmetic import maximum, minimum
from ..basic.assertions import ASSERT
from ..basic.casts import cast
from ..basic.logic import equal, select
from ..basic.shapes import reshape, shape, size_along, transpose
from ..basic.sources import convert_to_tensor
from ..flow.conditionals import cond
from ..random.distributions import random_uniform


def as_images(value: Any) -> Tensor:
    """A tensor whose last axes are height, width and channels."""
    x = convert_to_tensor(value)
    if x.shape.ndims is not None and x.shape.ndims < 3:
        raise ValueError(f"an image has a height, a width and channels, but the shape of '{x.name}' is {x.shape}")
    return x


def image_or_batch(value: Any) -> Tensor:
    x = as_images(value)
    if (x.shape.ndims or 3) > 4 or 0 in (x._spec.shape or ())[-3:]:
        raise ValueError(f"expected an image with pixels, or a batch of them, but the shape of '{x.name}' is {x.shape}")
    return x


def checks_for(holds: Any, problem: str) -> list[Operation]:
    """The assertion of a condition that is a tensor. One that is known already raises ValueError if it is false."""
    if isinstance(holds, TensorLike):
        return [ASSERT.build_operation(convert_to_tensor(holds), problem=problem)]
    if not np.all(holds):
        raise ValueError(problem)
    return []


def _size_checks(x: Tensor, target_height: Any, target_width: Any) -> list[Operation]:
    sizes = {"target_height": target_height, "target_width": target_width}
    sizes |= {"the image's height": size_along(x, -3), "the image's width": size_along(x, -2)}
    return [check for what, size in sizes.items() for check in checks_for(size > 0, f"{what} must be positive")]


def _batch_axes(x: Tensor) -> int:
    """A tensor of unknown rank is taken for one image."""
    return (x.shape.ndims or 3) - 3


def flip_left_right(image: Any) -> Tensor:
    """Reverse the order of the columns."""
    return reverse(image_or_batch(image), [-2], "flip_left_right")


def flip_up_down(image: Any) -> Tensor:
    """Reverse the order of the rows."""
    return reverse(image_or_batch(image), [-3], "flip_up_down")


def _flipped_by_chance(image: Any, axis: int, seed: int | None, name: str) -> Tensor:
    with name_scope(name, values=[image]) as scope:
        x = image_or_batch(image)
        coins = random_uniform(concat([shape(x)[:-3], [1, 1, 1]], 0), seed=seed)
        return select(coins < 0.5, reverse(x, [axis]), x, scope)


def random_flip_left_right(image: Any, seed: int | None = None) -> Tensor:
    """`flip_left_right` of each image, one time in two."""
    return _flipped_by_chance(image, -2, seed, "random_flip_left_right")


def random_flip_up_down(image: Any, seed: int | None = None) -> Tensor:
    """`flip_up_down` of each image, one time in two."""
    return _flipped_by_chance(image, -3, seed, "random_flip_up_down")


def transpose_image(image: Any, name: str | None = None) -> Tensor:
    """Swap the height and the width."""
    x = image_or_batch(image)
    first = _batch_axes(x)
    return transpose(x, [*range(first), first + 1, first, first + 2], name or "transpose")


def rot90(image: Any, k: Any = 1, name: str | None = None) -> Tensor:
    """Turn anticlockwise by `k` right angles."""
    with name_scope(name, "rot90", [image, k]):
        x = image_or_batch(image)
        if k.shape.ndims if isinstance(k, TensorLike) else np.ndim(k):
            raise ValueError(f"k must be a scalar, but is {k}")
        if isinstance(k, TensorLike):
            k = reshape(k, [])
            half: Tensor = select(k % 4 >= 2, rot90(x, 2), x)
            return convert_to_tensor(cond(equal(k % 2, 1), lambda: rot90(half), lambda: half))
        x = reverse(x, [[], [-2], [-3, -2], [-3]][k % 4])
        return transpose_image(x) if k % 2 else x


def crop_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    """The part of this size whose top left corner is at the offsets."""
    with name_scope("crop_to_bounding_box", values=[image]):
        x = image_or_batch(image)
        first = _batch_axes(x)
        begin, size = [*[0] * first, offset_height, offset_width, 0], [*[-1] * first, target_height, target_width, -1]
        with control_dependencies(_size_checks(x, target_height, target_width)):
            return slice_(x, begin, size)


def pad_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    """Zeros of this size, with the image's top left corner at the offsets."""
    with name_scope("pad_to_bounding_box", values=[image]):
        x, targets = image_or_batch(image), (target_height, target_width)
        offsets = zip((offset_height, offset_width), targets, (-3, -2))
        margins = [[offset, target - offset - size_along(x, axis)] for offset, target, axis in offsets]
        with control_dependencies(_size_checks(x, *targets)):
            padded = pad(x, [*[[0, 0]] * _batch_axes(x), *margins, [0, 0]])
        static = (None if isinstance(target, TensorLike) else target for target in targets)
        padded.set_shape([*[None] * _batch_axes(x), *static, None])
        return padded


def resize_image_with_crop_or_pad(image: Any, target_height: Any, target_width: Any) -> Tensor:
    """Bring to this size without scaling, by cropping around the centre or by padding evenly with zeros."""
    with name_scope("resize_image_with_crop_or_pad", values=[image]):
        x = image_or_batch(image)
        sizes = [(size_along(x, -3), target_height), (size_along(x, -2), target_width)]
        top, left = (maximum((old - new) // 2, 0) for old, new in sizes)
        with control_dependencies(_size_checks(x, target_height, target_width)):
            x = crop_to_bounding_box(x, top, left, minimum(*sizes[0]), minimum(*sizes[1]))
        top, left = (maximum((new - old) // 2, 0) for old, new in sizes)
        return pad_to_bounding_box(x, top, left, target_height, target_width)


def central_crop(image: Any, central_fraction: float) -> Tensor:
    """The middle part, which is about this fraction of the height and of the width."""
    if not 0 < central_fraction <= 1:
        raise ValueError(f"central_fraction must be above 0 and at most 1, not {central_fraction}")

    def margin(size: Any) -> Any:
        wide = size if isinstance(size, int) else cast(size, dtypes.float64)
        half = (wide - wide * central_fraction) / 2
        return int(half) if isinstance(size, int) else cast(half, dtypes.int32)

    with name_scope("central_crop", values=[image]):
        x = image_or_batch(image)
        height, width = size_along(x, -3), size_along(x, -2)
        top, left = margin(height), margin(width)
        return crop_to_bounding_box(x, top, left, height - 2 * top, width - 2 * left)
