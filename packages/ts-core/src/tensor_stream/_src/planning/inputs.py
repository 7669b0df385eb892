"""The values that a stage starts from: feeds, variables, and what earlier stages have left."""

from collections.abc import Hashable

import numpy as np

from ..graph import dtypes
from ..graph.dtypes import DType
from ..graph.operation import Operation
from ..graph.tensor import Tensor
from ..ir.nodes import Node, Value
from ..ir.sizes import is_open
from ..ops.flow.conditionals import IF
from ..ops.flow.loop_bodies import LOOP_VARIABLE
from ..ops.state.variables import VARIABLE
from ..plugins.evaluator import Device
from .builder import Builder
from .data import Datum, Hint
from .folding import integers_of
from .placement import why_not
from .slots import Slot
from .subgraph import Subgraph

_VARYING = (IF.type, LOOP_VARIABLE.type)  # what one run or iteration says of their sizes need not hold in the next


class Inputs:
    """Each is observed when planning first needs it, so a plan does not depend on what it does not read."""

    def __init__(self, subgraph: Subgraph, builder: Builder) -> None:
        self._subgraph, self.builder, self._observer = subgraph, builder, builder.observer
        self.received: dict[Hashable, Value] = {}
        self.slots: dict[Operation, Slot] = {}
        self.homes: dict[Value, Device | None] = {}  # of those that other devices are to get as feeds
        self.causes: dict[Hashable, Operation] = {}

    def find(self, key: Hashable, like: Tensor) -> Value | None:
        if key in self.received:
            return self.received[key]
        if key not in self._observer.frame.data:
            self._observer.assume(lambda frame: key in frame.data)
            return None
        is_tensor = key is like
        is_varying = is_tensor and (like.op.type in _VARYING or like in self._subgraph.fed)
        return self.receive(key, like.dtype, like._spec.shape if is_tensor else None, is_varying)

    def receive(
        self, key: Hashable, dtype: DType, static: tuple[int | None, ...] | None = None, is_varying: bool = False
    ) -> Value:
        datum: Datum = self._observer.frame.data[key]
        hint = None if is_varying else datum.hint
        if datum.hint and datum.hint.cause:
            self.causes[key] = datum.hint.cause
            self.builder.choices.add(datum.hint.cause)
        value = self._variable_behind(key, datum) or self._as_formulas(key, dtype, datum, hint)
        if value is None:
            is_static = hint.is_static if hint else (False,) * len(datum.shape)
            if static is not None and len(static) == len(datum.shape):
                is_static = tuple(was or size is not None for was, size in zip(is_static, static))
            value = Value(dtype, self._observer.dimensions(lambda frame, _: frame.data[key].shape, is_static, least=2))
            if not is_open(value.size) and not value.size:
                value = self.builder.empty(value)
            self._observer.sources[value] = lambda frame: frame.data[key]
            if self._stays_on_host(key, datum):
                self.homes[value] = None
        self.received[key] = value
        return value

    def is_only_measured(self, key: Hashable) -> bool:
        datum = self._observer.frame.data.get(key)
        return datum is not None and not datum.copies

    def _stays_on_host(self, key: Hashable, datum: Datum) -> bool:
        """Whether to plan it as a feed. This is no guard, as a run can always move an array."""
        if key in self._subgraph.resident or isinstance(key, str):
            return False
        if list(datum.copies) != [None] or (
            isinstance(key, Tensor) and key.op.type in _VARYING and key not in self._subgraph.fed
        ):
            return False
        return self._subgraph.is_outermost or not datum.shape  # a loop would upload it again for each iteration

    def _variable_behind(self, key: Hashable, datum: Datum) -> Value | None:
        """An earlier read of a variable that is unchanged. The stage must know, if it is to write that in place."""
        variable = datum.variable
        if (
            variable is None
            or not self._subgraph.is_outermost
            or self._observer.frame.run.variable(variable) is not datum
        ):
            return None
        self._observer.assume(lambda frame: frame.run.variable(variable) is frame.data[key])
        return self.slot(variable.outputs[0]).read_stored()

    def _as_formulas(self, key: Hashable, dtype: DType, datum: Datum, hint: Hint | None) -> Value | None:
        """Shape arithmetic and counting go on where they stopped."""
        is_counter = key in self._subgraph.counters and not datum.shape
        is_static = (False,) if is_counter else hint and hint.has_static_elements
        if not is_static:
            return None
        shape = self._observer.assume(lambda frame: frame.data[key].shape)
        sizes = self._observer.dimensions(lambda frame, _: frame.data[key].on(None).ravel().tolist(), is_static)
        return self.builder.constant(np.array(sizes, object).reshape(shape), dtype)

    def note_cause(self, tensor: Tensor, value: Value) -> None:
        """Follow which tensors have sizes that data has decided. Those may be 0 or 1 at any time."""
        if not (self.causes or self.builder.is_steered):
            return
        if not tensor.shape.is_fully_defined() or integers_of(value) is not None:
            op = tensor.op
            causes = [op] if self.builder.is_steered else [self.causes[x] for x in op.inputs if x in self.causes]
            if causes:
                self.causes[tensor] = max(causes, key=lambda cause: cause._index)

    def hint(self, key: Hashable, value: Value) -> Hint:
        integers = integers_of(value)
        elements = None if integers is None else tuple(not is_open(each) for each in integers.flat)
        return Hint(tuple(not is_open(size) for size in value.shape), elements, self.causes.get(key))

    def slot(self, reference: Tensor) -> Slot:
        variable, placer = reference._op, self.builder.placer
        if variable not in self.slots:
            stored, has_value = Value(reference.dtype, variable.get_attr("shape")), Value(dtypes.bool_, ())
            node = Node(variable.type, (), variable._attrs, (stored,), variable)
            chosen = placer.choose(node, self.pin(variable))
            home = next((device for device in placer.candidates(chosen) if not why_not(device, node)), chosen)
            self.slots[variable] = Slot(stored, has_value, home, reference in self._subgraph.fed)
            self.homes |= {stored: home, has_value: None}
            self._observer.sources |= {
                stored: lambda frame: frame.run.variable(variable),
                has_value: lambda frame: Datum.of(np.array(bool(frame.run.variable(variable).copies))),
            }
        return self.slots[variable]

    def before_run(self, variable: Operation) -> Value | None:
        """A variable's value as the run found it, if it had one."""
        if not self._observer.assume(lambda frame: bool(frame.run.stored(variable).copies)):
            return None
        slot = self.slot(variable.outputs[0])
        if not self._observer.assume(lambda frame: variable in frame.run.written):
            return slot.read_stored()
        value = Value(slot.dtype, slot.shape)
        self.homes[value] = slot.home
        self._observer.sources[value] = lambda frame: frame.run.stored(variable)
        return value

    def pin(self, op: Operation) -> Device | None:
        """The device that `tf.device` names for an operation, or the unusual one of an operation that it follows."""
        placer, leader = self.builder.placer, op._leader
        if (pinned := placer.pinned(op)) or leader is None:
            return pinned
        if leader.type == VARIABLE.type:
            followed: Device | None = self.slot(leader.outputs[0]).home
        else:
            followed = self.builder.chosen.get(leader) or self.pin(leader)
        return None if followed is placer.preferred else followed
