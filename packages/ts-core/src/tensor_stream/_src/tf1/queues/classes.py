"""Queues, through which runs on different threads pass tensors."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from ...graph import dtypes as tensor_types
from ...graph.dtypes import as_dtype
from ...graph.operation import Operation
from ...graph.scopes import init_scope, name_scope
from ...graph.shapes import TensorShape, as_dims
from ...graph.tensor import Spec, Tensor
from ...library.data.structure import common_spec
from ...ops.array.concatenation import stack
from ...ops.array.gathering import gather
from ...ops.basic.sources import convert_to_tensor
from ...ops.random.distributions import seed_attributes
from . import definitions
from .buffers import FIFO, PRIORITY, SHUFFLED


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _shape_list(shapes: Any, count: int) -> list[TensorShape]:
    """A list of sizes is one shape."""
    if shapes is None:
        return [TensorShape(None)] * count
    is_one = isinstance(shapes, TensorShape) or all(size is None or isinstance(size, int) for size in shapes)
    return [TensorShape(shape) for shape in ([shapes] if is_one else shapes)]


class QueueBase:
    """What all queues have. An element has a component of each of `dtypes`: a list, or with `names` a dict.

    An operation waits while the queue is full or empty, and other threads use the session meanwhile.
    """

    def __init__(self, dtypes: Any, shapes: Any, names: Any, queue_ref: Tensor) -> None:
        self.dtypes = list(map(as_dtype, _as_list(dtypes)))
        self.shapes, self.names = _shape_list(shapes, len(self.dtypes)), None if names is None else _as_list(names)
        self.queue_ref, self.name = queue_ref, queue_ref.op.name
        for what, each in {"shapes": self.shapes, "names": self.names or self.dtypes}.items():
            if len(each) != len(self.dtypes):
                raise ValueError(f"a queue's {what} must be as many as its {len(self.dtypes)} dtypes, but are {each}")

    def _create(
        self, dtypes: Any, shapes: Any, names: Any, name: str, shared_name: str | None, pads: bool = False, **attrs: Any
    ) -> None:
        types = tuple(map(as_dtype, _as_list(dtypes)))
        given = _shape_list(shapes, len(types))
        if pads and any(shape.ndims is None for shape in given):
            raise ValueError(f"a queue that pads needs each component's rank, but the shapes are {shapes}")
        if not pads and shapes is not None and not all(shape.is_fully_defined() for shape in given):
            raise ValueError(f"a queue's shapes must be fully defined, unless it pads, but are {given}")
        attrs |= {"types": types, "shapes": tuple(map(as_dims, given)), "capacity": int(attrs["capacity"])}
        with init_scope():
            handle = definitions.QUEUE.build(name=name, shared_name=shared_name or "", **attrs)
        QueueBase.__init__(self, types, given, names, handle)

    @staticmethod
    def from_list(index: Any, queues: Sequence["QueueBase"]) -> "QueueBase":
        """Whichever of some queues the scalar `index` selects in each run."""
        if not queues or not all(isinstance(queue, QueueBase) for queue in queues):
            raise TypeError(f"expected a list of queues, not {queues!r}")
        if any((queue.dtypes, queue.names) != (queues[0].dtypes, queues[0].names) for queue in queues):
            raise TypeError("the queues must have the same dtypes and names")
        specs = zip(*(map(Spec, queue.dtypes, map(as_dims, queue.shapes)) for queue in queues))
        shapes = [TensorShape(reduce(common_spec, each).shape) for each in specs]
        selected = gather(stack([queue.queue_ref for queue in queues]), index)
        return QueueBase(queues[0].dtypes, shapes, queues[0].names, selected)

    def _components(self, vals: Any) -> list[Tensor]:
        if isinstance(vals, dict) != bool(self.names) or (self.names and sorted(vals) != sorted(self.names)):
            raise ValueError(f"this queue takes {f'a dict of {self.names}' if self.names else 'a list'}, not {vals!r}")
        values = [vals[name] for name in self.names] if self.names else _as_list(vals)
        if len(values) != len(self.dtypes):
            raise ValueError(f"this queue's elements have {len(self.dtypes)} components, not {len(values)}")
        return list(map(convert_to_tensor, values, self.dtypes))

    def _scope(self, name: str | None, verb: str) -> Any:
        return name_scope(name, f"{self.name.rpartition('/')[2]}_{verb}", [self.queue_ref])

    def enqueue(self, vals: Any, name: str | None = None) -> Operation:
        """Adds an element. On a closed queue it is a CancelledError."""
        with self._scope(name, "enqueue") as scope:
            components = self._components(vals)
            for component, shape in zip(components, self.shapes):
                component.shape.assert_is_compatible_with(shape)
            return definitions.ENQUEUE.build_operation(self.queue_ref, *components, name=scope)

    def enqueue_many(self, vals: Any, name: str | None = None) -> Operation:
        """Adds each slice of some batches along their first axis."""
        with self._scope(name, "EnqueueMany") as scope:
            batches, count = self._components(vals), TensorShape([None])
            for batch, shape in zip(batches, self.shapes):
                count = count.merge_with(batch.shape.with_rank_at_least(1)[:1])
                batch.shape[1:].assert_is_compatible_with(shape)
            return definitions.ENQUEUE_MANY.build_operation(self.queue_ref, *batches, name=scope)

    def dequeue(self, name: str | None = None) -> Any:
        """Takes an element. On a queue that is closed and empty it is an OutOfRangeError."""
        with self._scope(name, "Dequeue") as scope:
            return self._element(definitions.DEQUEUE.build_operation(self.queue_ref, name=scope, **self._attrs()))

    def dequeue_many(self, n: Any, name: str | None = None) -> Any:
        """Takes `n` elements, as a batch. On a closed queue with fewer it is an OutOfRangeError."""
        return self._dequeue_batch(n, False, name)

    def dequeue_up_to(self, n: Any, name: str | None = None) -> Any:
        """Like `dequeue_many`, but from a closed queue it takes what is left."""
        return self._dequeue_batch(n, True, name)

    def _dequeue_batch(self, n: Any, up_to: bool, name: str | None) -> Any:
        with self._scope(name, "DequeueUpTo" if up_to else "DequeueMany") as scope:
            count = convert_to_tensor(n, tensor_types.int32, "n")
            op = definitions.DEQUEUE_MANY.build_operation(
                self.queue_ref, count, up_to=up_to, name=scope, **self._attrs()
            )
        if not up_to and count._static_value is not None and count._static_value >= 0:
            for batch, shape in zip(op.outputs, self.shapes):
                batch.set_shape(TensorShape([int(count._static_value)]).concatenate(shape))
        return self._element(op)

    def _attrs(self) -> dict[str, Any]:
        return {"types": tuple(self.dtypes), "shapes": tuple(map(as_dims, self.shapes))}

    def _element(self, op: Operation) -> Any:
        if self.names:
            return dict(zip(self.names, op.outputs))
        return op.outputs[0] if len(op.outputs) == 1 else list(op.outputs)

    def close(self, cancel_pending_enqueues: bool = False, name: str | None = None) -> Operation:
        """Refuses further elements. Enqueues that are already waiting go on, unless they are to be cancelled."""
        with self._scope(name, "Close") as scope:
            cancels = bool(cancel_pending_enqueues)
            return definitions.CLOSE.build_operation(self.queue_ref, cancel_pending_enqueues=cancels, name=scope)

    def is_closed(self, name: str | None = None) -> Tensor:
        """Whether it has been closed."""
        with self._scope(name, "Is_Closed") as scope:
            return definitions.IS_CLOSED.build(self.queue_ref, name=scope)

    def size(self, name: str | None = None) -> Tensor:
        """How many elements it holds."""
        with self._scope(name, "Size") as scope:
            return definitions.SIZE.build(self.queue_ref, name=scope)


class FIFOQueue(QueueBase):
    """Gives its elements in the order in which they came. A `capacity` of -1 is unbounded."""

    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,
        name: str = "fifo_queue",
    ) -> None:
        self._create(dtypes, shapes, names, name or "fifo_queue", shared_name, order=FIFO, capacity=capacity)


class PaddingFIFOQueue(QueueBase):
    """A FIFOQueue whose `shapes` may have sizes of None. A batch is padded there with zeros or empty strings."""

    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any,
        names: Any = None,
        shared_name: str | None = None,
        name: str = "padding_fifo_queue",
    ) -> None:
        self._create(dtypes, shapes, names, name, shared_name, pads=True, order=FIFO, capacity=capacity)


class RandomShuffleQueue(QueueBase):
    """Gives its elements in a random order. Until it is closed, it keeps `min_after_dequeue` to choose among."""

    def __init__(
        self,
        capacity: int,
        min_after_dequeue: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        seed: int | None = None,
        shared_name: str | None = None,
        name: str = "random_shuffle_queue",
    ) -> None:
        if min_after_dequeue < 0 or 0 <= capacity <= min_after_dequeue:
            raise ValueError(
                f"min_after_dequeue must be from 0 to below the capacity of {capacity}, not {min_after_dequeue}"
            )
        attrs: dict[str, Any] = {"order": SHUFFLED, "capacity": capacity, "min_after_dequeue": int(min_after_dequeue)}
        self._create(dtypes, shapes, names, name, shared_name, **attrs | seed_attributes(seed))


class PriorityQueue(QueueBase):
    """Gives first the element whose priority is least. That is an int64 scalar, before the components of `types`."""

    def __init__(
        self,
        capacity: int,
        types: Any,
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,
        name: str = "priority_queue",
    ) -> None:
        shapes = None if shapes is None else [TensorShape([]), *_shape_list(shapes, 0)]
        types = [tensor_types.int64, *_as_list(types)]
        self._create(types, shapes, names, name, shared_name, order=PRIORITY, capacity=capacity)
