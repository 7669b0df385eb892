"""Input pipelines: datasets, and the iterators through which a graph reads them."""

from .._src.library.data.dataset import (
    Dataset,
    get_output_classes,
    get_output_shapes,
    get_output_types,
    make_initializable_iterator,
    make_one_shot_iterator,
)
from .._src.library.data.definitions import AUTOTUNE
from .._src.library.data.files import FixedLengthRecordDataset, TextLineDataset, TFRecordDataset
from .._src.library.data.iterator import Iterator
from .._src.namespaces import on_first_use

__getattr__ = on_first_use(
    __name__, experimental="data.experimental", Options="_src.library.data.transformations:Options"
)

__all__ = [
    "AUTOTUNE",
    "Dataset",
    "FixedLengthRecordDataset",
    "Iterator",
    "TFRecordDataset",
    "TextLineDataset",
    "get_output_classes",
    "get_output_shapes",
    "get_output_types",
    "make_initializable_iterator",
    "make_one_shot_iterator",
]
