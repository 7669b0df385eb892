"""The op types of datasets. Each gives a handle: a scalar that carries a stream while a run lasts."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...graph import dtypes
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
from . import streams
from .functions import runner
from .streams import Element, Stream, element_of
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


def check_sliceable(shapes: Sequence[Sequence[int | None] | None]) -> None:
    known = [tuple(shape) for shape in shapes if shape is not None]
    if not shapes or not all(known) or len({shape[0] for shape in known} - {None}) > 1:
        shown = ", ".join(map(describe, known))
        raise ValueError(f"tensors to slice need a first axis of one size, but their shapes are [{shown}]")


@_dataset("TensorSliceDataset")
def TENSOR_SLICES(op: Operation, *components: Array) -> Stream:
    check_sliceable([component.shape for component in components])
    return streams.rows(components)


@_dataset("TensorDataset")
def TENSORS(op: Operation, *components: Array) -> Stream:
    return lambda: iter([element_of(components)])


@_dataset("RangeDataset")
def RANGE(op: Operation, start: Array, stop: Array, step: Array) -> Stream:
    numbers = range(_scalar(start, "start"), _scalar(stop, "stop"), _scalar(step, "step"))
    dtype = op.get_attr("output_types")[0].numpy
    return lambda: (element_of([np.array(number).astype(dtype)]) for number in numbers)


@_dataset("GeneratorDataset")
def GENERATOR(op: Operation, *args: Array) -> Stream:
    generator, specs = op.get_attr("generator"), op.get_attr("specs")

    def generated() -> Iterator[Any]:
        yield from generator(*(arg[()] for arg in args))

    def start() -> Iterator[Element]:
        items = generated()

        def pull() -> Element:
            try:
                return element_of(flatten(map_components(_as_component, specs, next(items))))
            except StopIteration:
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
    function = runner(op, captured)
    return lambda: map(element_of, map(function, source.item()()))


@_dataset("FilterDataset")
def FILTER(op: Operation, source: Array, *captured: Array) -> Stream:
    predicate = runner(op, captured)
    return lambda: filter(lambda element: _scalar(predicate(element)[0], "a filter's result"), source.item()())


@_dataset("ShuffleDataset")
def SHUFFLE(op: Operation, source: Array, buffer_size: Array) -> Stream:
    seed = op.get_attr("seed") << 32 | op.get_attr("seed2")
    size = _scalar(buffer_size, "buffer_size", least=1)
    return streams.shuffled(source.item(), size, seed or None, op.get_attr("reshuffle_each_iteration"))


@_dataset("BatchDatasetV2")
def BATCH(op: Operation, source: Array, batch_size: Array, drop_remainder: Array) -> Stream:
    size = _scalar(batch_size, "batch_size", least=1)
    return streams.batched(source.item(), size, _scalar(drop_remainder, "drop_remainder"))


@_dataset("PaddedBatchDatasetV2")
def PADDED_BATCH(op: Operation, source: Array, batch_size: Array, *rest: Array) -> Stream:
    count, size = len(rest) // 2, _scalar(batch_size, "batch_size", least=1)
    pad = partial(streams.padded, shapes=rest[:count], fillers=rest[count:-1])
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
