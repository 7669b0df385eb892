"""Values nested in lists, tuples, named tuples and dicts. A dict's values are taken in the order of its keys."""

from collections.abc import Callable, Sequence
from typing import Any

from ....graph.indexed_slices import IndexedSlices
from ....graph.nesting import map_nested
from ....namespaces import on_first_use

__getattr__ = on_first_use(__name__)


def is_sequence(seq: Any) -> bool:
    """Whether this holds other values."""
    return isinstance(seq, list | tuple | dict)


def flatten(structure: Any) -> list[Any]:
    """The innermost values."""
    leaves: list[Any] = []
    map_nested(leaves.append, structure, whole=IndexedSlices)
    return leaves


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any]) -> Any:
    """The inverse of `flatten`."""
    if len(flat_sequence) != len(flatten(structure)):
        raise ValueError(
            f"the structure has {len(flatten(structure))} places, but there are {len(flat_sequence)} values"
        )
    leaves = iter(flat_sequence)
    return map_nested(lambda _: next(leaves), structure, whole=IndexedSlices)


def map_structure(func: Callable[..., Any], *structure: Any) -> Any:
    """`func` of the values at each place of one or more structures, which must be nested alike."""
    first, *others = (map_nested(lambda _: None, each, whole=IndexedSlices) for each in structure)
    if any(other != first for other in others):
        raise ValueError(f"the structures are not nested alike: {[first, *others]}")
    return pack_sequence_as(first, list(map(func, *map(flatten, structure))))


__all__ = ["flatten", "is_sequence", "map_structure", "pack_sequence_as"]
