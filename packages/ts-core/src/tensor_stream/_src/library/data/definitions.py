"""The op types of datasets. Each gives a handle: a scalar that carries a stream while a run lasts."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import GeneratorType
from typing import Any

import numpy as np

from ...graph import errors
from ...graph.arrays import as_array
from ...graph.dtypes import Array
from ...graph.nesting import flatten
from ...graph.operation import Operation
from ...graph.shapes import compatible, describe
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import Unshared
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef
from ...ops.basic.callbacks import PY_FUNC, as_op_error, on_host
from ...ops.io.host_ops import scalar_of
from ...ops.io.resources import HANDLE
from . import nested, prefetching, stacking, streams
from .functions import operations_behind, run_function
from .streams import Element, State, Stream, arrays_of, element_of, handle_of, stream_of
from .structure import map_components

AUTOTUNE = -1
_TUNED_BUFFER = 4


def dataset_op(op_type: str) -> Callable[[Callable[..., Stream]], OpDef]:
    """Define an op type by a function from the operation and its inputs' values to a stream."""

    def define(make: Callable[..., Stream]) -> OpDef:
        def rewrite(*inputs: Value, **_: Any) -> Sequence[Value]:
            op = planner().origin
            return on_host(lambda *arrays: [handle_of(make(op, *arrays))], inputs, [HANDLE])

        definition = OpDef(op_type, lambda *inputs, **attrs: HANDLE, pure=False, file_form=Unshared.NAMESAKE)
        definition.rewrite(rewrite)
        return definition

    return define


def _sparse(op: Operation) -> Sequence[int]:
    """Where the sparse components start. An operation on dense ones alone lacks the attribute."""
    positions: Sequence[int] = op._attrs.get("sparse", ())
    return positions


@dataset_op("TensorSliceDataset")
def TENSOR_SLICES(op: Operation, *components: Array) -> Stream:
    return stacking.slices(components, _sparse(op))


@dataset_op("TensorDataset")
def TENSORS(op: Operation, *components: Array) -> Stream:
    return lambda _: iter([element_of(components)])


@dataset_op("RangeDataset")
def RANGE(op: Operation, start: Array, stop: Array, step: Array) -> Stream:
    numbers = range(scalar_of(start, "start"), scalar_of(stop, "stop"), scalar_of(step, "step"))
    dtype = op.get_attr("output_types")[0].numpy
    return lambda _: (element_of([np.array(number).astype(dtype)]) for number in numbers)


@dataset_op("GeneratorDataset")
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


@dataset_op("ZipDataset")
def ZIP(op: Operation, *sources: Array) -> Stream:
    return streams.zipped([stream_of(source) for source in sources])


@dataset_op("MapDataset")
def MAP(op: Operation, source: Array, *captured: Array) -> Stream:
    return streams.mapped(stream_of(source), partial(run_function, op, captured))


@dataset_op("ParallelMapDataset")
def PARALLEL_MAP(op: Operation, source: Array, num_parallel_calls: Array, *captured: Array) -> Stream:
    threads, function = tuned(num_parallel_calls, "num_parallel_calls"), partial(run_function, op, captured)
    if threads == 1:
        return streams.mapped(stream_of(source), function)
    return prefetching.mapped_in_parallel(stream_of(source), function, threads)


def tuned(count: Array, name: str) -> int:
    return (os.cpu_count() or 1) if scalar_of(count, name) == AUTOTUNE else int(scalar_of(count, name, least=1))


@dataset_op("PrefetchDataset")
def PREFETCH(op: Operation, source: Array, buffer_size: Array) -> Stream:
    if not (count := scalar_of(buffer_size, "buffer_size", least=AUTOTUNE)):
        return stream_of(source)
    return prefetching.prefetched(stream_of(source), _TUNED_BUFFER if count == AUTOTUNE else count)


def _holds(op: Operation, captured: Sequence[Array], state: State, element: Element) -> bool:
    return bool(scalar_of(run_function(op, captured, state, element)[0], "a predicate's result"))


@dataset_op("FilterDataset")
def FILTER(op: Operation, source: Array, *captured: Array) -> Stream:
    return streams.filtered(stream_of(source), partial(_holds, op, captured))


@dataset_op("TakeWhileDataset")
def TAKE_WHILE(op: Operation, source: Array, *captured: Array) -> Stream:
    return streams.taken_while(stream_of(source), partial(_holds, op, captured))


@dataset_op("ScanDataset")
def SCAN(op: Operation, source: Array, *rest: Array) -> Stream:
    count = op.get_attr("carried")
    return streams.scanned(stream_of(source), rest[:count], partial(run_function, op, rest[count:]))


@dataset_op("InterleaveDataset")
def INTERLEAVE(op: Operation, source: Array, cycle_length: Array, block_length: Array, *captured: Array) -> Stream:
    def opens(state: State, element: Element) -> Iterator[Element]:
        return stream_of(run_function(op, captured, state, element)[0])(state.inner((op, "inner")))

    cycle, block = tuned(cycle_length, "cycle_length"), scalar_of(block_length, "block_length", least=1)
    return nested.interleaved(stream_of(source), opens, cycle, block)


