"""Running the queue runners for the length of a `with` block."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import tensor_stream as tf

__all__ = ["QueueRunners"]


@contextmanager
def QueueRunners(session: Any) -> Iterator[None]:
    """Start the session's queue runners, and stop them at the end."""
    coordinator = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(session, coordinator)
    try:
        yield
    finally:
        coordinator.request_stop()
        coordinator.join(threads)
