"""Labelled images, served in batches."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array
from ...graph.graph import get_default_graph

CLASSES = 10
_FAKE_EXAMPLES, _FAKE_PIXELS = 10_000, 28 * 28


class DataSet:
    """Images of bytes, and their labels. Taking batches never reorders `images` or `labels`.

    The float32 `dtype` scales the images to [0, 1], and `reshape` makes each a row. `seed`, or else the default
    graph's, decides the shuffling. `one_hot` says only what the labels of fake batches look like.
    """

    def __init__(
        self,
        images: Any,
        labels: Any,
        fake_data: bool = False,
        one_hot: bool = False,
        dtype: Any = dtypes.float32,
        reshape: bool = True,
        seed: int | None = None,
    ) -> None:
        dtype, images, labels = dtypes.as_dtype(dtype), np.asarray(images), np.asarray(labels)
        if dtype not in (dtypes.uint8, dtypes.float32):
            raise TypeError(f"images can be uint8 or float32, not {dtype.name}")
        if len(images) != len(labels):
            raise ValueError(f"there are {len(images)} images, but {len(labels)} labels")
        if reshape and images.ndim > 2:
            images = images.reshape(len(images), math.prod(images.shape[1:]))
        if dtype == dtypes.float32:
            images = np.multiply(images, 1 / 255, dtype=np.float32)
        seed = get_default_graph().seed if seed is None else seed
        # Programs assign to these three, so they have TensorFlow's names.
        self._images: Array = images
        self._labels: Array = labels
        self._num_examples = _FAKE_EXAMPLES if fake_data else len(images)
        self.one_hot, self.epochs_completed = one_hot, 0
        self._random = np.random.default_rng(None if seed is None else abs(seed))
        self._left: Array | None = None  # the examples that this epoch has not served yet

    @property
    def images(self) -> Array:
        return self._images

    @property
    def labels(self) -> Array:
        return self._labels

    @property
    def num_examples(self) -> int:
        return self._num_examples

    def next_batch(self, batch_size: int, fake_data: bool = False, shuffle: bool = True) -> tuple[Array, Array]:
        """The next images and labels. Each epoch serves every example once, and a batch may span epochs.

        With `fake_data`, every pixel is 1 and every label is of the first class.
        """
        if fake_data:
            labels = np.zeros(batch_size, np.uint8)
            return np.ones((batch_size, _FAKE_PIXELS), np.float32), np.eye(CLASSES)[labels] if self.one_hot else labels
        if self.num_examples > len(self.images):
            raise ValueError(f"there are {len(self.images)} images, not {self.num_examples}; fake ones need fake_data")
        if batch_size < 0 or (batch_size and not self.num_examples):
            raise ValueError(f"cannot take a batch of {batch_size} from {self.num_examples} examples")
        left = self._epoch(shuffle) if self._left is None else self._left
        while len(left) < batch_size:
            left = np.concatenate([left, self._epoch(shuffle)])
            self.epochs_completed += 1
        chosen, self._left = left[:batch_size], left[batch_size:]
        return self.images[chosen], self.labels[chosen]

    def _epoch(self, shuffle: bool) -> Array:
        return self._random.permutation(self.num_examples) if shuffle else np.arange(self.num_examples)


class Datasets(NamedTuple):
    """The three parts of a data set."""

    train: DataSet
    validation: DataSet
    test: DataSet
