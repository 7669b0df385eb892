"""Decoding serialized `Example`s into named items, each made by a handler from some of the features."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensor_stream as tf

Parsed = Mapping[str, Any]


class ItemHandler(ABC):
    """Makes an item from the features called `keys`."""

    def __init__(self, keys: str | Sequence[str]) -> None:
        self.keys = [keys] if isinstance(keys, str) else list(keys)

    @abstractmethod
    def tensors_to_item(self, keys_to_tensors: Parsed) -> Any:
        """The item."""


class ItemHandlerCallback(ItemHandler):
    """What a function makes of a dict of the features."""

    def __init__(self, keys: str | Sequence[str], func: Callable[[Parsed], Any]) -> None:
        super().__init__(keys)
        self._function = func

    def tensors_to_item(self, keys_to_tensors: Parsed) -> Any:
        return self._function(keys_to_tensors)


def _values(feature: Any) -> Any:
    return feature.values if isinstance(feature, tf.SparseTensor) else feature


class BoundingBox(ItemHandler):
    """A row for each box, from four features of its sides."""

    def __init__(self, keys: Sequence[str] | None = None, prefix: str = "") -> None:
        super().__init__([prefix + key for key in keys or ("ymin", "xmin", "ymax", "xmax")])
        if len(self.keys) != 4:
            raise ValueError(f"a box has four sides, but the keys are {self.keys}")

    def tensors_to_item(self, keys_to_tensors: Parsed) -> Any:
        return tf.stack([_values(keys_to_tensors[key]) for key in self.keys], -1)


class Tensor(ItemHandler):
    """A feature as a dense tensor, reshaped to `shape` or to what the features `shape_keys` hold."""

    def __init__(self, tensor_key: str, shape_keys: Any = None, shape: Any = None, default_value: Any = 0) -> None:
        if shape_keys and shape is not None:
            raise ValueError("give shape_keys or shape, but not both")
        super().__init__([tensor_key, *([shape_keys] if isinstance(shape_keys, str) else shape_keys or ())])
        self._shape, self._default = shape, default_value

    def tensors_to_item(self, keys_to_tensors: Parsed) -> Any:
        x, *sizes = (keys_to_tensors[key] for key in self.keys)
        if isinstance(x, tf.SparseTensor):
            x = tf.sparse_tensor_to_dense(x, self._default)
        shape = tf.concat([tf.reshape(_values(size), [-1]) for size in sizes], 0) if sizes else self._shape
        return x if shape is None else tf.reshape(x, shape)


class LookupTensor(Tensor):
    """A `Tensor` whose values are looked up in a table."""

    def __init__(
        self, tensor_key: str, table: Any, shape_keys: Any = None, shape: Any = None, default_value: Any = ""
    ) -> None:
        super().__init__(tensor_key, shape_keys, shape, default_value)
        self._table = table

    def tensors_to_item(self, keys_to_tensors: Parsed) -> Any:
        return self._table.lookup(super().tensors_to_item(keys_to_tensors))


class BackupHandler(ItemHandler):
    """The item of `handler`, or if that is empty the item of `backup`."""

    def __init__(self, handler: ItemHandler, backup: ItemHandler) -> None:
        super().__init__([*handler.keys, *backup.keys])
        self._handler, self._backup = handler, backup

    def tensors_to_item(self, keys_to_tensors: Parsed) -> Any:
        item = self._handler.tensors_to_item(keys_to_tensors)
        return tf.cond(tf.size(item) > 0, lambda: item, lambda: self._backup.tensors_to_item(keys_to_tensors))


class Image(ItemHandler):
    """The pixels of an image file; or if the format is "raw", the bytes themselves. `repeated` takes several."""

    def __init__(
        self,
        image_key: str | None = None,
        format_key: str | None = None,
        shape: Any = None,
        channels: int = 3,
        dtype: Any = tf.uint8,
        repeated: bool = False,
        dct_method: str = "",
    ) -> None:
        super().__init__([image_key or "image/encoded", format_key or "image/format"])
        self._shape, self._channels, self._dtype = shape, channels, dtype
        self._repeated, self._dct_method = repeated, dct_method

    def tensors_to_item(self, keys_to_tensors: Parsed) -> Any:
        contents, kind = (keys_to_tensors[key] for key in self.keys)
        if self._repeated:
            return tf.map_fn(lambda each: self._decoded(each, kind), _values(contents), self._dtype)
        return self._decoded(contents, kind)

    def _decoded(self, contents: Any, kind: Any) -> Any:
        def from_file() -> Any:  # decode_jpeg reads PNG files too
            return tf.cast(tf.image.decode_jpeg(contents, self._channels, dct_method=self._dct_method), self._dtype)

        def from_bytes() -> Any:
            return tf.reshape(tf.decode_raw(contents, self._dtype), self._shape or [1, -1, self._channels])

        image = tf.cond(tf.equal(kind, "raw") | tf.equal(kind, "RAW"), from_bytes, from_file)
        if self._shape is not None:
            return tf.reshape(image, self._shape)
        image.set_shape([None, None, self._channels])
        return image


class TFExampleDecoder:
    """Parses an `Example` by `keys_to_features`, and has a handler make each item."""

    def __init__(self, keys_to_features: Mapping[str, Any], items_to_handlers: Mapping[str, ItemHandler]) -> None:
        self._features, self._handlers = keys_to_features, items_to_handlers

    def list_items(self) -> list[str]:
        """The names that `decode` takes."""
        return list(self._handlers)

    def decode(self, serialized_example: Any, items: Sequence[str] | None = None) -> list[Any]:
        """The tensors of some items, by default of all."""
        parsed = tf.parse_single_example(serialized_example, self._features)
        handlers = (self._handlers[item] for item in items or self._handlers)
        return [handler.tensors_to_item({key: parsed[key] for key in handler.keys}) for handler in handlers]
