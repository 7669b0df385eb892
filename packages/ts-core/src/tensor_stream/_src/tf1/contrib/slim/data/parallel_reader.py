"""Reading records from files, on several threads."""

import os
from collections.abc import Mapping
from typing import Any

import tensor_stream as tf

from .... import gfile


def get_data_files(data_sources: Any) -> list[str]:
    """The files of a path or a pattern, or of a list of them."""
    if isinstance(data_sources, list | tuple):
        files = [file for source in data_sources for file in get_data_files(source)]
    else:
        path = os.fsdecode(data_sources)
        files = gfile.Glob(path) if set(path) & set("*?[") else [path]
    if not files:
        raise ValueError(f"No data files found in {data_sources}")
    return files


def parallel_read(
    data_sources: Any,
    reader_class: Any,
    num_epochs: int | None = None,
    num_readers: int = 4,
    reader_kwargs: Mapping[str, Any] | None = None,
    shuffle: bool = True,
    dtypes: Any = None,
    capacity: int = 256,
    min_after_dequeue: int = 128,
    seed: int | None = None,
    scope: str | None = None,
) -> Any:
    """The next key and record from a queue that `num_readers` readers fill."""
    with tf.name_scope(scope, "parallel_read"):
        files = tf.train.string_input_producer(
            get_data_files(data_sources), num_epochs, shuffle, seed, name="filenames"
        )
        types, shapes = dtypes or [tf.string] * 2, None if dtypes else [(), ()]
        if shuffle:
            records = tf.RandomShuffleQueue(capacity, min_after_dequeue, types, shapes, seed=seed, name="common_queue")
        else:
            records = tf.FIFOQueue(capacity, types, shapes, name="common_queue")
        fills = [records.enqueue(reader_class(**reader_kwargs or {}).read(files)) for _ in range(num_readers)]
        tf.train.add_queue_runner(tf.train.QueueRunner(records, fills))
        return records.dequeue()


def single_pass_read(
    data_sources: Any, reader_class: Any, reader_kwargs: Mapping[str, Any] | None = None, scope: str | None = None
) -> Any:
    """The next key and record of one pass over the files, in order."""
    with tf.name_scope(scope, "single_pass_read"):
        files = tf.train.string_input_producer(get_data_files(data_sources), 1, False, capacity=1, name="filenames")
        return reader_class(**reader_kwargs or {}).read(files)
