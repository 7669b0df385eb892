"""Batches of examples that are alike, such as in length, from a queue for each kind."""

import itertools
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import tensor_stream as tf

from ...graph.nesting import flatten
from .classes import FIFOQueue, PaddingFIFOQueue
from .runners import QueueRunner, add_queue_runner


def _for_each_bucket(value: Any, count: int, name: str) -> list[Any]:
    values = list(value) if isinstance(value, list | tuple) else [value] * count
    if len(values) != count:
        raise ValueError(f"{name} must be one number, or one for each of the {count} buckets, but is {value}")
    return values


def bucket(
    tensors: Any,
    which_bucket: Any,
    batch_size: Any,
    num_buckets: int,
    num_threads: int = 1,
    capacity: int = 32,
    bucket_capacities: Any = None,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    keep_input: Any = True,
    shared_name: str | None = None,
    name: str | None = None,
) -> tuple[Any, Any]:
    """Like `tf.train.batch`, for examples with one `which_bucket`. It gives that number, and the batch."""
    keys = sorted(tensors) if isinstance(tensors, Mapping) else None
    sizes = _for_each_bucket(batch_size, num_buckets, "batch_size")
    capacities = _for_each_bucket(bucket_capacities or capacity, num_buckets, "bucket_capacities")
    with tf.name_scope(name, "bucket", flatten(tensors)):
        values = [tf.convert_to_tensor(x) for x in ([tensors[key] for key in keys] if keys else tensors)]
        types, shapes = [x.dtype for x in values], shapes or [x.shape for x in values]
        buckets = [(PaddingFIFOQueue if dynamic_pad else FIFOQueue)(each, types, shapes) for each in capacities]
        which = tf.cast(which_bucket, tf.int32)
        is_valid = (which >= 0) & (which < num_buckets)
        sorting = [tf.Assert(is_valid, [f"which_bucket must be below {num_buckets}, but is", which])] + [
            tf.cond(tf.equal(which, index) & keep_input, partial(queue.enqueue, values), tf.no_op)
            for index, queue in enumerate(buckets)
        ]
        close, cancel = (tf.group([queue.close(cancels) for queue in buckets]) for cancels in (False, True))
        add_queue_runner(QueueRunner(buckets[0], [tf.group(sorting)] * num_threads, close, cancel))

        batches, fills = FIFOQueue(capacity, [tf.int32, *types]), []
        for index, (queue, size) in enumerate(zip(buckets, sizes)):
            taken = flatten(queue.dequeue_up_to(size) if allow_smaller_final_batch else queue.dequeue_many(size))
            fills.append(batches.enqueue([index, *taken]))
        add_queue_runner(QueueRunner(batches, fills))

        number, *batch = batches.dequeue()
        number.set_shape([])
        is_fixed = isinstance(batch_size, int) and not allow_smaller_final_batch
        for x, shape in zip(batch, shapes):
            x.set_shape(tf.TensorShape([batch_size if is_fixed else None]).concatenate(shape))
        return number, dict(zip(keys, batch)) if keys else batch


def bucket_by_sequence_length(
    input_length: Any,
    tensors: Any,
    batch_size: Any,
    bucket_boundaries: Sequence[int],
    num_threads: int = 1,
    capacity: int = 32,
    bucket_capacities: Any = None,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    keep_input: Any = True,
    shared_name: str | None = None,
    name: str | None = None,
) -> tuple[Any, Any]:
    """`bucket`, by which boundaries `input_length` is between. It gives the lengths, and the batch."""
    if not bucket_boundaries or any(low >= high for low, high in itertools.pairwise(bucket_boundaries)):
        raise ValueError(f"bucket_boundaries must be a list of rising numbers, but is {bucket_boundaries}")
    keys = list(tensors) if isinstance(tensors, Mapping) else None
    with tf.name_scope(name, "bucket_by_sequence_length", flatten([input_length, tensors])):
        length = tf.ensure_shape(input_length, [])
        _, (lengths, *batch) = bucket(
            [length, *(tensors.values() if keys else tensors)],
            tf.count_nonzero(length >= list(bucket_boundaries)),
            batch_size,
            len(bucket_boundaries) + 1,
            num_threads,
            capacity,
            bucket_capacities,
            shapes and [[], *shapes],
            dynamic_pad,
            allow_smaller_final_batch,
            keep_input,
        )
        return lengths, dict(zip(keys, batch)) if keys else batch
