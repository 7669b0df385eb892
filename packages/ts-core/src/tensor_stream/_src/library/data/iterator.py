"""Iterators. The graph holds only their names; each session keeps its own place in the data."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ...graph import dtypes, errors
from ...graph.dtypes import Array, DType
from ...graph.operation import Operation
from ...graph.shapes import Dims, compatible
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import Unshared
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef, no_gradient
from ...ops.basic.callbacks import box, on_host, outputs_from_host
from ...ops.basic.control import identity
from ...ops.basic.sources import PLACEHOLDER, convert_to_tensor
from ...ops.io.host_ops import blamed_on
from ...ops.io.resources import HANDLE, Resources, resources_in
from ...ops.state.variables import VARIABLE
from ...planning.subgraph import Subgraph
from .cursor import Cursor
from .definitions import may_take_long
from .functions import HostSession
from .streams import State, arrays_of, stream_of
from .structure import Described, declared_specs, flat_specs, map_components, packed

if TYPE_CHECKING:
    from .dataset import Dataset


class Iterator(Described):
    """A place in a dataset. Get one from a dataset, or from `from_structure` or `from_string_handle`."""

    _initializer: Operation | None = None

    @staticmethod
    def from_structure(
        output_types: Any, output_shapes: Any = None, shared_name: str | None = None, output_classes: Any = None
    ) -> Iterator:
        """An iterator that `make_initializer` can point at any dataset with such elements."""
        return Iterator(ITERATOR.build(), declared_specs(output_types, output_shapes, output_classes))

    @staticmethod
    def from_string_handle(
        string_handle: Any, output_types: Any, output_shapes: Any = None, output_classes: Any = None
    ) -> Iterator:
        """The iterator whose `string_handle` is the value of this tensor, which is usually a placeholder."""
        specs = declared_specs(output_types, output_shapes, output_classes)
        return Iterator(convert_to_tensor(string_handle, dtypes.string), specs)

    @property
    def initializer(self) -> Operation:
        """The operation that goes to the start of the dataset. Feed it the placeholders that the dataset uses."""
        if self._initializer is None:
            raise ValueError("only an iterator from make_initializable_iterator has an initializer")
        return self._initializer

    def make_initializer(self, dataset: Dataset, name: str | None = None) -> Operation:
        """An operation that points this iterator at the start of `dataset`."""

        def check(expected: Spec, given: Any) -> None:
            if not isinstance(given, Spec):
                raise ValueError(f"{dataset} is nested more deeply than {self}")
            is_alike = type(given) is type(expected) and given.dtype is expected.dtype
            if not is_alike or not compatible(given.shape, expected.shape):
                raise TypeError(f"{dataset} does not fit {self}")

        map_components(check, self._specs, dataset._specs)
        return MAKE_ITERATOR.build_operation(dataset._handle, self._handle, name=name or "make_initializer")

    def get_next(self, name: str | None = None) -> Any:
        """Tensors for the next element. Each run that needs any of them moves on, or raises OutOfRangeError."""
        op = GET_NEXT.build_operation(self._handle, name=name, **_declared(self._specs))
        return packed(self._specs, op.outputs)

    def string_handle(self, name: str | None = None) -> Tensor:
        """A tensor whose value stands for this iterator, in the session that computed it."""
        return identity(self._handle, name or "IteratorToStringHandle")


def _declared(specs: Any) -> dict[str, Any]:
    flat = flat_specs(specs)
    return {"output_types": tuple(spec.dtype for spec in flat), "output_shapes": tuple(spec.shape for spec in flat)}


def _key(handle: Array) -> tuple[str, bytes]:
    return "iterator", handle.item()


def _own_handle() -> Array:
    return box(planner().origin.name.encode())


ITERATOR = OpDef("IteratorV2", lambda: HANDLE, pure=False, file_form=Unshared.NAMESAKE)
ITERATOR.rewrite(lambda: planner().constant(_own_handle(), dtypes.string))

MAKE_ITERATOR = OpDef("MakeIterator", lambda dataset, iterator: [], pure=False, file_form=Unshared.NAMESAKE)


@MAKE_ITERATOR.rewrite
def _rewrite_make_iterator(dataset: Value, iterator: Value) -> Sequence[Value]:
    is_slow = may_take_long(planner().origin.inputs[0])

    def restart(state: Array, stream: Array, handle: Array) -> None:
        state.item()[_key(handle)] = Cursor(partial(stream_of(stream), State(resources_in(state.item()))), is_slow)

    return on_host(restart, [planner().session_state(), dataset, iterator])


def initializable(dataset: Dataset) -> Iterator:
    with dataset._handle.graph.as_default():
        iterator = Iterator(ITERATOR.build(), dataset._specs)
    iterator._initializer = iterator.make_initializer(dataset, MAKE_ITERATOR.type)
    return iterator


# The dataset is an attribute, because an input would be computed again in every run.
ONE_SHOT = OpDef("OneShotIterator", lambda dataset: HANDLE, pure=False, file_form=Unshared.NAMESAKE)


@ONE_SHOT.rewrite
def _rewrite_one_shot(dataset: Tensor) -> Sequence[Value]:
    handle, is_slow = _own_handle(), may_take_long(dataset)

    def started(state: Array) -> list[Array]:
        if _key(handle) not in state.item():
            cursor = Cursor(partial(_start, dataset, resources_in(state.item())), is_slow)
            state.item().setdefault(_key(handle), cursor)
        return [handle]

    return on_host(started, [planner().session_state()], [HANDLE])


def _start(dataset: Tensor, resources: Resources) -> Any:
    return HostSession(dataset.graph, resources).run(dataset).stream(State(resources))


def one_shot(dataset: Dataset) -> Iterator:
    for op in Subgraph([dataset._handle], [], []).operations:
        if op.type in (PLACEHOLDER.type, VARIABLE.type):
            raise ValueError(f"this dataset depends on {op.type} '{op.name}', so it needs make_initializable_iterator")
    with dataset._handle.graph.as_default():
        return Iterator(ONE_SHOT.build(dataset=dataset._handle), dataset._specs)


GET_NEXT = OpDef("IteratorGetNext", dtypes={dtypes.string}, pure=False, file_form=Unshared.NAMESAKE)
GET_NEXT.gradient(no_gradient)


@GET_NEXT.shape_rule
def _get_next_shape(iterator: Spec, output_types: Sequence[DType], output_shapes: Sequence[Dims | None]) -> list[Spec]:
    return list(map(Spec, output_types, output_shapes))


@GET_NEXT.rewrite
def _rewrite_get_next(iterator: Value, **_: Any) -> Sequence[Value]:
    op = planner().origin

    def advance(state: Array, handle: Array) -> list[Array]:
        if _key(handle) not in state.item():
            problem = f"the iterator {handle.item()!r} has no dataset in this session; run its initializer"
            raise errors.FailedPreconditionError._at(op, problem)
        with blamed_on(op):
            element = state.item()[_key(handle)].take()
        if element is None:
            raise errors.OutOfRangeError._at(op, "End of sequence")
        return arrays_of(element)

    return outputs_from_host(advance, [planner().session_state(), iterator], may_block=True)


SINGLE_ELEMENT = OpDef("DatasetToSingleElement", dtypes={dtypes.string}, pure=False, file_form=Unshared.NAMESAKE)
SINGLE_ELEMENT.shape_rule(lambda dataset, last, **declared: _get_next_shape(dataset, **declared))
SINGLE_ELEMENT.gradient(no_gradient)


def single_element(dataset: Dataset, last: bool, name: str | None = None) -> Any:
    """The tensors of the only element, or of the last one."""
    op = SINGLE_ELEMENT.build_operation(dataset._handle, last=last, name=name, **_declared(dataset._specs))
    return packed(dataset._specs, op.outputs)


@SINGLE_ELEMENT.rewrite
def _rewrite_single_element(dataset: Value, last: bool, **_: Any) -> Sequence[Value]:
    op = planner().origin

    def read(state: Array, handle: Array) -> list[Array]:
        with blamed_on(op):
            elements = stream_of(handle)(State(resources_in(state.item())))
            found = deque(elements, 1) if last else list(itertools.islice(elements, 2))
            if len(found) != 1:
                raise ValueError(f"the dataset has {'more than one element' if found else 'no elements'}")
        return arrays_of(found[0])

    return outputs_from_host(read, [planner().session_state(), dataset], may_block=True)
