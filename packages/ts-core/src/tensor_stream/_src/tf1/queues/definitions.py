"""The op types of queues."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array, DType
from ...graph.shapes import Dims, merge
from ...graph.tensor import Spec
from ...ir.file_form import Unshared
from ...library.data import stacking
from ...library.data.streams import element_of
from ...ops.io.host_ops import array_of, scalar_of
from ...ops.io.resources import no_outputs, resource, resource_op
from .buffers import Buffer

QUEUE = resource("Queue", Unshared.NAMESAKE)(Buffer)


@resource_op("QueueEnqueueV2", no_outputs, Unshared.NAMESAKE, may_block=True)
def ENQUEUE(queue: Buffer, *components: Array, waits: bool = True) -> list[Array]:
    queue.check([x.dtype for x in components], [x.shape for x in components])
    queue.put([components], waits)
    return []


@resource_op("QueueEnqueueManyV2", no_outputs, Unshared.NAMESAKE, may_block=True)
def ENQUEUE_MANY(queue: Buffer, *batches: Array, waits: bool = True) -> list[Array]:
    stacking.check_sliceable([x.shape for x in batches])
    queue.check([x.dtype for x in batches], [x.shape[1:] for x in batches])
    queue.put(([batch[row, ...] for batch in batches] for row in range(len(batches[0]))), waits)
    return []


def _element_specs(queue: Spec, types: Sequence[DType], shapes: Sequence[Dims | None]) -> list[Spec]:
    return list(map(Spec, types, shapes))


@resource_op("QueueDequeueV2", _element_specs, Unshared.NAMESAKE, may_block=True)
def DEQUEUE(queue: Buffer, **_: Any) -> Sequence[Array]:
    return queue.take(1)[0]


def _batch_specs(
    queue: Spec, count: Spec, types: Sequence[DType], shapes: Sequence[Dims | None], up_to: bool
) -> list[Spec]:
    merge(count.shape, ())
    return [Spec(dtype, None if shape is None else (None, *shape)) for dtype, shape in zip(types, shapes)]


@resource_op("QueueDequeueManyV2", _batch_specs, Unshared.NAMESAKE, may_block=True)
def DEQUEUE_MANY(queue: Buffer, count: Array, up_to: bool, **_: Any) -> list[Array]:
    shapes = [shape for shape in queue.shapes if shape is not None]
    if len(shapes) < len(queue.types):
        raise ValueError(f"the queue '{queue.name}' gives batches only if its components have specified shapes")
    if not (elements := queue.take(scalar_of(count, "n", least=0), up_to)):
        return [np.empty([0, *(size or 0 for size in shape)], x.numpy) for x, shape in zip(queue.types, shapes)]
    if not any(None in shape for shape in shapes):
        return [np.stack(column) for column in zip(*elements)]
    limits = [np.array([-1 if size is None else size for size in shape], int) for shape in shapes]
    fillers = [array_of([b"" if dtype is dtypes.string else 0], dtype, ()) for dtype in queue.types]
    return stacking.padded(list(map(element_of, elements)), limits, fillers)


@resource_op("QueueCloseV2", no_outputs, Unshared.NAMESAKE)
def CLOSE(queue: Buffer, cancel_pending_enqueues: bool) -> list[Array]:
    queue.close(cancel_pending_enqueues)
    return []


@resource_op("QueueIsClosedV2", lambda queue: Spec(dtypes.bool_, ()), Unshared.NAMESAKE)
def IS_CLOSED(queue: Buffer) -> list[Array]:
    return [np.array(queue.is_closed)]


@resource_op("QueueSizeV2", lambda queue: Spec(dtypes.int32, ()), Unshared.NAMESAKE)
def SIZE(queue: Buffer) -> list[Array]:
    return [np.array(queue.size(), np.int32)]
