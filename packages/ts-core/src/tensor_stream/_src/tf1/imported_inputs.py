"""TensorFlow's own nodes for queues, readers, datasets and iterators, in terms of ours.

A form is called as `form(call, *inputs, **attrs)`, where `call` builds one of the graph's functions.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ..formats.data_files import compression_of
from ..formats.graphdef.attributes import decode, encode
from ..formats.graphdef.functions import Call
from ..formats.graphdef.messages import NodeDef
from ..graph import dtypes, errors
from ..graph.graph import GraphKeys
from ..graph.operation import Operation
from ..graph.tensor import Spec, Tensor
from ..ir.op_def import OpDef
from ..library.data import definitions as datasets
from ..library.data import files, iterator
from ..library.data.dataset import Dataset, _count
from ..library.data.functions import trace
from ..ops.basic.control import IDENTITY
from ..ops.basic.sources import constant
from .queues import definitions as queues
from .queues import readers
from .queues.buffers import FIFO, PRIORITY, SHUFFLED
from .queues.runners import QueueRunner

Form = Callable[..., Operation | Tensor]

_OUT_OF_RANGE = 11  # of TensorFlow's error codes


def _same(definition: OpDef, *kept: str, inputs: int | None = None, **own: Any) -> Form:
    """Our op takes the same inputs, or the first few, and some of the attributes."""

    def form(call: Call, *given: Tensor, **attrs: Any) -> Operation:
        return definition.build_operation(*given[:inputs], **{key: attrs[key] for key in kept}, **own)

    return form


def _queue(
    order: str,
    call: Call,
    component_types: Sequence[Any] = (),
    shapes: Sequence[Any] = (),
    capacity: int = -1,
    shared_name: str = "",
    **attrs: Any,
) -> Tensor:
    types, shapes = tuple(component_types), tuple(shapes) or (None,) * len(component_types)
    if order == PRIORITY:
        types, shapes = (dtypes.int64, *types), ((), *shapes)
    random = {key: attrs[key] % 2**32 for key in ("min_after_dequeue", "seed", "seed2") if key in attrs}
    return queues.QUEUE.build(
        order=order, types=types, shapes=shapes, capacity=capacity, shared_name=shared_name, **random
    )


def _dequeue(
    definition: OpDef, own: dict[str, Any], call: Call, *inputs: Tensor, component_types: Sequence[Any], **_: Any
) -> Operation:
    shapes = inputs[0].op._attrs.get("shapes") or (None,) * len(component_types)
    op = definition.build_operation(*inputs, types=tuple(component_types), shapes=shapes, **own)
    if own.get("up_to") is False and (count := inputs[1]._static_value) is not None:
        for batch, shape in zip(op.outputs, shapes):
            batch.set_shape(None if shape is None else (int(count), *shape))
    return op


def _reader(format: str, *keys: str) -> Form:
    def form(call: Call, **attrs: Any) -> Tensor:
        options = (compression_of(attrs.get(key)) if key in _COMPRESSION else attrs.get(key, 0) for key in keys)
        return readers.READER.build(format=format, options=tuple(options))

    return form


_COMPRESSION = ("compression_type", "encoding")
_QUEUES: dict[str, Form] = {
    **dict.fromkeys(("FIFOQueue", "PaddingFIFOQueue"), partial(_queue, FIFO)),
    "RandomShuffleQueue": partial(_queue, SHUFFLED),
    "PriorityQueue": partial(_queue, PRIORITY),
    "QueueEnqueue": _same(queues.ENQUEUE),
    "QueueEnqueueMany": _same(queues.ENQUEUE_MANY),
    "QueueDequeue": partial(_dequeue, queues.DEQUEUE, {}),
    "QueueDequeueMany": partial(_dequeue, queues.DEQUEUE_MANY, {"up_to": False}),
    "QueueDequeueUpTo": partial(_dequeue, queues.DEQUEUE_MANY, {"up_to": True}),
    "QueueClose": lambda call, queue, cancel_pending_enqueues=False: queues.CLOSE.build_operation(
        queue, cancel_pending_enqueues=cancel_pending_enqueues
    ),
    "QueueIsClosed": _same(queues.IS_CLOSED),
    "QueueSize": _same(queues.SIZE),
    "IdentityReader": _reader("IdentityReader"),
    "WholeFileReader": _reader("WholeFileReader"),
    "TextLineReader": _reader("TextLineReader", "skip_header_lines"),
    "TFRecordReader": _reader("TFRecordReader", "compression_type"),
    "FixedLengthRecordReader": _reader(
        "FixedLengthRecordReader", "encoding", "record_bytes", "header_bytes", "footer_bytes", "hop_bytes"
    ),
    **dict.fromkeys(("ReaderRead", "ReaderReadUpTo"), _same(readers.READ)),
    "ReaderReset": _same(readers.RESET),
}


def _element_specs(dataset: Tensor) -> tuple[Spec, ...]:
    """As the dataset's node declares them. That of a file's records declares none."""
    if dataset.op._read_from is None:
        raise ValueError(f"it needs the dataset '{dataset.op.name}'")
    attrs = dataset.op._read_from[0].attr
    types = next((decode(attrs[key]) for key in ("output_types", "Toutput_types") if key in attrs), [dtypes.string])
    return tuple(map(Spec, types, decode(attrs["output_shapes"]) if "output_shapes" in attrs else [()]))


def _applying(definition: OpDef, key: str, trailing: int = 0, counts: Sequence[int] = (), kept: int = 0) -> Form:
    """The node takes a dataset, what its function captures, and `trailing` counts, of which ours takes `kept`."""

    def form(call: Call, source: Tensor, *rest: Tensor, **attrs: Any) -> Tensor:
        captured, given = rest[: len(rest) - trailing], rest[len(rest) - trailing :][:kept]
        traced = trace(lambda *arguments: tuple(call(attrs[key], [*arguments, *captured])), _element_specs(source))
        return Dataset(source, None)._call(definition, traced, definition.type, *map(_count, counts), *given)

    return form


def _of_files(definition: OpDef, compression: int, *sizes: int) -> Form:
    """The arguments are positions among the node's inputs."""

    def form(call: Call, *inputs: Tensor, **_: Any) -> Tensor:
        names = files._names(inputs[0])._handle
        names.op._read_from = NodeDef(op="Identity", attr={"T": encode(dtypes.string)}), inputs[:1]
        return definition.build(names, inputs[compression], _count(1), *(inputs[at] for at in sizes))

    return form


