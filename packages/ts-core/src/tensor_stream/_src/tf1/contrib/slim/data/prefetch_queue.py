"""Computing batches ahead of the steps that use them."""

from collections.abc import Mapping
from typing import Any

import tensor_stream as tf


def prefetch_queue(
    tensors: Any,
    capacity: int = 8,
    num_threads: int = 1,
    dynamic_pad: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """A queue that a runner fills with a list or a dict of tensors. Shapes with None need `dynamic_pad`."""
    names = list(tensors) if isinstance(tensors, Mapping) else None
    values = list(tensors.values() if names else tensors)
    with tf.name_scope(name, "prefetch_queue", values):
        kind = tf.PaddingFIFOQueue if dynamic_pad else tf.FIFOQueue
        queue = kind(capacity, [x.dtype for x in values], [x.shape for x in values], names, shared_name)
        tf.train.add_queue_runner(tf.train.QueueRunner(queue, [queue.enqueue(tensors)] * num_threads))
        return queue
