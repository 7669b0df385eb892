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
from ...ops.basic.sources import convert_to_tensor
from ...ops.random.distributions import seed_attributes
from ...runtime.eager import executing_eagerly
from . import definitions
from .batching import batch_specs, padding
from .functions import Traced, trace
from .iterator import Described, Iterator, initializable, one_shot
from .stacking import check_sliceable
from .structure import as_tensors, common_spec, components, declared_specs, map_components, sparse_positions, specs_of


class Dataset(Described):
    """A sequence of elements. Start from a static method such as `from_tensor_slices`; the others give new datasets.

    Counts and sizes may be int64 tensors. Options that only tune speed, such as `num_parallel_calls`, change nothing.
    """

    @staticmethod
    def from_tensor_slices(tensors: Any, name: str | None = None) -> Dataset:
        """The slices of some tensors along their first axis."""
        with _scope(definitions.TENSOR_SLICES, name, flatten(tensors)) as scope:
            nested = as_tensors(tensors)
            check_sliceable([spec.shape for spec in components(specs_of(nested))])
            specs = map_components(lambda x: type(x)(x.dtype, x.shape and x.shape[1:]), specs_of(nested))
            return Dataset(definitions.TENSOR_SLICES.build(*flatten(nested), name=scope, **_sparse(specs)), specs)

    @staticmethod
    def from_tensors(tensors: Any, name: str | None = None) -> Dataset:
        """One element: these tensors."""
        with _scope(definitions.TENSORS, name, flatten(tensors)) as scope:
            nested = as_tensors(tensors)
            return Dataset(definitions.TENSORS.build(*flatten(nested), name=scope), specs_of(nested))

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

    def map(
        self,
        map_func: Callable[..., Any],
        num_parallel_calls: Any = None,
        deterministic: bool | None = None,
        *,
        name: str | None = None,
    ) -> Dataset:
        """The result of `map_func` for each element. It is called once, with tensors; a tuple is unpacked."""
        handle, traced = self._apply_function(definitions.MAP, map_func, name)
        return Dataset(handle, specs_of(traced.results))

    def filter(self, predicate: Callable[..., Any], name: str | None = None) -> Dataset:
        """The elements for which `predicate`, a function such as `map` takes, gives true."""
        handle, (_, result, _) = self._apply_function(definitions.FILTER, predicate, name)
        if not isinstance(result, Tensor) or result.dtype is not dtypes.bool_ or not compatible(result._spec.shape, ()):
            raise ValueError(f"a predicate must give a scalar bool, but this one gives {specs_of(result)}")
        return Dataset(handle, self._specs)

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
        """The same dataset: an element is always made by the run that needs it."""
        return self

    def apply(self, transformation_func: Callable[[Dataset], Dataset]) -> Dataset:
        """`transformation_func(self)`, for chaining."""
        return transformation_func(self)

    def make_one_shot_iterator(self) -> Iterator:
        """An iterator that starts by itself, once in each session. The dataset may use no placeholder or variable."""
        return one_shot(self)

    def make_initializable_iterator(self) -> Iterator:
        """An iterator that goes to the start whenever its `initializer` runs."""
        return initializable(self)

    def _counted(self, definition: OpDef, count: Any, name: str | None, **attrs: Any) -> Dataset:
        with _scope(definition, name, [self._handle]) as scope:
            return Dataset(definition.build(self._handle, _count(count), name=scope, **attrs), self._specs)

    def _apply_function(
        self, definition: OpDef, function: Callable[..., Any], name: str | None
    ) -> tuple[Tensor, Traced]:
        with _scope(definition, name, [self._handle]) as scope:
            traced = trace(function, self._specs)
            attrs = {"arguments": traced.arguments, "results": tuple(flatten(traced.results))}
            return definition.build(self._handle, *traced.captured, name=scope, **attrs), traced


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


def make_initializable_iterator(dataset: Dataset) -> Iterator:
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
