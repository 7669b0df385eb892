"""Iterators. The graph holds only their names; each session keeps its own place in the data."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ...graph import dtypes, errors
from ...graph.dtypes import Array, DType
from ...graph.nesting import map_nested
from ...graph.operation import Operation
from ...graph.shapes import Dims, TensorShape, compatible
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import Unshared
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef, no_gradient
from ...ops.basic.callbacks import PY_FUNC, box, on_host, outputs_from_host
from ...ops.basic.control import identity
from ...ops.basic.sources import PLACEHOLDER, convert_to_tensor
from ...ops.linalg.sparse import SparseTensor
from ...ops.state.variables import VARIABLE
from ...planning.subgraph import Subgraph
from .cursor import Cursor
from .definitions import FILTER, GENERATOR, HANDLE, MAP, SKIP
from .functions import host_session
from .streams import arrays_of
from .structure import SparseSpec, declared_specs, flat_specs, map_components, packed

if TYPE_CHECKING:
    from .dataset import Dataset


class Described:
    """What datasets and iterators know of their elements while the graph is being built."""

    def __init__(self, handle: Tensor, specs: Any) -> None:
        self._handle, self._specs = handle, specs

    @property
    def output_types(self) -> Any:
        """The dtype of each component, nested as an element is."""
        return map_nested(lambda spec: spec.dtype, self._specs)

    @property
    def output_shapes(self) -> Any:
        """The static shape of each component, nested as an element is."""
        return map_nested(lambda spec: TensorShape(spec.shape), self._specs)

    @property
    def output_classes(self) -> Any:
        """`tf.Tensor` or `tf.SparseTensor` for each component, nested as an element is."""
        return map_nested(lambda spec: SparseTensor if isinstance(spec, SparseSpec) else Tensor, self._specs)

    def __repr__(self) -> str:
        return f"<tf.data.{type(self).__name__} of {self._specs}>"


class Iterator(Described):
    """A place in a dataset. Get one from a dataset, or from `from_structure` or `from_string_handle`."""

    _initializer: Operation | None = None

    @staticmethod
    def from_structure(output_types: Any, output_shapes: Any = None, *, output_classes: Any = None) -> Iterator:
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
        specs = flat_specs(self._specs)
        types, shapes = tuple(spec.dtype for spec in specs), tuple(spec.shape for spec in specs)
        op = GET_NEXT.build_operation(self._handle, output_types=types, output_shapes=shapes, name=name)
        return packed(self._specs, op.outputs)

    def string_handle(self, name: str | None = None) -> Tensor:
        """A tensor whose value stands for this iterator, in the session that computed it."""
        return identity(self._handle, name or "IteratorToStringHandle")


def _key(handle: Array) -> tuple[str, bytes]:
    return "iterator", handle.item()


def _may_take_long(dataset: Tensor) -> bool:
    """Whether an element needs a function of the program's, or any number of other elements."""
    slow = {definition.type for definition in (GENERATOR, MAP, FILTER, SKIP, PY_FUNC)}
    return any(op.type in slow for op in Subgraph([dataset], [], []).operations)


def _own_handle() -> Array:
    return box(planner().origin.name.encode())


ITERATOR = OpDef("IteratorV2", lambda: HANDLE, pure=False, file_form=Unshared.NAMESAKE)
ITERATOR.rewrite(lambda: planner().constant(_own_handle(), dtypes.string))

MAKE_ITERATOR = OpDef("MakeIterator", lambda dataset, iterator: [], pure=False, file_form=Unshared.NAMESAKE)


@MAKE_ITERATOR.rewrite
def _rewrite_make_iterator(dataset: Value, iterator: Value) -> Sequence[Value]:
    may_take_long = _may_take_long(planner().origin.inputs[0])

    def restart(state: Array, stream: Array, handle: Array) -> None:
        state.item()[_key(handle)] = Cursor(partial(stream.item(), {}), may_take_long)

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
    handle, may_take_long = _own_handle(), _may_take_long(dataset)

    def started(state: Array) -> list[Array]:
        if _key(handle) not in state.item():
            cursor = Cursor(lambda: host_session(dataset.graph).run(dataset)({}), may_take_long)
            state.item().setdefault(_key(handle), cursor)
        return [handle]

    return on_host(started, [planner().session_state()], [HANDLE])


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
        if (element := state.item()[_key(handle)].take()) is None:
            raise errors.OutOfRangeError._at(op, "End of sequence")
        return arrays_of(element)

    return outputs_from_host(advance, [planner().session_state(), iterator], may_block=True)
