"""Summaries that write themselves when they run, through the default writer."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, Self

import tensor_stream as tf

from ...library.summary.files import FileWriter
from ...namespaces import on_first_use

__getattr__ = on_first_use(__name__)

__all__ = [
    "SummaryWriter",
    "all_summary_ops",
    "always_record_summaries",
    "create_file_writer",
    "flush",
    "histogram",
    "image",
    "initialize",
    "never_record_summaries",
    "record_summaries_every_n_global_steps",
    "scalar",
    "should_record_summaries",
]

_COLLECTION = "_SUMMARY_V2"
_writer: "ContextVar[SummaryWriter | None]" = ContextVar("writer", default=None)
_condition: ContextVar[Callable[[], Any] | None] = ContextVar("condition", default=None)


@contextmanager
def _holding(variable: ContextVar[Any], value: Any) -> Iterator[Any]:
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)


class SummaryWriter:
    """An event file, which is opened at the first write. Each event is in it at once."""

    def __init__(self, logdir: Any, filename_suffix: str | None = None) -> None:
        self._logdir, self._suffix = os.fsdecode(logdir), filename_suffix

    @functools.cached_property
    def _file(self) -> FileWriter:
        return FileWriter(self._logdir, filename_suffix=self._suffix)

    def as_default(self) -> AbstractContextManager[Self]:
        """Make it the default writer within a `with` block."""
        return _holding(_writer, self)

    def set_as_default(self) -> None:
        """Make it the default writer from now on."""
        _writer.set(self)

    def flush(self) -> Any:
        """An operation that has nothing to do."""
        return tf.no_op()

    init = close = flush


def create_file_writer(
    logdir: Any,
    max_queue: int | None = None,
    flush_millis: int | None = None,
    filename_suffix: str | None = None,
    name: str | None = None,
) -> SummaryWriter:
    """A writer of a new event file in the folder `logdir`."""
    return SummaryWriter(logdir, filename_suffix)


def initialize(graph: Any = None, session: Any = None) -> None:
    """Write `graph`, if one is given. A writer needs no other preparation."""
    if graph is not None and (writer := _writer.get()):
        writer._file.add_graph(graph)


def flush(writer: SummaryWriter | None = None, name: str | None = None) -> Any:
    """An operation that has nothing to do."""
    return tf.no_op(name)


def always_record_summaries() -> AbstractContextManager[Any]:
    """Summaries made within this block are written at each run."""
    return _holding(_condition, lambda: True)


def never_record_summaries() -> AbstractContextManager[Any]:
    """Summaries made within this block are not written, as outside any block."""
    return _holding(_condition, None)


def record_summaries_every_n_global_steps(n: Any, global_step: Any = None) -> AbstractContextManager[Any]:
    """Summaries made within this block are written when `n` divides the global step."""
    step = tf.train.get_or_create_global_step() if global_step is None else global_step
    return _holding(_condition, lambda: tf.equal(step % n, 0))


def should_record_summaries() -> Any:
    """A bool or a tensor: whether a summary made here is written."""
    return condition() if (condition := _condition.get()) else False


def all_summary_ops() -> list[Any]:
    """The default graph's summaries, to be run."""
    return tf.get_collection(_COLLECTION)


def _written(serialize: Callable[..., Any], name: str, family: str | None, step: Any) -> Any:
    if (writer := _writer.get()) is None or _condition.get() is None:
        return tf.constant(False)
    step = tf.train.get_or_create_global_step() if step is None else step

    def write() -> Any:
        serialized = serialize("summary", collections=[])

        def add(data: bytes, at: int) -> bool:
            summary = tf.Summary.FromString(data)
            for value in summary.value:  # the op's name is unique, but an eager loop wants one tag for all its steps
                value.tag = (f"{family}/{name}" if family else name) + value.tag.removeprefix(serialized.op.name)
            writer._file.add_summary(summary, at)
            return True

        return tf.reshape(tf.py_func(add, [serialized, step], tf.bool), [])

    was_written = tf.cond(tf.convert_to_tensor(should_record_summaries()), write, lambda: tf.constant(False))
    tf.add_to_collection(_COLLECTION, was_written)
    return was_written


def scalar(name: str, tensor: Any, family: str | None = None, step: Any = None) -> Any:
    """Write a number at `step`, by default the global step. The result says whether it was written."""
    return _written(functools.partial(tf.summary.scalar, tensor=tensor), name, family, step)


def histogram(name: str, tensor: Any, family: str | None = None, step: Any = None) -> Any:
    """Like `scalar`, for the histogram of a tensor."""
    return _written(functools.partial(tf.summary.histogram, values=tensor), name, family, step)


def image(
    name: str, tensor: Any, bad_color: Any = None, max_images: int = 3, family: str | None = None, step: Any = None
) -> Any:
    """Like `scalar`, for a batch of images."""
    return _written(functools.partial(tf.summary.image, tensor=tensor, max_outputs=max_images), name, family, step)
