"""The older home of `tf.data` and `tf.data.experimental`."""

from typing import Any

from ...library.data.transformations import Transformation
from ...namespaces import on_first_use, public_names

_STABLE = ("Dataset", "FixedLengthRecordDataset", "Iterator", "TFRecordDataset", "TextLineDataset")

__getattr__ = on_first_use(
    __name__,
    **{name: f"data:{name}" for name in _STABLE},
    **{name: f"data.experimental:{name}" for name in public_names("tensor_stream.data.experimental")},
)

__all__ = ["batch_and_drop_remainder", "padded_batch_and_drop_remainder"]


def batch_and_drop_remainder(batch_size: Any) -> Transformation:
    """`Dataset.batch`, without a short last batch."""
    return lambda dataset: dataset.batch(batch_size, drop_remainder=True)


def padded_batch_and_drop_remainder(batch_size: Any, padded_shapes: Any, padding_values: Any = None) -> Transformation:
    """`Dataset.padded_batch`, without a short last batch."""
    return lambda dataset: dataset.padded_batch(batch_size, padded_shapes, padding_values, drop_remainder=True)
