"""Looking back at how a value was computed."""

from collections.abc import Hashable

from ..values import Origin, Value


def made_by(x: Value, *op_types: str) -> Origin | None:
    return x.origin if x.origin and x.origin.op_type in op_types else None


def sizes_of(x: Value) -> list[Hashable]:
    """Each is a number, or if it is open, something that equals only the same axis of the same value."""
    return [(x, axis) if size is None else size for axis, size in enumerate(x.shape or ())]


def sizes_in(shape: Value) -> list[Hashable] | None:
    """A vector's elements as `sizes_of` has them, if it is a join of constants and of parts of shapes."""
    concat = made_by(shape, "Concat")
    parts = [_sizes_in_part(part) for part in (concat.inputs if concat else [shape])]
    return None if None in parts else [size for part in parts for size in part or ()]


def _sizes_in_part(part: Value) -> list[Hashable] | None:
    if part.array is not None:
        return list(part.array.ravel().tolist())
    span = slice(None)
    if (cut := made_by(part, "Slice")) and not cut.attributes:
        part, start, end, *rest = cut.inputs
        if start.array is None or end.array is None or any(steps and steps.ints() != [1] for steps in rest[1:]):
            return None
        span = slice(start.item(), end.item())
    if not (whole := made_by(part, "Shape")) or whole.inputs[0].shape is None:
        return None
    return sizes_of(whole.inputs[0])[whole.attributes.get("start") : whole.attributes.get("end")][span]
