"""Values nested in lists, tuples, named tuples and dicts. A dict's values are taken in the order of its keys."""

from collections.abc import Callable, Sequence
from typing import Any

from ....graph.indexed_slices import IndexedSlices
from ....graph.nesting import Carrier, map_nested
from ....graph.sparse_tensor import Sparse
from ....namespaces import on_first_use

__getattr__ = on_first_use(__name__)

_LEAVES = IndexedSlices, Carrier, Sparse


def is_sequence(seq: Any) -> bool:
    """Whether this holds other values."""
    return isinstance(seq, list | tuple | dict)


def flatten(structure: Any) -> list[Any]:
    """The innermost values."""
    leaves: list[Any] = []
    map_nested(leaves.append, structure, whole=_LEAVES)
    return leaves


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any]) -> Any:
    """The inverse of `flatten`."""
    if len(flat_sequence) != len(flatten(structure)):
        raise ValueError(
            f"the structure has {len(flatten(structure))} places, but there are {len(flat_sequence)} values"
        )
    leaves = iter(flat_sequence)
    return map_nested(lambda _: next(leaves), structure, whole=_LEAVES)


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    """Raise ValueError unless the two are nested alike. Without `check_types`, a list is like a tuple."""
    first, second = (_outline(each, check_types) for each in (nest1, nest2))
    if first != second:
        raise ValueError(f"the structures are not nested alike: {[first, second]}")


def _outline(structure: Any, check_types: bool) -> Any:
    if isinstance(structure, dict):
        return {key: _outline(item, check_types) for key, item in structure.items()}
    if not is_sequence(structure):
        return None
    items = [_outline(item, check_types) for item in structure]
    return tuple(items) if check_types and isinstance(structure, tuple) else items


def map_structure(func: Callable[..., Any], *structure: Any, check_types: bool = True) -> Any:
    """`func` of the values at each place of one or more structures, which must be nested alike."""
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types)
    return pack_sequence_as(structure[0], list(map(func, *map(flatten, structure))))


is_nested = is_sequence

__all__ = ["assert_same_structure", "flatten", "is_nested", "is_sequence", "map_structure", "pack_sequence_as"]
