"""Functions that gather examples into batches, through a queue that threads fill."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

from ...graph import dtypes
from ...graph.dtypes import DType
from ...graph.nesting import flatten
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.shapes import TensorShape
from ...graph.tensor import Tensor
from ...namespaces import upper_layer
from ...ops.array.masks import boolean_mask
from ...ops.basic.arithmetic import maximum
from ...ops.basic.casts import cast
from ...ops.basic.control import group, no_op
from ...ops.basic.sources import convert_to_tensor
from ...ops.flow.conditionals import cond
from ...ops.linalg.sparse import SparseTensor
from .classes import FIFOQueue, PaddingFIFOQueue, QueueBase, RandomShuffleQueue
from .producers import start_filling

_SERIALIZATION = "_src.library.example_parsing.serialization"  # only sparse tensors need its extra


class _Inputs(NamedTuple):
    sources: Sequence[Any]  # each a list or a dict of tensors
    threads: int  # for each source
    are_batches: bool
    shapes: Any
    keep: Any = None


class _Ordered(NamedTuple):
    capacity: int
    shared_name: str | None
    pads: bool

    def build(self, types: list[DType], shapes: list[TensorShape]) -> QueueBase:
        return (PaddingFIFOQueue if self.pads else FIFOQueue)(self.capacity, types, shapes, None, self.shared_name)

    def fullness(self, size: Tensor) -> tuple[str, Tensor]:
        return f"fraction_of_{self.capacity}_full", size / self.capacity


class _Shuffled(NamedTuple):
    capacity: int
    shared_name: str | None
    reserve: int
    seed: int | None

    def build(self, types: list[DType], shapes: list[TensorShape]) -> QueueBase:
        return RandomShuffleQueue(self.capacity, self.reserve, types, shapes, None, self.seed, self.shared_name)

    def fullness(self, size: Tensor) -> tuple[str, Tensor]:
        spare = self.capacity - self.reserve
        return f"fraction_over_{self.reserve}_of_{spare}_full", maximum(size - self.reserve, 0) / spare


def _values(source: Any) -> list[Any]:
    return [source[key] for key in sorted(source, key=str)] if isinstance(source, dict) else list(source)


def _queueable(value: Any, is_batch: bool) -> Tensor:
    if not isinstance(value, SparseTensor):
        return convert_to_tensor(value)
    serialized: Tensor = upper_layer(f"{_SERIALIZATION}:serialize{'_many' * is_batch}_sparse")(value)
    return serialized


def _restored(batch: Tensor, like: Any, was_batch: bool) -> Any:
    if not isinstance(like, SparseTensor):
        return batch
    rank = None if like.shape.ndims is None else like.shape.ndims + (not was_batch)
    return upper_layer(f"{_SERIALIZATION}:deserialize_many_sparse")(batch, like.dtype, rank)


def _enqueue(queue: QueueBase, tensors: list[Tensor], inputs: _Inputs) -> Operation | Tensor:
    put = queue.enqueue_many if inputs.are_batches else queue.enqueue
    if inputs.keep is None:
        return put(tensors)
    keep = convert_to_tensor(inputs.keep, dtypes.bool_)
    if keep.shape.ndims == 1 and inputs.are_batches:
        return put([boolean_mask(tensor, keep) for tensor in tensors])
    if keep.shape.ndims != 0:
        raise ValueError(f"keep_input must be a scalar, or with enqueue_many a vector, but has the shape {keep.shape}")
    return group(cond(keep, lambda: put(tensors), no_op))


def _loosest(first: TensorShape, second: TensorShape) -> TensorShape:
    if first.ndims is None or second.ndims is None:
        return first.merge_with(second)
    second.assert_has_rank(first.ndims)
    return TensorShape([a if a == b else None for a, b in zip(first.as_list(), second.as_list())])


def _batched(inputs: _Inputs, kind: _Ordered | _Shuffled, size: Any, allows_fewer: bool, name: str) -> Any:
    sources = list(map(_values, inputs.sources))
    if not sources or not all(sources):
        raise ValueError("there must be at least one tensor to batch")
    first = inputs.sources[0]
    if any(isinstance(first, dict) and set(source) != set(first) for source in inputs.sources):
        raise ValueError("all the dicts of tensors must have the same keys")
    with name_scope(name, values=flatten(sources)) as scope:
        rows = [[_queueable(value, inputs.are_batches) for value in source] for source in sources]
        types = [tensor.dtype for tensor in rows[0]]
        if others := [row for row in rows if [tensor.dtype for tensor in row] != types]:
            raise TypeError(f"all the lists of tensors must have the dtypes {types}, but one is {others[0]}")
        static = [[x.shape.with_rank_at_least(1)[1:] if inputs.are_batches else x.shape for x in row] for row in rows]
        combine = _loosest if isinstance(kind, _Ordered) and kind.pads else TensorShape.merge_with
        merged = [reduce(combine, each) for each in zip(*static)]
        queue = kind.build(types, merged if inputs.shapes is None else inputs.shapes)
        enqueue_ops = [_enqueue(queue, row, inputs) for row in rows] * inputs.threads
        start_filling(queue, enqueue_ops, *kind.fullness(cast(queue.size(), dtypes.float32)))
        taken = flatten((queue.dequeue_up_to if allows_fewer else queue.dequeue_many)(size, scope))
        batches = [_restored(each, like, inputs.are_batches) for each, like in zip(taken, sources[0])]
    if isinstance(first, dict):
        return dict(zip(sorted(first, key=str), batches))
    return batches[0] if len(batches) == 1 else batches


def batch(
    tensors: Any,
    batch_size: Any,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Batches of a list or a dict of tensors, which `num_threads` threads compute and put in a queue.

    With `enqueue_many` the tensors are batches themselves. `dynamic_pad` pads them where their shapes have None.
    """
    queue = _Ordered(capacity, shared_name, dynamic_pad)
    inputs = _Inputs([tensors], num_threads, enqueue_many, shapes)
    return _batched(inputs, queue, batch_size, allow_smaller_final_batch, name or "batch")


def batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `batch`, with a thread for each of several lists or dicts of tensors."""
    queue = _Ordered(capacity, shared_name, dynamic_pad)
    inputs = _Inputs(tensors_list, 1, enqueue_many, shapes)
    return _batched(inputs, queue, batch_size, allow_smaller_final_batch, name or "batch_join")


def shuffle_batch(
    tensors: Any,
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `batch`, with each example drawn from at least `min_after_dequeue`."""
    queue = _Shuffled(capacity, shared_name, min_after_dequeue, seed)
    inputs = _Inputs([tensors], num_threads, enqueue_many, shapes)
    return _batched(inputs, queue, batch_size, allow_smaller_final_batch, name or "shuffle_batch")


def shuffle_batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `shuffle_batch`, with a thread for each of several lists or dicts of tensors."""
    queue = _Shuffled(capacity, shared_name, min_after_dequeue, seed)
    inputs = _Inputs(tensors_list, 1, enqueue_many, shapes)
    return _batched(inputs, queue, batch_size, allow_smaller_final_batch, name or "shuffle_batch_join")


def maybe_batch(
    tensors: Any,
    keep_input: Any,
    batch_size: Any,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `batch`, with only the examples for which `keep_input` is true."""
    queue = _Ordered(capacity, shared_name, dynamic_pad)
    inputs = _Inputs([tensors], num_threads, enqueue_many, shapes, keep_input)
    return _batched(inputs, queue, batch_size, allow_smaller_final_batch, name or "batch")


def maybe_batch_join(
    tensors_list: Sequence[Any],
    keep_input: Any,
    batch_size: Any,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `batch_join`, with only the examples for which `keep_input` is true."""
    queue = _Ordered(capacity, shared_name, dynamic_pad)
    inputs = _Inputs(tensors_list, 1, enqueue_many, shapes, keep_input)
    return _batched(inputs, queue, batch_size, allow_smaller_final_batch, name or "batch_join")


def maybe_shuffle_batch(
    tensors: Any,
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    keep_input: Any,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `shuffle_batch`, with only the examples for which `keep_input` is true."""
    queue = _Shuffled(capacity, shared_name, min_after_dequeue, seed)
    inputs = _Inputs([tensors], num_threads, enqueue_many, shapes, keep_input)
    return _batched(inputs, queue, batch_size, allow_smaller_final_batch, name or "shuffle_batch")


def maybe_shuffle_batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    keep_input: Any,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `shuffle_batch_join`, with only the examples for which `keep_input` is true."""
    queue = _Shuffled(capacity, shared_name, min_after_dequeue, seed)
    inputs = _Inputs(tensors_list, 1, enqueue_many, shapes, keep_input)
    return _batched(inputs, queue, batch_size, allow_smaller_final_batch, name or "shuffle_batch_join")
