"""Labelled images, served in batches."""

from typing import NamedTuple

import numpy as np

from ..graph.dtypes import Array


class DataSet:
    """Images and their labels. Taking batches never reorders `images` or `labels`."""

    def __init__(self, images: Array, labels: Array, seed: int | None = None) -> None:
        self.images, self.labels = images, labels
        self.num_examples = len(images)
        self.epochs_completed = 0
        self._random = np.random.default_rng(seed)
        self._left: Array | None = None  # the examples that this epoch has not served yet

    def next_batch(self, batch_size: int, fake_data: bool = False, shuffle: bool = True) -> tuple[Array, Array]:
        """The next images and labels. Each epoch serves every example once, and a batch may span epochs."""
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
