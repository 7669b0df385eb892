"""TensorStream's `tf.data.Dataset` as a source of batches for Keras."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from keras.src.trainers.data_adapters import data_adapter_utils
from keras.src.trainers.data_adapters.data_adapter import DataAdapter
from keras.src.trainers.epoch_iterator import EpochIterator

import tensor_stream as tf


class _DatasetAdapter(DataAdapter):  # type: ignore[misc]
    num_batches = batch_size = has_partial_batch = partial_batch_size = None

    def __init__(self, dataset: Any, class_weight: Any) -> None:
        iterator = dataset.make_initializable_iterator()
        self._start, self._next, self._class_weight = iterator.initializer, iterator.get_next(), class_weight
        self._session = tf.Session(graph=self._start.graph)  # one for all epochs, so that each is shuffled anew

    def get_numpy_iterator(self) -> Iterator[Any]:
        self._session.run(self._start)
        with suppress(tf.errors.OutOfRangeError):
            while True:
                yield self._weighted(self._session.run(self._next))

    def _weighted(self, batch: Any) -> Any:
        if self._class_weight is None:
            return batch
        x, y, sample_weight = data_adapter_utils.unpack_x_y_sample_weight(batch)
        if sample_weight is not None:
            raise ValueError("`class_weight` cannot be used with a dataset that gives sample weights")
        return x, y, data_adapter_utils.class_weight_to_sample_weights(y, self._class_weight)


def batches_of(dataset: Any) -> Iterator[Any]:
    return _DatasetAdapter(dataset, None).get_numpy_iterator()


def epoch_iterator(x: Any, y: Any, sample_weight: Any, class_weight: Any = None, **options: Any) -> Any:
    if isinstance(x, tf.data.Dataset):
        if y is not None or sample_weight is not None:
            raise ValueError("when `x` is a dataset, it gives the targets and the sample weights too")
        x = _DatasetAdapter(x, class_weight)
    return EpochIterator(x, y, sample_weight, class_weight=class_weight, **options)
