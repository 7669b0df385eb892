"""A dynamic loss scale for a float16 session, whose program knows nothing of it.

Gradients start from the scale instead of 1, and are divided by it at the end. If one of them overflows, the run changes
no variable, and halves the scale. The device decides all that alone.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from ..graph import dtypes
from ..graph.differentiation import Differentiation
from ..graph.dtypes import Array
from ..graph.graph import Graph
from ..graph.operation import Operation
from ..graph.tensor import Tensor
from ..ir.nodes import Value
from ..ir.op_def import DEFINITIONS
from ..ops.basic.arithmetic import ABS, MAXIMUM
from ..ops.basic.logic import SELECT
from ..ops.basic.reductions import ALL
from ..ops.state.conditional_writes import assign_selected
from ..ops.state.variables import VARIABLE
from .inputs import Inputs
from .slots import Slot
from .subgraph import Subgraph

_PERIOD = 2000  # good steps in a row, after which the scale doubles
_LARGEST = 2.0**64

# Each session has values for these, although they are in no graph of the user's.
with Graph().as_default():
    SCALE = VARIABLE.build(dtype=dtypes.float32, shape=(), name="loss_scale")
    _GOOD_STEPS = VARIABLE.build(dtype=dtypes.int32, shape=(), name="loss_scale/good_steps")
    _IS_FINITE = VARIABLE.build(dtype=dtypes.bool_, shape=(), name="loss_scale/is_finite")  # so far in this run


def initial_state() -> dict[Operation, Array]:
    return {SCALE.op: np.array(2**15, np.float32), _GOOD_STEPS.op: np.array(0, np.int32), _IS_FINITE.op: np.array(True)}


class Scaling:
    """Which of a run's differentiations are scaled: those that update variables, and show nothing but their results."""

    def __init__(self, subgraph: Subgraph) -> None:
        operations = sorted((op for op in subgraph.used if isinstance(op, Operation)), key=lambda op: op._index)
        calls = {op._differentiation for op in operations if op._differentiation} - _exposed(subgraph, operations)
        self.scaled: set[Differentiation] = set()
        self.exchanged: set[Tensor] = set()  # gradients that have been through an effect, as an allreduce is
        sources: dict[Tensor, set[Differentiation]] = defaultdict(set)
        for op in operations:
            definition, found = DEFINITIONS[op.type], set().union(*(sources.get(x, ()) for x in op.inputs))
            if definition.variables:
                self.scaled |= found
            elif found and not definition.pure:
                self.exchanged.update(x for x in op.outputs if x.dtype is dtypes.float32)
            for x in op.outputs:
                call = op._differentiation
                sources[x] = found | {call} if call in calls and x in call.results and not call.is_scaled else found

    def adjusted(self, tensor: Tensor, value: Value, inputs: Inputs) -> Value:
        """A tensor's value under the scale."""
        call = tensor.op._differentiation
        if call in self.scaled and tensor in call.seeds:
            value = value * inputs.slot(SCALE).value
        is_result = call in self.scaled and tensor in call.results
        if is_result:
            value = value * (1 / inputs.slot(SCALE).value)
        if not (is_result or tensor in self.exchanged):
            return value
        is_finite = ABS(value) < np.inf
        inputs.slot(_IS_FINITE).value &= ALL(is_finite, axes=tuple(range(len(value.shape))), keep_dims=False)
        # Summaries and checks would refuse an infinity, but other processes must learn of it.
        return value if self.exchanged else SELECT(is_finite, value, value.like(0))

    def skip_if_overflowed(self, inputs: Inputs, ends_run: bool) -> None:
        """Take back the stage's writes unless the gradients so far are finite. At the end of a run, adapt the scale."""
        builder, is_finite = inputs.builder, inputs.slot(_IS_FINITE).value
        for variable, slot in inputs.slots.items():
            if slot.was_written and slot.was_read and variable is not _IS_FINITE.op:
                builder.begin(variable, slot.home)
                assign_selected(slot, is_finite, slot.latest, slot.stored)
        if ends_run:
            builder.begin(SCALE.op, None)
            _adapt(is_finite, inputs.slot(SCALE), inputs.slot(_GOOD_STEPS))
            inputs.slot(_IS_FINITE).value = is_finite.like(True)


def _adapt(is_finite: Value, scale: Slot, good_steps: Slot) -> None:
    count, old = good_steps.value + 1, scale.value
    if_finite = SELECT((count >= _PERIOD) & (old < _LARGEST), old * 2, old)
    scale.value = SELECT(is_finite, if_finite, MAXIMUM(old / 2, old.like(1)))
    good_steps.value = SELECT(is_finite & (count < _PERIOD), count, count.like(0))


def _exposed(subgraph: Subgraph, operations: Sequence[Operation]) -> set[Differentiation]:
    """Those whose scaled steps would be seen: fetched, fed, or used by others, as by a second derivative."""

    def inner(tensors: Iterable[Tensor]) -> Iterable[Differentiation]:
        calls = ((x, x.op._differentiation) for x in tensors if x.dtype.is_floating)
        return (call for x, call in calls if call and x not in call.results)

    found = {*inner(subgraph.fetches), *inner(subgraph.fed)}
    for op in operations:
        own = op._differentiation
        found.update(call for call in inner(op.inputs) if call is not own)
        if own and not own.results.isdisjoint(op.inputs):
            found.add(own)
    calls = {op._differentiation for op in operations if op._differentiation}
    return found | {call for call in calls if not all(_is_plain(x, call) for x in (*call.seeds, *call.results))}


def _is_plain(tensor: Tensor, call: Differentiation) -> bool:
    if not isinstance(tensor, Tensor) or tensor.dtype is not dtypes.float32 or tensor.op._differentiation is not call:
        return False
    return not (tensor.op._branch and tensor.op._branch.is_in_loop)


def scaling_of(subgraph: Subgraph) -> Scaling:
    root = subgraph.root
    root.scaling = root.scaling or Scaling(root)
    scaling: Scaling = root.scaling
    return scaling


def has_small_gradients(subgraph: Subgraph, op: Operation) -> bool:
    """Whether it is a step of gradients that no scale keeps in float16's range. A graph from a file has only names."""
    if (call := op._differentiation) is None:
        return bool(re.search(r"(^|/)gradients(_\d+)?/", op.name))
    return not call.is_scaled and call not in scaling_of(subgraph).scaled
