"""Functions for `Dataset.apply`, and rarer datasets."""

# ruff: noqa: F401

from .._src import namespaces as _namespaces
from .._src.library.data.definitions import AUTOTUNE
from .._src.library.data.files import CsvDataset
from .._src.library.data.transformations import (
    Counter,
    bucket_by_sequence_length,
    choose_from_datasets,
    enumerate_dataset,
    get_single_element,
    group_by_window,
    ignore_errors,
    map_and_batch,
    parallel_interleave,
    prefetch_to_device,
    sample_from_datasets,
    scan,
    shuffle_and_repeat,
    take_while,
    unbatch,
    unique,
)
from .._src.library.data.transformations import Options as OptimizationOptions
from .._src.library.data.transformations import Options as ThreadingOptions

__all__ = _namespaces.public_names(__name__)
__getattr__ = _namespaces.on_first_use(__name__)
