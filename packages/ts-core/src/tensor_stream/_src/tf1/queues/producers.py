"""Queues that a thread fills with some values, once in each epoch."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from ...graph import dtypes, errors
from ...graph.dtypes import Array
from ...graph.scopes import control_dependencies, init_scope, name_scope
from ...graph.shapes import TensorShape
from ...graph.tensor import Spec, Tensor, TensorLike
from ...ir.file_form import FileForm, Unshared
from ...ir.nodes import Value, VariableSlot, planner
from ...ir.op_def import OpDef, like_input, no_gradient
from ...namespaces import upper_layer
from ...ops.array.gathering import gather
from ...ops.array.ranges import range_
from ...ops.basic.callbacks import on_host
from ...ops.basic.casts import cast
from ...ops.basic.checks import Assert
from ...ops.basic.control import identity
from ...ops.basic.shapes import shape, size
from ...ops.basic.sources import convert_to_tensor
from ...ops.io.files import as_file_names, matching_files
from ...ops.io.host_ops import scalar_of
from ...ops.io.resources import no_outputs, resource, resource_op
from ...ops.random.sampling import random_shuffle
from ...ops.state.variables import reference_to
from ...runtime.eager import executing_eagerly
from .classes import FIFOQueue, QueueBase
from .runners import QueueRunner, add_queue_runner

# These are no variables, because a run that waits for a queue would keep the variables' initializer waiting too.
COUNTER = resource("EpochCounter", Unshared.NAMESAKE)(lambda name: itertools.count())
MEMO = resource("Memo", Unshared.NAMESAKE)(lambda name: {})


@resource_op("CountEpoch", no_outputs, Unshared.NAMESAKE)
def COUNT_EPOCH(counter: Iterator[int], limit: int) -> list[Array]:
    if next(counter) >= limit:
        raise errors.OutOfRangeError(None, None, f"Reached limit of {limit}")
    return []


@resource_op("FirstValue", lambda memo, x: Spec(x.dtype, (None,)), Unshared.NAMESAKE)
def FIRST_VALUE(memo: dict[None, Array], x: Array) -> list[Array]:
    return [memo.setdefault(None, x)]


COUNT_UP_TO = OpDef("CountUpTo", dtypes=dtypes.INTEGERS, variables=1, file_form=FileForm())
COUNT_UP_TO.gradient(no_gradient)


@COUNT_UP_TO.rewrite
def _rewrite_count_up_to(variable: VariableSlot, limit: int) -> Value:
    op = planner().origin

    def below_limit(count: Array) -> list[Array]:
        if scalar_of(count, "the count") >= limit:
            raise errors.OutOfRangeError._at(op, f"Reached limit of {limit}")
        return [count]

    [count] = on_host(below_limit, [variable.value], [like_input(variable.value)])
    variable.value = count + 1
    return count


def count_up_to(ref: Any, limit: int, name: str | None = None) -> Tensor:
    """The value of a scalar integer variable, which then grows by one. At `limit` it is an OutOfRangeError."""
    return COUNT_UP_TO.build(reference_to(ref), limit=int(limit), name=name)


def match_filenames_once(pattern: Any, name: str | None = None) -> Tensor:
    """The sorted paths that match a pattern when a session first asks."""
    with name_scope(name, "matching_filenames", [pattern]) as scope:
        return FIRST_VALUE.build(MEMO.build(), matching_files(pattern), name=scope)


def limit_epochs(tensor: Any, num_epochs: int | None = None, name: str | None = None) -> Any:
    """The same tensor for `num_epochs` runs of a session, and then an OutOfRangeError."""
    if num_epochs is None:
        return tensor
    if num_epochs < 1:
        raise ValueError(f"num_epochs must be > 0, not {num_epochs}")
    with name_scope(name, "limit_epochs", [tensor]) as scope:
        with init_scope():
            counter = COUNTER.build(name="epochs")
        with control_dependencies([COUNT_EPOCH.build_operation(counter, limit=int(num_epochs))]):
            return identity(tensor, scope)


def start_filling(
    queue: QueueBase, enqueue_ops: Sequence[Any], summary: str | None, fullness: Tensor, cancel_op: Any = None
) -> None:
    """Give a queue its runner, and if summaries can be written, one that says how full it is."""
    if executing_eagerly():
        raise RuntimeError("queue runners need a session, so they cannot be used under eager execution")
    add_queue_runner(QueueRunner(queue, enqueue_ops, cancel_op=cancel_op))
    if summary:
        with suppress(ImportError):
            upper_layer("summary").scalar(summary, fullness)


def input_producer(
    input_tensor: Any,
    element_shape: Any = None,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    summary_name: str | None = None,
    name: str | None = None,
    cancel_op: Any = None,
) -> FIFOQueue:
    """A queue of a tensor's rows, which is closed after `num_epochs`. `start_queue_runners` starts its thread."""
    with name_scope(name, "input_producer", [input_tensor]) as scope:
        rows = convert_to_tensor(input_tensor, name="input_tensor")
        row_shape = rows.shape[1:].merge_with(TensorShape(element_shape))
        if not row_shape.is_fully_defined():
            raise ValueError("either the rows must have a fully defined shape, or element_shape must be given")
        queue = FIFOQueue(capacity, [rows.dtype], [row_shape], shared_name=shared_name, name=scope)
        enqueue = queue.enqueue_many([limit_epochs(random_shuffle(rows, seed) if shuffle else rows, num_epochs)])
        start_filling(queue, [enqueue], summary_name, cast(queue.size(), dtypes.float32) / capacity, cancel_op)
        return queue


def string_input_producer(
    string_tensor: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
    cancel_op: Any = None,
) -> FIFOQueue:
    """An `input_producer` of strings, such as the names of files for a reader."""
    problem = "string_input_producer requires a non-null input tensor"
    if not isinstance(string_tensor, TensorLike) and not len(string_tensor):
        raise ValueError(problem)
    with name_scope(name, "input_producer", [string_tensor]) as scope:
        strings = as_file_names(string_tensor)
        with control_dependencies([Assert(size(strings) > 0, [problem])]):
            strings = identity(strings)
        options = num_epochs, shuffle, seed, capacity, shared_name, f"fraction_of_{capacity}_full"
        return input_producer(strings, [], *options, scope, cancel_op)


def range_input_producer(
    limit: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> FIFOQueue:
    """An `input_producer` of the integers below `limit`."""
    with name_scope(name, "input_producer", [limit]) as scope:
        options = num_epochs, shuffle, seed, capacity, shared_name, f"fraction_of_{capacity}_full"
        return input_producer(range_(limit), [], *options, scope)


def slice_input_producer(
    tensor_list: Sequence[Any],
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> list[Tensor]:
    """In each run, the same row of each tensor, whose number comes from a `range_input_producer`."""
    with name_scope(name, "input_producer", tensor_list):
        if not (tensors := list(map(convert_to_tensor, tensor_list))):
            raise ValueError("slice_input_producer needs at least one tensor")
        numbers = range_input_producer(shape(tensors[0])[0], num_epochs, shuffle, seed, capacity, shared_name)
        row = numbers.dequeue()
        return [gather(tensor, row) for tensor in tensors]
