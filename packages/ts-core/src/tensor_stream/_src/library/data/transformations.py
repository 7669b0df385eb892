"""Functions for `Dataset.apply`, and datasets that mix others."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from ...graph import dtypes
from ...graph.scopes import name_scope
from ...graph.tensor import Spec, Tensor, TensorLike
from ...ops.array.gathering import gather
from ...ops.basic.arithmetic import log
from ...ops.basic.casts import cast
from ...ops.basic.reductions import reduce_sum
from ...ops.basic.sources import constant, convert_to_tensor
from ...ops.random.sampling import multinomial
from . import definitions
from .batching import sizes_of
from .dataset import Dataset
from .iterator import single_element
from .structure import DatasetSpec, common_spec, map_components

Transformation: TypeAlias = Callable[[Dataset], Dataset]

_CHOICES_AT_ONCE = 256


class Options:
    """Takes any of TensorFlow's settings, such as `experimental_deterministic`. They change nothing here."""

    def __getattr__(self, name: str) -> "Options":
        if name.startswith("_"):
            raise AttributeError(name)
        group: Options = vars(self).setdefault(name, Options())
        return group


def group_by_window(
    key_func: Callable[..., Any],
    reduce_func: Callable[[Tensor, Dataset], Dataset],
    window_size: Any = None,
    window_size_func: Callable[[Tensor], Any] | None = None,
) -> Transformation:
    """Gathers the elements by their int64 key. Whenever a window is full, it gives `reduce_func(key, window)`."""
    if (window_size is None) == (window_size_func is None):
        raise ValueError("give either window_size or window_size_func")

    def apply(dataset: Dataset) -> Dataset:
        def keyed(*parts: Any) -> tuple[Any, ...]:
            key = convert_to_tensor(key_func(*parts), dtypes.int64)
            return (
                key,
                convert_to_tensor(window_size_func(key) if window_size_func else window_size, dtypes.int64),
                parts,
            )

        handle = definitions.GROUP.build(dataset.map(keyed)._handle)
        window = DatasetSpec(like=Dataset(handle, dataset._specs))
        return Dataset(handle, (Spec(dtypes.int64, ()), window)).flat_map(reduce_func)

    return apply


def bucket_by_sequence_length(
    element_length_func: Callable[..., Any],
    bucket_boundaries: Sequence[int],
    bucket_batch_sizes: Sequence[int],
    padded_shapes: Any = None,
    padding_values: Any = None,
    pad_to_bucket_boundary: bool = False,
    no_padding: bool = False,
    drop_remainder: bool = False,
) -> Transformation:
    """Batches elements of like lengths. Each boundary is the first length of the next bucket."""
    if len(bucket_batch_sizes) != len(bucket_boundaries) + 1:
        raise ValueError("there must be one more of bucket_batch_sizes than of bucket_boundaries")

    def bucket_of(*parts: Any) -> Tensor:
        length = cast(element_length_func(*parts), dtypes.int64)
        return reduce_sum(cast(constant(bucket_boundaries, dtypes.int64) <= length, dtypes.int64))

    def size_of(bucket: Tensor) -> Tensor:
        return gather(constant(bucket_batch_sizes, dtypes.int64), bucket)

    def batches(bucket: Tensor, window: Dataset) -> Dataset:
        if no_padding:
            return window.batch(size_of(bucket), drop_remainder)
        shapes = window.output_shapes if padded_shapes is None else padded_shapes
        if pad_to_bucket_boundary:  # a length past the last boundary fails the gather
            longest = gather(constant(bucket_boundaries, dtypes.int64), bucket) - 1
            shapes = map_components(
                lambda _, shape: [longest if size in (None, -1) else size for size in sizes_of(shape)],
                window._specs,
                shapes,
            )
        return window.padded_batch(size_of(bucket), shapes, padding_values, drop_remainder)

    return group_by_window(bucket_of, batches, window_size_func=size_of)


def map_and_batch(
    map_func: Callable[..., Any],
    batch_size: Any,
    num_parallel_batches: Any = None,
    drop_remainder: Any = False,
    num_parallel_calls: Any = None,
) -> Transformation:
    """`map` in parallel, `batch`, and `prefetch`."""
    if num_parallel_batches is not None and num_parallel_calls is not None:
        raise ValueError("give num_parallel_batches or num_parallel_calls, but not both")
    threads = definitions.AUTOTUNE if num_parallel_calls is None else num_parallel_calls
    return lambda dataset: dataset.map(map_func, threads).batch(batch_size, drop_remainder).prefetch(1)


