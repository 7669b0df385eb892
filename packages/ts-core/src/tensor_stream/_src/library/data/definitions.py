"""The op types of datasets. Each gives a handle: a scalar that carries a stream while a run lasts."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import GeneratorType
from typing import Any

import numpy as np

from ...graph import dtypes, errors
from ...graph.arrays import as_array
from ...graph.dtypes import Array
from ...graph.nesting import flatten
from ...graph.operation import Operation
from ...graph.shapes import compatible, describe
from ...graph.tensor import Spec
from ...ir.file_form import Unshared
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef
from ...ops.basic.callbacks import as_op_error, box, on_host
from . import stacking, streams
from .functions import run_function
from .streams import Element, State, Stream, element_of
from .structure import map_components

HANDLE = Spec(dtypes.string, ())


def _dataset(op_type: str) -> Callable[[Callable[..., Stream]], OpDef]:
    """Define an op type by a function from the operation and its inputs' values to a stream."""

    def define(make: Callable[..., Stream]) -> OpDef:
        def rewrite(*inputs: Value, **_: Any) -> Sequence[Value]:
            op = planner().origin
            return on_host(lambda *arrays: [box(make(op, *arrays))], inputs, [HANDLE])

        definition = OpDef(op_type, lambda *inputs, **attrs: HANDLE, pure=False, file_form=Unshared.NAMESAKE)
        definition.rewrite(rewrite)
        return definition

    return define


def _scalar(array: Array, name: str, least: int | None = None) -> Any:
    if array.ndim:
        raise ValueError(f"{name} must be a scalar, but has the shape {describe(array.shape)}")
    if least is not None and array < least:
        raise ValueError(f"{name} must be at least {least}, but is {array}")
    return array.item()


def _sparse(op: Operation) -> Sequence[int]:
    """Where the sparse components start. An operation on dense ones alone lacks the attribute."""
    positions: Sequence[int] = op._attrs.get("sparse", ())
    return positions


@_dataset("TensorSliceDataset")
def TENSOR_SLICES(op: Operation, *components: Array) -> Stream:
    return stacking.slices(components, _sparse(op))


@_dataset("TensorDataset")
def TENSORS(op: Operation, *components: Array) -> Stream:
    return lambda _: iter([element_of(components)])


@_dataset("RangeDataset")
def RANGE(op: Operation, start: Array, stop: Array, step: Array) -> Stream:
    numbers = range(_scalar(start, "start"), _scalar(stop, "stop"), _scalar(step, "step"))
    dtype = op.get_attr("output_types")[0].numpy
    return lambda _: (element_of([np.array(number).astype(dtype)]) for number in numbers)


@_dataset("GeneratorDataset")
def GENERATOR(op: Operation, *args: Array) -> Stream:
    generator, specs = op.get_attr("generator"), op.get_attr("specs")

    def start(_: State) -> Iterator[Element]:
        items: Iterator[Any] | None = None
        is_cut_short = False

        def pull() -> Element:
            nonlocal items, is_cut_short
            if is_cut_short:
                is_cut_short = False
                raise errors.DataLossError._at(op, "a KeyboardInterrupt has ended the generator before its data did")
            try:
                items = iter(generator(*(arg[()] for arg in args))) if items is None else items
                return element_of(flatten(map_components(_as_component, specs, next(items))))
            except StopIteration:
                raise
            except KeyboardInterrupt:  # not Ctrl-C itself, but one that it raised, as from a worker process
                is_cut_short = isinstance(items, GeneratorType)
                raise
            except Exception as error:
                raise as_op_error(op, error) from error

        return iter(pull, None)

    return start


def _as_component(spec: Spec, value: Any) -> Array:
    array = as_array(value, spec.dtype)
    if not compatible(array.shape, spec.shape):
        raise ValueError(f"the generator gave the shape {describe(array.shape)} instead of {describe(spec.shape)}")
    return array


@_dataset("ZipDataset")
def ZIP(op: Operation, *sources: Array) -> Stream:
    return streams.zipped([source.item() for source in sources])


@_dataset("MapDataset")
def MAP(op: Operation, source: Array, *captured: Array) -> Stream:
    return streams.mapped(source.item(), partial(run_function, op, captured))


@_dataset("FilterDataset")
def FILTER(op: Operation, source: Array, *captured: Array) -> Stream:
    def keeps(state: State, element: Element) -> bool:
        return bool(_scalar(run_function(op, captured, state, element)[0], "a filter's result"))

    return streams.filtered(source.item(), keeps)


@_dataset("ShuffleDataset")
def SHUFFLE(op: Operation, source: Array, buffer_size: Array) -> Stream:
    seed = op.get_attr("seed") << 32 | op.get_attr("seed2")
    size = _scalar(buffer_size, "buffer_size", least=1)
    return streams.shuffled(source.item(), size, seed or None, op.get_attr("reshuffle_each_iteration"))


@_dataset("BatchDatasetV2")
def BATCH(op: Operation, source: Array, batch_size: Array, drop_remainder: Array) -> Stream:
    size = _scalar(batch_size, "batch_size", least=1)
    stack = partial(stacking.stacked, sparse=_sparse(op))
    return streams.batched(source.item(), size, _scalar(drop_remainder, "drop_remainder"), stack)


@_dataset("PaddedBatchDatasetV2")
def PADDED_BATCH(op: Operation, source: Array, batch_size: Array, *rest: Array) -> Stream:
    count, size = len(rest) // 2, _scalar(batch_size, "batch_size", least=1)
    shapes, fillers = rest[:count], rest[count:-1]
    for shape, filler in zip(shapes, fillers):
        _scalar(filler, "a padding value")
        if shape.ndim != 1 or (shape < -1).any():
            raise ValueError(f"a padded shape must be a vector of sizes or -1, but is {shape.tolist()}")
    pad = partial(stacking.padded, shapes=shapes, fillers=fillers)
    return streams.batched(source.item(), size, _scalar(rest[-1], "drop_remainder"), pad)


@_dataset("ConcatenateDataset")
def CONCATENATE(op: Operation, *sources: Array) -> Stream:
    return streams.concatenated([source.item() for source in sources])


@_dataset("RepeatDataset")
def REPEAT(op: Operation, source: Array, count: Array) -> Stream:
    return streams.repeated(source.item(), _scalar(count, "count"))


@_dataset("TakeDataset")
def TAKE(op: Operation, source: Array, count: Array) -> Stream:
    return streams.taken(source.item(), _scalar(count, "count"))


@_dataset("SkipDataset")
def SKIP(op: Operation, source: Array, count: Array) -> Stream:
    return streams.skipped(source.item(), _scalar(count, "count"))


@_dataset("CacheDataset")
def CACHE(op: Operation, source: Array) -> Stream:
    return streams.cached(source.item())
