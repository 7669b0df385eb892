"""The tensors of a data set's next example."""

from collections.abc import Mapping, Sequence
from typing import Any

from .dataset import Dataset
from .parallel_reader import parallel_read


class DatasetDataProvider:
    """Reads and decodes a data set, once the queue runners have started. The item `record_key` names each record."""

    def __init__(
        self,
        dataset: Dataset,
        num_readers: int = 1,
        reader_kwargs: Mapping[str, Any] | None = None,
        shuffle: bool = True,
        num_epochs: int | None = None,
        common_queue_capacity: int = 256,
        common_queue_min: int = 128,
        record_key: str = "record_key",
        seed: int | None = None,
        scope: str | None = None,
    ) -> None:
        items = dataset.decoder.list_items()
        if record_key in items:
            raise ValueError(f"the decoder has an item {record_key!r} too; choose another record_key")
        reading = dataset.data_sources, dataset.reader, num_epochs, num_readers, reader_kwargs, shuffle
        key, record = parallel_read(*reading, None, common_queue_capacity, common_queue_min, seed, scope)
        self._items = dict(zip(items, dataset.decoder.decode(record, items))) | {record_key: key}
        self._count = dataset.num_samples

    def get(self, items: Sequence[str]) -> list[Any]:
        """The tensors of some items."""
        if isinstance(items, str) or not set(items) <= self._items.keys():
            raise ValueError(f"items must be a list of some of {self.list_items()}, but is {items!r}")
        return [self._items[item] for item in items]

    def list_items(self) -> list[str]:
        """The names that `get` takes."""
        return list(self._items)

    def num_samples(self) -> int:
        """The number of examples, as the data set gives it."""
        return self._count