def parallel_interleave(
    map_func: Callable[..., Dataset],
    cycle_length: Any,
    block_length: Any = 1,
    sloppy: Any = False,
    buffer_output_elements: Any = None,
    prefetch_input_elements: Any = None,
) -> Transformation:
    """`interleave`, whose order is the same whether or not it may be `sloppy`."""
    return lambda dataset: dataset.interleave(map_func, cycle_length, block_length)


def shuffle_and_repeat(buffer_size: Any, count: Any = None, seed: int | None = None) -> Transformation:
    """`shuffle`, and then `repeat`."""
    return lambda dataset: dataset.shuffle(buffer_size, seed).repeat(count)


def prefetch_to_device(device: str, buffer_size: Any = None) -> Transformation:
    """`prefetch`. The elements wait on the host."""
    return lambda dataset: dataset.prefetch(buffer_size)


def unbatch() -> Transformation:
    """`Dataset.unbatch`."""
    return Dataset.unbatch


def unique() -> Transformation:
    """`Dataset.unique`."""
    return Dataset.unique


def ignore_errors() -> Transformation:
    """`Dataset.ignore_errors`."""
    return Dataset.ignore_errors


def enumerate_dataset(start: Any = 0) -> Transformation:
    """`Dataset.enumerate`."""
    return lambda dataset: dataset.enumerate(start)


def scan(initial_state: Any, scan_func: Callable[[Any, Any], Any]) -> Transformation:
    """`Dataset.scan`."""
    return lambda dataset: dataset.scan(initial_state, scan_func)


def take_while(predicate: Callable[..., Any]) -> Transformation:
    """`Dataset.take_while`."""
    return lambda dataset: dataset.take_while(predicate)


def Counter(start: Any = 0, step: Any = 1, dtype: Any = dtypes.int64) -> Dataset:
    """Numbers without end, from `start` on."""
    with name_scope("counter", values=[start, step]):
        start, step = convert_to_tensor(start, dtype), convert_to_tensor(step, dtype)
        return Dataset.from_tensors(0).repeat().scan(start, lambda number, _: (number + step, number))


def get_single_element(dataset: Dataset) -> Any:
    """The tensors of a dataset's only element, with no iterator."""
    return single_element(dataset, last=False)


def choose_from_datasets(
    datasets: Sequence[Dataset], choice_dataset: Dataset, stop_on_empty_dataset: bool = False
) -> Dataset:
    """For each int64 of `choice_dataset`, the next element of the dataset with that number, unless that has ended."""
    if not datasets:
        raise ValueError("there must be some datasets to choose from")
    if any(
        (x.output_types, x.output_classes) != (datasets[0].output_types, datasets[0].output_classes) for x in datasets
    ):
        raise TypeError(f"the datasets must have the same types, but are {list(datasets)}")
    if choice_dataset.output_types is not dtypes.int64 or not choice_dataset.output_shapes.is_compatible_with([]):
        raise TypeError(f"the choices must be int64 scalars, not {choice_dataset}")
    specs = reduce(lambda first, second: map_components(common_spec, first, second), (x._specs for x in datasets))
    handles = (dataset._handle for dataset in (choice_dataset, *datasets))
    return Dataset(definitions.CHOOSE.build(*handles, stop_on_empty_dataset=stop_on_empty_dataset), specs)


def sample_from_datasets(
    datasets: Sequence[Dataset], weights: Any = None, seed: int | None = None, stop_on_empty_dataset: bool = False
) -> Dataset:
    """Each element from one of the datasets, drawn with these `weights`, which may be a dataset of vectors."""
    if isinstance(weights, Dataset):
        choices = weights.map(lambda each: multinomial(log(each)[None], 1, seed)[0, 0])
        return choose_from_datasets(datasets, choices, stop_on_empty_dataset)
    weights = np.ones(len(datasets)) if weights is None else weights
    convert_to_tensor(weights).shape.assert_is_compatible_with([len(datasets)])
    if not isinstance(weights, TensorLike):  # a dataset that is never drawn would never end
        kept = np.flatnonzero(weights)
        datasets, weights = [datasets[at] for at in kept.tolist()], np.asarray(weights, np.float32)[kept]
    logits = Dataset.from_tensors(log(weights)[None]).repeat()
    choices = logits.map(lambda each: multinomial(each, _CHOICES_AT_ONCE, seed)[0]).unbatch()
    return choose_from_datasets(datasets, choices, stop_on_empty_dataset)
