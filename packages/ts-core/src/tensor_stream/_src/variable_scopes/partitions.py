"""Variables that are kept in several parts, which lie side by side along one axis."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ..graph.dtypes import DType, string
from ..graph.shapes import TensorShape
from ..graph.tensor import Tensor, TensorLike
from ..ops.array.concatenation import concat
from ..ops.array.splitting import split
from ..ops.basic.sources import convert_to_tensor
from ..ops.state.variables import Variable

Partitioner = Callable[..., Sequence[int]]


class SaveSliceInfo(NamedTuple):
    """Where a part lies in the whole, under whose name a checkpoint holds it."""

    full_name: str
    full_shape: list[int]
    var_offset: list[int]
    var_shape: list[int]

    @property
    def spec(self) -> str:
        """The whole's shape, and then the part's start and size on each axis, as in "10 4 0,5:0,4"."""
        region = ":".join(f"{start},{size}" for start, size in zip(self.var_offset, self.var_shape))
        return f"{' '.join(map(str, self.full_shape))} {region}"


class PartitionedVariable(TensorLike):
    """What `get_variable` gives under a partitioner. As a tensor it is the whole; iterating gives its parts."""

    def __init__(self, name: str, parts: Sequence[Variable], axis: int) -> None:
        self._name, self._variable_list, self._axis = name, list(parts), axis
        self._whole = self._read()

    @property
    def _tensor(self) -> Tensor:
        return self._whole

    def _read(self) -> Tensor:
        with self._variable_list[0].graph.name_scope(f"{self._name}/"):
            return concat(self._variable_list, self._axis, name="ConcatPartitions")

    @property
    def name(self) -> str:
        return self._name

    def as_tensor(self) -> Tensor:
        """The parts, joined."""
        return self._read()

    def _get_variable_list(self) -> list[Variable]:
        return self._variable_list

    def __iter__(self) -> Iterator[Any]:
        return iter(self._variable_list)

    def __len__(self) -> int:
        return len(self._variable_list)

    def _each(self, write: Callable[..., Tensor], value: Any) -> list[Tensor]:
        sizes = [int(part.shape[self._axis]) for part in self]
        return list(map(write, self, split(convert_to_tensor(value, self.dtype), sizes, self._axis)))

    def assign(self, value: Any, use_locking: bool = False, name: str | None = None) -> list[Tensor]:
        """Store a value for the whole. The result is each part's new value."""
        return self._each(Variable.assign, value)

    def assign_add(self, value: Any, use_locking: bool = False, name: str | None = None) -> list[Tensor]:
        """Add to the whole."""
        return self._each(Variable.assign_add, value)

    def assign_sub(self, value: Any, use_locking: bool = False, name: str | None = None) -> list[Tensor]:
        """Subtract from the whole."""
        return self._each(Variable.assign_sub, value)


def without_part(name: str, variable: Any) -> str:
    """A name that was made from a variable's, with the whole's in its place if that is a part."""
    part = getattr(variable, "_save_slice_info", None)
    return name if part is None else name.replace(variable.op.name, part.full_name, 1)


def share_slice(variable: Any, companion: Variable) -> None:
    """Have the slots or the averages of a variable's parts saved whole too."""
    if (part := getattr(variable, "_save_slice_info", None)) and companion.shape == variable.shape:
        companion._save_slice_info = part._replace(full_name=without_part(companion.op.name, variable))


def slices_of(name: str, shape: TensorShape, dtype: DType, partitioner: Partitioner) -> tuple[int, list[SaveSliceInfo]]:
    """The axis that the partitioner cuts, and the parts. The first ones take what does not divide evenly."""
    sizes, counts = [int(size) for size in shape], list(partitioner(shape=shape, dtype=dtype))
    cut = [axis for axis, count in enumerate(counts) if count != 1]
    if len(counts) != len(sizes) or len(cut) > 1 or not all(1 <= counts[axis] <= sizes[axis] for axis in cut):
        raise ValueError(f"cannot cut '{name}' of shape {shape} into {counts} parts: give one axis at most its size")
    axis = cut[0] if cut else 0
    each, extra = divmod(sizes[axis], counts[axis])
    lengths = [each + (index < extra) for index in range(counts[axis])]
    return axis, [
        SaveSliceInfo(
            name, sizes, [start * (at == axis) for at in range(len(sizes))], [*sizes[:axis], length, *sizes[axis + 1 :]]
        )
        for start, length in zip(itertools.accumulate(lengths, initial=0), lengths)
    ]


def _along(axis: int, count: Callable[[int, int], int], string_bytes: int = 16) -> Partitioner:
    """A partitioner that cuts one axis into `count(its size, the bytes of the whole)` parts."""

    def partitioner(shape: Any, dtype: DType) -> list[int]:
        sizes = [int(size) for size in shape]
        if not -len(sizes) <= axis < len(sizes):
            raise ValueError(f"cannot partition a variable of shape {shape} along axis {axis}")
        counts, size = [1] * len(sizes), math.prod(sizes) * (string_bytes if dtype is string else dtype.size)
        counts[axis] = max(1, min(sizes[axis], count(sizes[axis], size)))
        return counts

    return partitioner


def fixed_size_partitioner(num_shards: int, axis: int = 0) -> Partitioner:
    """So many parts, or one for each row if there are fewer rows."""
    return _along(axis, lambda rows, size: num_shards)


def variable_axis_size_partitioner(
    max_shard_bytes: int, axis: int = 0, bytes_per_string_element: int = 16, max_shards: int | None = None
) -> Partitioner:
    """The fewest parts that keep each within `max_shard_bytes`."""
    if max_shard_bytes < 1 or (max_shards is not None and max_shards < 1):
        raise ValueError(f"max_shard_bytes and max_shards must be positive, but are {max_shard_bytes} and {max_shards}")

    def count(rows: int, size: int) -> int:
        return min(math.ceil(rows / max(1, max_shard_bytes * rows // max(size, 1))), max_shards or rows)

    return _along(axis, count, bytes_per_string_element)


def min_max_variable_partitioner(
    max_partitions: int = 1, axis: int = 0, min_slice_size: int = 256 << 10, bytes_per_string_element: int = 16
) -> Partitioner:
    """A part for each `min_slice_size` bytes, up to `max_partitions`."""
    return _along(axis, lambda _, size: min(max_partitions, math.ceil(size / min_slice_size)), bytes_per_string_element)