@dataset_op("DirectedInterleaveDataset")
def CHOOSE(op: Operation, choices: Array, *sources: Array) -> Stream:
    return nested.chosen(stream_of(choices), list(map(stream_of, sources)), op.get_attr("stop_on_empty_dataset"))


@dataset_op("UnbatchDataset")
def UNBATCH(op: Operation, source: Array) -> Stream:
    return nested.flat_mapped(stream_of(source), lambda state, x: stacking.slices(arrays_of(x), _sparse(op))(state))


@dataset_op("WindowDataset")
def WINDOW(op: Operation, source: Array, size: Array, shift: Array, stride: Array, drop_remainder: Array) -> Stream:
    size_, shift_, stride_ = (scalar_of(*x, least=1) for x in zip((size, shift, stride), ("size", "shift", "stride")))
    parts = list(stacking.component_slices(op.get_attr("count"), _sparse(op)))
    return nested.windowed(stream_of(source), size_, shift_, stride_, bool(drop_remainder), parts)


@dataset_op("GroupByKeyDataset")
def GROUP(op: Operation, source: Array) -> Stream:
    return nested.grouped(stream_of(source))


@dataset_op("ShardDataset")
def SHARD(op: Operation, source: Array, num_shards: Array, index: Array) -> Stream:
    count, own = scalar_of(num_shards, "num_shards", least=1), scalar_of(index, "index", least=0)
    if own >= count:
        raise ValueError(f"there is no shard {own} among {count}")
    return streams.sharded(stream_of(source), count, own)


@dataset_op("UniqueDataset")
def UNIQUE(op: Operation, source: Array) -> Stream:
    return streams.distinct(stream_of(source))


@dataset_op("IgnoreErrorsDataset")
def IGNORE_ERRORS(op: Operation, source: Array) -> Stream:
    return streams.without_errors(stream_of(source))


@dataset_op("FileNamesDataset")
def FILE_NAMES(op: Operation, names: Array, patterns: Array) -> Stream:
    if not names.size:
        raise ValueError(f"no file matches {[os.fsdecode(each) for each in patterns.flat]}")
    return streams.rows([names])


@dataset_op("ShuffleDataset")
def SHUFFLE(op: Operation, source: Array, buffer_size: Array) -> Stream:
    seed = op.get_attr("seed") << 32 | op.get_attr("seed2")
    size = scalar_of(buffer_size, "buffer_size", least=1)
    return streams.shuffled(stream_of(source), size, seed or None, op.get_attr("reshuffle_each_iteration"))


@dataset_op("BatchDatasetV2")
def BATCH(op: Operation, source: Array, batch_size: Array, drop_remainder: Array) -> Stream:
    size = scalar_of(batch_size, "batch_size", least=1)
    stack = partial(stacking.stacked, sparse=_sparse(op))
    return streams.batched(stream_of(source), size, scalar_of(drop_remainder, "drop_remainder"), stack)


@dataset_op("PaddedBatchDatasetV2")
def PADDED_BATCH(op: Operation, source: Array, batch_size: Array, *rest: Array) -> Stream:
    count, size = len(rest) // 2, scalar_of(batch_size, "batch_size", least=1)
    shapes, fillers = rest[:count], rest[count:-1]
    for shape, filler in zip(shapes, fillers):
        scalar_of(filler, "a padding value")
        if shape.ndim != 1 or (shape < -1).any():
            raise ValueError(f"a padded shape must be a vector of sizes or -1, but is {shape.tolist()}")
    pad = partial(stacking.padded, shapes=shapes, fillers=fillers)
    return streams.batched(stream_of(source), size, scalar_of(rest[-1], "drop_remainder"), pad)


@dataset_op("ConcatenateDataset")
def CONCATENATE(op: Operation, *sources: Array) -> Stream:
    return streams.concatenated([stream_of(source) for source in sources])


@dataset_op("RepeatDataset")
def REPEAT(op: Operation, source: Array, count: Array) -> Stream:
    return streams.repeated(stream_of(source), scalar_of(count, "count"))


@dataset_op("TakeDataset")
def TAKE(op: Operation, source: Array, count: Array) -> Stream:
    return streams.taken(stream_of(source), scalar_of(count, "count"))


@dataset_op("SkipDataset")
def SKIP(op: Operation, source: Array, count: Array) -> Stream:
    return streams.skipped(stream_of(source), scalar_of(count, "count"))


@dataset_op("CacheDataset")
def CACHE(op: Operation, source: Array) -> Stream:
    return streams.cached(stream_of(source))


# Their elements are made in a moment, from arrays or from a few other elements.
_QUICK = {
    definition.type
    for definition in (
        TENSOR_SLICES,
        TENSORS,
        RANGE,
        ZIP,
        SHUFFLE,
        BATCH,
        PADDED_BATCH,
        CONCATENATE,
        REPEAT,
        TAKE,
        CACHE,
    )
} | {SHARD.type, UNBATCH.type}


def may_take_long(dataset: Tensor) -> bool:
    """Whether an element needs a file, a function of the program's, or any number of other elements."""
    types = {op.type for op in operations_behind([dataset])} - _QUICK
    return PY_FUNC.type in types or any(each.removesuffix("V2").endswith("Dataset") for each in types)