def _shuffle(
    call: Call, source: Tensor, size: Tensor, *seeds: Tensor, reshuffle_each_iteration: bool = True, **_: Any
) -> Tensor:
    seed, seed2 = (0 if x._static_value is None else int(x._static_value) % 2**32 for x in seeds[:2])
    return datasets.SHUFFLE.build(
        source, size, seed=seed, seed2=seed2, reshuffle_each_iteration=reshuffle_each_iteration
    )


def _cache(call: Call, source: Tensor, filename: Tensor, *_: Tensor, **__: Any) -> Tensor:
    if filename._static_value is None or filename._static_value.item():
        raise ValueError("a dataset can be cached in memory only")
    return datasets.CACHE.build(source)


def _one_shot(call: Call, dataset_factory: str, **_: Any) -> Tensor:
    return iterator.ONE_SHOT.build(dataset=call(dataset_factory, [])[0])


_UNCHANGED = ("ModelDataset", "OptimizeDataset", "OptimizeDatasetV2", "OptionsDataset", "FinalizeDataset")
_DATASETS: dict[str, Form] = {
    "TensorDataset": _same(datasets.TENSORS),
    "TensorSliceDataset": _same(datasets.TENSOR_SLICES),
    "RangeDataset": _same(datasets.RANGE, "output_types"),
    "TextLineDataset": _of_files(files.TEXT_LINES, 1),
    **dict.fromkeys(("TFRecordDataset", "TFRecordDatasetV2"), _of_files(files.TF_RECORDS, 1)),
    "FixedLengthRecordDatasetV2": _of_files(files.FIXED_LENGTH, 5, 2, 1, 3),
    "ZipDataset": _same(datasets.ZIP),
    "ConcatenateDataset": _same(datasets.CONCATENATE),
    "RepeatDataset": _same(datasets.REPEAT),
    "TakeDataset": _same(datasets.TAKE),
    "SkipDataset": _same(datasets.SKIP),
    "ShardDataset": _same(datasets.SHARD),
    "PrefetchDataset": _same(datasets.PREFETCH),
    "BatchDataset": lambda call, source, size, **_: datasets.BATCH.build(source, size, constant(False)),
    "BatchDatasetV2": _same(datasets.BATCH),
    "PaddedBatchDatasetV2": _same(datasets.PADDED_BATCH),
    **dict.fromkeys(("ShuffleDataset", "ShuffleDatasetV3"), _shuffle),
    **dict.fromkeys(("CacheDataset", "CacheDatasetV2"), _cache),
    "MapDataset": _applying(datasets.MAP, "f"),
    **dict.fromkeys(("ParallelMapDataset", "ParallelMapDatasetV2"), _applying(datasets.MAP, "f", 1)),
    "FilterDataset": _applying(datasets.FILTER, "predicate"),
    "FlatMapDataset": _applying(datasets.INTERLEAVE, "f", counts=(1, 1)),
    "InterleaveDataset": _applying(datasets.INTERLEAVE, "f", 2, kept=2),
    **dict.fromkeys(
        (f"ParallelInterleaveDatasetV{number}" for number in (2, 3)), _applying(datasets.INTERLEAVE, "f", 3, kept=2)
    ),
    **dict.fromkeys(_UNCHANGED, _same(IDENTITY, inputs=1)),
    **dict.fromkeys(("Iterator", "IteratorV2"), _same(iterator.ITERATOR)),
    "OneShotIterator": _one_shot,
    "MakeIterator": _same(iterator.MAKE_ITERATOR),
    "IteratorGetNext": _same(iterator.GET_NEXT, "output_types", "output_shapes"),
    **dict.fromkeys(
        ("IteratorToStringHandle", "IteratorFromStringHandle", "IteratorFromStringHandleV2"), _same(IDENTITY)
    ),
}

FORMS = _QUEUES | {f"{op_type}V2": form for op_type, form in _QUEUES.items()} | _DATASETS


def add_queue_runner(described: Any, find: Callable[[str], Any]) -> None:
    """Collect the QueueRunner of a meta graph's message, whose names `find` looks up."""
    queue, close, cancel = map(find, (described.queue_name, described.close_op_name, described.cancel_op_name))
    codes = described.queue_closed_exception_types
    endings = tuple(errors.OutOfRangeError if code == _OUT_OF_RANGE else errors.CancelledError for code in codes)
    runner = QueueRunner(queue, list(map(find, described.enqueue_op_name)), close, cancel, endings)
    queue.graph.add_to_collection(GraphKeys.QUEUE_RUNNERS, runner)
