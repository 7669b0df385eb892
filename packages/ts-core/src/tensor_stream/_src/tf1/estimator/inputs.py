"""Input functions for arrays in memory. The data stay out of the graph, and so out of its checkpoints."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...graph.arrays import as_array
from ...graph.dtypes import as_dtype
from ...graph.graph import get_default_graph
from ...graph.nesting import flatten, map_nested
from ...graph.shapes import TensorShape
from ...library.data.dataset import Dataset
from ...namespaces import on_first_use

__getattr__ = on_first_use(__name__)

__all__ = ["numpy_input_fn", "pandas_input_fn"]


def numpy_input_fn(
    x: Any,
    y: Any = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int = 1000,
    num_threads: int = 1,
) -> Callable[[], Any]:
    """An input function for features `x` and labels `y`, each an array or a dict of arrays.

    A batch runs on into the next epoch, so only the very last may be short. With `num_epochs=None` there is no end.
    `shuffle`, which must be given, permutes each epoch as a whole, by the graph's seed.
    """
    if not isinstance(shuffle, bool):
        raise ValueError(f"shuffle must be provided and explicitly set as boolean, but is {shuffle}")
    if batch_size < 1:
        raise ValueError(f"batch_size must be positive, but is {batch_size}")

    def input_fn() -> Any:
        data = _arrays("x", x) if y is None else (_arrays("x", x), _arrays("y", y))
        if len(lengths := {array.shape[:1] for array in flatten(data)}) > 1 or lengths == {()}:
            raise ValueError(
                f"Length of tensors in x and y is mismatched: their shapes are {map_nested(np.shape, data)}"
            )
        [(count,)], seed = lengths, get_default_graph().seed

        def batches() -> Iterator[Any]:
            rng = np.random.default_rng(None if seed is None else seed % 2**64)
            epochs = itertools.count() if num_epochs is None and count else range(num_epochs or 0)
            orders = (rng.permutation(count) if shuffle else np.arange(count) for _ in epochs)
            return (_taken(data, rows) for rows in _in_batches(orders, batch_size))

        size = batch_size if num_epochs is None else None
        types = map_nested(lambda array: as_dtype(array.dtype), data)
        shapes = map_nested(lambda array: TensorShape([size, *array.shape[1:]]), data)
        return Dataset.from_generator(batches, types, shapes).make_one_shot_iterator().get_next()

    return input_fn


def pandas_input_fn(
    x: Any,
    y: Any = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int = 1000,
    num_threads: int = 1,
    target_column: str = "target",
) -> Callable[[], Any]:
    """Like `numpy_input_fn`, for a DataFrame of features, and a Series or a DataFrame of labels."""
    if y is not None and not np.array_equal(x.index, y.index):
        raise ValueError("Index for x and y are mismatched.")

    def columns(table: Any) -> Any:
        return {name: np.asarray(table[name]) for name in table.columns} if table.ndim == 2 else np.asarray(table)

    return numpy_input_fn(columns(x), None if y is None else columns(y), batch_size, num_epochs, shuffle)


def _arrays(name: str, given: Any) -> Any:
    arrays = dict(given) if isinstance(given, Mapping) else given
    if isinstance(arrays, dict) and not arrays:
        raise ValueError(f"{name} cannot be an empty dict")
    if not all(isinstance(each, np.ndarray) for each in (arrays.values() if isinstance(arrays, dict) else [arrays])):
        raise TypeError(f"{name} must be a NumPy array, or a dict of them")
    return map_nested(lambda array: as_array(array) if array.dtype.kind in "OSU" else array, arrays)


def _taken(data: Any, rows: NDArray[Any]) -> Any:
    return map_nested(lambda array: array[rows], data)


def _in_batches(orders: Iterator[NDArray[Any]], size: int) -> Iterator[NDArray[Any]]:
    waiting = np.zeros(0, int)
    for order in orders:
        waiting = np.concatenate([waiting, order])
        while len(waiting) >= size:
            yield waiting[:size]
            waiting = waiting[size:]
    if len(waiting):
        yield waiting
