"""Datasets: sequences of elements, each a tensor, dense or sparse, or tuples and dicts of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any

from ...graph import dtypes
from ...graph.dtypes import as_dtype
from ...graph.nesting import flatten
from ...graph.scopes import name_scope
from ...graph.shapes import compatible
from ...graph.tensor import Spec, Tensor
from ...ir.op_def import OpDef
from ...ops.basic.arithmetic import maximum
from ...ops.basic.shapes import size as size_of
from ...ops.basic.sources import convert_to_tensor
from ...ops.io.files import as_file_names, matching_files
from ...ops.random.distributions import seed_attributes
from ...runtime.eager import executing_eagerly
from . import definitions
from .batching import batch_specs, padding
from .functions import Traced, is_seeded, operations_behind, trace, trace_scan
from .iterator import Iterator, initializable, one_shot, single_element
from .stacking import check_sliceable
from .structure import (
    DatasetSpec,
    Described,
    as_tensors,
    common_spec,
    components,
    declared_specs,
    flat_specs,
    flat_tensors,
    map_components,
    row_specs,
    sparse_positions,
    specs_of,
)

_OUTSIDE_PYTHON = ("DecodeJpeg", "DecodePng", "DecodeImage", "ReadFile", "PyFunc")


class Dataset(Described):
    """A sequence of elements. Start from a static method such as `from_tensor_slices`; the others give new datasets.

    Counts and sizes may be int64 tensors. The order of the elements never depends on `deterministic` or on threads.
    """

    @staticmethod
    def from_tensor_slices(tensors: Any, name: str | None = None) -> Dataset:
        """The slices of some tensors along their first axis."""
        with _scope(definitions.TENSOR_SLICES, name, flatten(tensors)) as scope:
            nested = as_tensors(tensors)
            check_sliceable([spec.shape for spec in components(specs_of(nested))])
            specs = row_specs(specs_of(nested))
            return Dataset(definitions.TENSOR_SLICES.build(*flatten(nested), name=scope, **_sparse(specs)), specs)

    @staticmethod
    def from_sparse_tensor_slices(sparse_tensor: Any) -> Dataset:
        """The rows of a SparseTensor, each as its indices, values and dense shape."""
        return Dataset.from_tensor_slices(sparse_tensor).map(lambda row: tuple(row.parts))

    @staticmethod
    def from_tensors(tensors: Any, name: str | None = None) -> Dataset:
        """One element: these tensors."""
        with _scope(definitions.TENSORS, name, flatten(tensors)) as scope:
            nested = as_tensors(tensors)
            return Dataset(definitions.TENSORS.build(*flat_tensors(nested), name=scope), specs_of(nested))

    @staticmethod
    def from_generator(
        generator: Callable[..., Iterable[Any]],
        output_types: Any,
        output_shapes: Any = None,
        args: Iterable[Any] | None = None,
        *,
        name: str | None = None,
    ) -> Dataset:
        """What `generator(*args)` yields. It is called at each pass over the data, with the values of `args`."""
        if not callable(generator):
            raise TypeError(f"from_generator needs a function that gives an iterable, not {type(generator).__name__}")
        specs, args = declared_specs(output_types, output_shapes), [] if args is None else list(args)
        with _scope(definitions.GENERATOR, name, args) as scope:
            inputs = map(convert_to_tensor, args)
            return Dataset(definitions.GENERATOR.build(*inputs, generator=generator, specs=specs, name=scope), specs)

    @staticmethod
    def range(*args: Any, output_type: Any = dtypes.int64, name: str | None = None) -> Dataset:
        """The numbers that Python's `range` gives for the same arguments."""
        if not 1 <= len(args) <= 3:
            raise ValueError(f"range takes a stop, or a start, a stop and perhaps a step, but got {len(args)} values")
        bounds, dtype = (0, *args, 1) if len(args) == 1 else (*args, 1)[:3], as_dtype(output_type)
        with _scope(definitions.RANGE, name, args) as scope:
            handle = definitions.RANGE.build(*map(_count, bounds), output_types=(dtype,), name=scope)
            return Dataset(handle, Spec(dtype, ()))

    @staticmethod
    def zip(datasets: Any, *more: Dataset, name: str | None = None) -> Dataset:
        """An element from each of a tuple or dict of datasets, nested likewise, until the shortest ends."""
        datasets = (datasets, *more) if more else datasets
        if not flatten(datasets) or not all(flatten(map_components(lambda x: isinstance(x, Dataset), datasets))):
            raise TypeError(f"zip needs a tuple or a dict of datasets, not {datasets!r}")
        handle = definitions.ZIP.build(*(dataset._handle for dataset in flatten(datasets)), name=name)
        return Dataset(handle, map_components(lambda dataset: dataset._specs, datasets))

    @staticmethod
    def list_files(
        file_pattern: Any, shuffle: bool | None = None, seed: int | None = None, name: str | None = None
    ) -> Dataset:
        """The paths that match a pattern or several. They are shuffled, unless `shuffle=False` leaves them sorted."""
        with _scope(definitions.FILE_NAMES, name, [file_pattern]) as scope:
            paths = matching_files(patterns := as_file_names(file_pattern))
            dataset = Dataset(definitions.FILE_NAMES.build(paths, patterns, name=scope), Spec(dtypes.string, ()))
            if shuffle is None or shuffle:
                return dataset.shuffle(maximum(size_of(paths, out_type=dtypes.int64), 1), seed)
        return dataset

    def map(
        self,
        map_func: Callable[..., Any],
        num_parallel_calls: Any = None,
        deterministic: bool | None = None,
        *,
        name: str | None = None,
    ) -> Dataset:
        """The result of `map_func` for each element. It is called once, with tensors; a tuple is unpacked."""
        with _scope(definitions.MAP, name, [self._handle]) as scope:
            traced = trace(map_func, self._specs)
            if num_parallel_calls is not None and _gains_from_threads(traced):
                handle = self._call(definitions.PARALLEL_MAP, traced, scope, _count(num_parallel_calls))
            else:
                handle = self._call(definitions.MAP, traced, scope)
        return Dataset(handle, specs_of(traced.results))

    map_with_legacy_function = map

    def flat_map(self, map_func: Callable[..., Dataset], name: str | None = None) -> Dataset:
        """The elements of the dataset that `map_func` gives for each element, one dataset after another."""
        return self.interleave(map_func, 1, name=name or "FlatMapDataset")

    def interleave(
        self,
        map_func: Callable[..., Dataset],
        cycle_length: Any = None,
        block_length: Any = None,
        num_parallel_calls: Any = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset:
        """Like `flat_map`, but `block_length` elements in turn from each of `cycle_length` datasets.

        By default that is one element, from as many datasets as there are cores.
        """
        with _scope(definitions.INTERLEAVE, name, [self._handle]) as scope:
            traced = trace(map_func, self._specs)
            if not isinstance(traced.results, Dataset):
                raise TypeError(f"the function must give a dataset, but gives {specs_of(traced.results)}")
            cycle = _count(definitions.AUTOTUNE if cycle_length is None else cycle_length)
            block = _count(1 if block_length is None else block_length)
            return Dataset(self._call(definitions.INTERLEAVE, traced, scope, cycle, block), traced.results._specs)

    def filter(self, predicate: Callable[..., Any], name: str | None = None) -> Dataset:
        """The elements for which `predicate`, a function such as `map` takes, gives true."""
        return self._selected(definitions.FILTER, predicate, name)

    def take_while(self, predicate: Callable[..., Any], name: str | None = None) -> Dataset:
        """The elements before the first for which `predicate` gives false."""
        return self._selected(definitions.TAKE_WHILE, predicate, name)

    def scan(self, initial_state: Any, scan_func: Callable[[Any, Any], Any], name: str | None = None) -> Dataset:
        """The outputs of `scan_func(state, element)`, which gives the next state and an output."""
        with _scope(definitions.SCAN, name, [self._handle]) as scope:
            initial = as_tensors(initial_state)
            traced = trace_scan(scan_func, specs_of(initial), self._specs)
            carried = flat_tensors(initial)
            handle = self._call(definitions.SCAN, traced, scope, *carried, carried=len(carried))
        return Dataset(handle, specs_of(traced.results[1]))

    def reduce(self, initial_state: Any, reduce_func: Callable[[Any, Any], Any], name: str | None = None) -> Any:
        """Tensors for the last state, where `reduce_func(state, element)` gives the next one."""
        with _scope(definitions.SCAN, name or "ReduceDataset", [self._handle]) as scope:
            states = self.scan(initial_state, lambda state, element: (reduce_func(state, element),) * 2)
            return single_element(Dataset.from_tensors(initial_state).concatenate(states), True, scope)

    def enumerate(self, start: Any = 0, name: str | None = None) -> Dataset:
        """Pairs of a number, counted from `start`, and an element."""
        with _scope(definitions.ZIP, name or "enumerate", [self._handle]):
            return Dataset.zip((Dataset.range(start, dtypes.int64.max), self))

    def shard(self, num_shards: Any, index: Any, name: str | None = None) -> Dataset:
        """The elements whose position leaves `index` when divided by `num_shards`."""
        with _scope(definitions.SHARD, name, [self._handle]) as scope:
            handle = definitions.SHARD.build(self._handle, _count(num_shards), _count(index), name=scope)
        return Dataset(handle, self._specs)

    def unique(self, name: str | None = None) -> Dataset:
        """The first occurrence of each element. They must be tensors of integers or strings."""
        spec = self._specs
        if type(spec) is not Spec or not (spec.dtype.is_integer or spec.dtype is dtypes.string):
            raise TypeError(f"unique needs a tensor of integers or strings, not {spec}")
        return Dataset(definitions.UNIQUE.build(self._handle, name=name), spec)

    def ignore_errors(self, name: str | None = None) -> Dataset:
        """The elements that do not fail. After a damaged record, the rest of its file is left out too."""
        return Dataset(definitions.IGNORE_ERRORS.build(self._handle, name=name), self._specs)

    def shuffle(
        self,
        buffer_size: Any,
        seed: int | None = None,
        reshuffle_each_iteration: bool | None = True,
        name: str | None = None,
    ) -> Dataset:
        """The elements in a random order: each is drawn from the first `buffer_size` that are left."""
        with self._handle.graph.as_default():
            seeds = seed_attributes(seed)
        reshuffle = reshuffle_each_iteration is None or bool(reshuffle_each_iteration)
        return self._counted(definitions.SHUFFLE, buffer_size, name, reshuffle_each_iteration=reshuffle, **seeds)

    def repeat(self, count: Any = None, name: str | None = None) -> Dataset:
        """`count` passes over the elements; with None or -1, there is no end."""
        return self._counted(definitions.REPEAT, -1 if count is None else count, name)

    def take(self, count: Any, name: str | None = None) -> Dataset:
        """The first `count` elements; with -1, all."""
        return self._counted(definitions.TAKE, count, name)

    def skip(self, count: Any, name: str | None = None) -> Dataset:
        """The elements after the first `count`; with -1, none."""
        return self._counted(definitions.SKIP, count, name)

    def batch(
        self,
        batch_size: Any,
        drop_remainder: Any = False,
        num_parallel_calls: Any = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset:
        """Runs of elements, stacked. With `drop_remainder` a short last batch is left out, so the size is static."""
        with _scope(definitions.BATCH, name, [self._handle]) as scope:
            size, drops = _count(batch_size), convert_to_tensor(drop_remainder, dtypes.bool_)
            handle = definitions.BATCH.build(self._handle, size, drops, name=scope, **_sparse(self._specs))
        return Dataset(handle, batch_specs(self._specs, size, drops))

    def padded_batch(
        self,
        batch_size: Any,
        padded_shapes: Any = None,
        padding_values: Any = None,
        drop_remainder: Any = False,
        name: str | None = None,
    ) -> Dataset:
        """`batch`, after padding each component to its shape. A size of None or -1 is the greatest in the batch."""
        with _scope(definitions.PADDED_BATCH, name, [self._handle]) as scope:
            specs, inputs = padding(self._specs, padded_shapes, padding_values)
            size, drops = _count(batch_size), convert_to_tensor(drop_remainder, dtypes.bool_)
            handle = definitions.PADDED_BATCH.build(self._handle, size, *inputs, drops, name=scope)
        return Dataset(handle, batch_specs(specs, size, drops))

    def unbatch(self, name: str | None = None) -> Dataset:
        """The slices of each element along its first axis."""
        check_sliceable([spec.shape for spec in components(self._specs)])
        handle = definitions.UNBATCH.build(self._handle, name=name, **_sparse(self._specs))
        return Dataset(handle, row_specs(self._specs))

    def window(
        self, size: Any, shift: Any = None, stride: Any = 1, drop_remainder: Any = False, name: str | None = None
    ) -> Dataset:
        """Windows of `size` elements that are `stride` apart, one every `shift`. Each component becomes a dataset."""
        with _scope(definitions.WINDOW, name, [self._handle]) as scope:
            counts = map(_count, (size, size if shift is None else shift, stride))
            inputs = self._handle, *counts, convert_to_tensor(drop_remainder, dtypes.bool_)
            attrs = {"count": len(flat_specs(self._specs)), **_sparse(self._specs)}
            handle = definitions.WINDOW.build(*inputs, name=scope, **attrs)
        return Dataset(handle, map_components(lambda spec: DatasetSpec(like=Dataset(handle, spec)), self._specs))

    def concatenate(self, dataset: Dataset, name: str | None = None) -> Dataset:
        """These elements, and then those of `dataset`."""
        if (self.output_types, self.output_classes) != (dataset.output_types, dataset.output_classes):
            raise TypeError(f"cannot concatenate datasets of {self._specs} and of {dataset._specs}")
        handle = definitions.CONCATENATE.build(self._handle, dataset._handle, name=name)
        return Dataset(handle, map_components(common_spec, self._specs, dataset._specs))

    def cache(self, filename: str = "", name: str | None = None) -> Dataset:
        """The same elements. After one whole pass they come from memory, until the iterator is initialised again."""
        if filename:
            raise ValueError(f"a dataset can be cached in memory only, not in {filename!r}; leave the filename out")
        return Dataset(definitions.CACHE.build(self._handle, name=name), self._specs)

    def prefetch(self, buffer_size: Any, name: str | None = None) -> Dataset:
        """The same elements, of which a thread makes up to `buffer_size` before they are needed."""
        if not definitions.may_take_long(self._handle):  # a gather from arrays is quicker than a change of threads
            return self
        return self._counted(definitions.PREFETCH, definitions.AUTOTUNE if buffer_size is None else buffer_size, name)

    def with_options(self, options: Any, name: str | None = None) -> Dataset:
        """The same dataset, since a `tf.data.Options` only tunes TensorFlow's speed."""
        return self

    def apply(self, transformation_func: Callable[[Dataset], Dataset]) -> Dataset:
        """`transformation_func(self)`, for chaining."""
        return transformation_func(self)

    def make_one_shot_iterator(self) -> Iterator:
        """An iterator that starts by itself, once in each session. The dataset may use no placeholder or variable."""
        return one_shot(self)

    def make_initializable_iterator(self, shared_name: str | None = None) -> Iterator:
        """An iterator that goes to the start whenever its `initializer` runs."""
        return initializable(self)

    def _counted(self, definition: OpDef, count: Any, name: str | None, **attrs: Any) -> Dataset:
        with _scope(definition, name, [self._handle]) as scope:
            return Dataset(definition.build(self._handle, _count(count), name=scope, **attrs), self._specs)

    def _selected(self, definition: OpDef, predicate: Callable[..., Any], name: str | None) -> Dataset:
        with _scope(definition, name, [self._handle]) as scope:
            traced = trace(predicate, self._specs)
            spec = specs_of(traced.results)
            if type(spec) is not Spec or spec.dtype is not dtypes.bool_ or not compatible(spec.shape, ()):
                raise ValueError(f"a predicate must give a scalar bool, but this one gives {spec}")
            return Dataset(self._call(definition, traced, scope), self._specs)

    def _call(self, definition: OpDef, traced: Traced, name: str, *inputs: Tensor, **attrs: Any) -> Tensor:
        attrs |= {"arguments": traced.arguments, "results": tuple(flat_tensors(traced.results))}
        return definition.build(self._handle, *inputs, *traced.captured, name=name, **attrs)


def _gains_from_threads(traced: Traced) -> bool:
    """Threads help where Python lets go of its lock. Seeded random ops must meet the elements in their order."""
    operations = operations_behind(flat_tensors(traced.results), traced.captured)
    return not is_seeded(operations) and any(op.type in _OUTSIDE_PYTHON for op in operations)


def _scope(definition: OpDef, name: str | None, values: Iterable[Any]) -> AbstractContextManager[str]:
    if executing_eagerly():
        raise RuntimeError("tf.data needs a session to keep its iterators, so it cannot be used under eager execution")
    return name_scope(name, definition.type, values)


def _count(value: Any) -> Tensor:
    return convert_to_tensor(value, dtypes.int64)


def _sparse(specs: Any) -> dict[str, Any]:
    positions = sparse_positions(specs)
    return {"sparse": positions} if positions else {}


def make_one_shot_iterator(dataset: Dataset) -> Iterator:
    """`dataset.make_one_shot_iterator()`."""
    return dataset.make_one_shot_iterator()


def make_initializable_iterator(dataset: Dataset, shared_name: str | None = None) -> Iterator:
    """`dataset.make_initializable_iterator()`."""
    return dataset.make_initializable_iterator()


def get_output_types(dataset_or_iterator: Dataset | Iterator) -> Any:
    """The dtypes of an element's components."""
    return dataset_or_iterator.output_types


def get_output_shapes(dataset_or_iterator: Dataset | Iterator) -> Any:
    """The static shapes of an element's components."""
    return dataset_or_iterator.output_shapes


def get_output_classes(dataset_or_iterator: Dataset | Iterator) -> Any:
    """`tf.Tensor` or `tf.SparseTensor` for each of an element's components."""
    return dataset_or_iterator.output_classes
