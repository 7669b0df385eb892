"""A dynamic loss scale for a float16 session, whose program knows nothing of it.

Gradients start from the scale instead of 1, and are divided by it at the end. If one of them overflows, the run changes
no variable, and halves the scale. The device decides all that alone.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..graph import dtypes
from ..graph.differentiation import Differentiation
from ..graph.dtypes import Array
from ..graph.graph import Graph
from ..graph.operation import Operation
from ..graph.tensor import Tensor
from ..ir.nodes import Value
from ..ir.op_def import DEFINITIONS
from ..ops.basic.arithmetic import ABS
from ..ops.basic.assertions import CHECK_NUMERICS
from ..ops.basic.logic import SELECT
from ..ops.basic.reductions import ALL
from ..ops.flow.loop_bodies import LOOPS, branch_results
from ..ops.state.conditional_writes import assign_selected
from ..ops.state.variables import VARIABLE
from .inputs import Inputs
from .slots import Slot
from .subgraph import Subgraph

_PERIOD = 2000  # good steps in a row, after which the scale doubles
_LARGEST = 2.0**64
_SMALLEST = 2.0**-16  # gradients that are not finite even then are applied, as they would be in float32

# Each session has values for these, although they are in no graph of the user's.
with Graph().as_default():
    SCALE = VARIABLE.build(dtype=dtypes.float32, shape=(), name="loss_scale")
    _GOOD_STEPS = VARIABLE.build(dtype=dtypes.int32, shape=(), name="loss_scale/good_steps")
    _IS_FINITE = VARIABLE.build(dtype=dtypes.bool_, shape=(), name="loss_scale/is_finite")  # so far in this run


def initial_state() -> dict[Operation, Array]:
    return {SCALE.op: np.array(2**15, np.float32), _GOOD_STEPS.op: np.array(0, np.int32), _IS_FINITE.op: np.array(True)}


class Scaling:
    """The loss scale's part in one stage."""

    def __init__(self, subgraph: Subgraph, inputs: Inputs) -> None:
        self._subgraph, self._inputs, self._scaled = subgraph, inputs, scaled_in(subgraph)
        self._results: dict[Differentiation, list[_Result]] = defaultdict(list)

    def adjusted(self, tensor: Tensor, value: Value) -> Value:
        """A tensor's value under the scale."""
        if (call := tensor.op._differentiation) is None or call not in self._scaled:
            return value
        if tensor in call.seeds:
            value = value * self._inputs.slot(SCALE).value
        if tensor not in call.results:
            return value
        scale = self._inputs.slot(SCALE).value
        value = value * (1 / scale)
        is_finite = ALL(ABS(value) < np.inf, axes=tuple(range(len(value.shape))), keep_dims=False)
        so_far = self._inputs.slot(_IS_FINITE)
        so_far.value &= is_finite | (scale <= _SMALLEST)
        safe = SELECT(so_far.value, value, value.like(0))  # summaries and checks would refuse an infinity
        self._results[call].append(_Result(value, so_far.value, safe))
        return safe

    def end_run(self) -> None:
        """Take back the writes of all the run's stages unless its gradients were finite, and adapt the scale."""
        inputs, builder = self._inputs, self._inputs.builder
        self._hold_back_results()
        is_finite = inputs.slot(_IS_FINITE).value
        earlier = builder.observer.assume(lambda frame: frozenset(frame.run.written))
        for variable in sorted(self._subgraph.written, key=lambda op: op._index):
            if variable in earlier or (variable in inputs.slots and inputs.slots[variable].was_written):
                slot = inputs.slot(variable.outputs[0])
                old = slot.stored if slot.was_read and variable not in earlier else inputs.before_run(variable)
                if old is not None:
                    builder.begin(variable, slot.home)
                    assign_selected(slot, is_finite, slot.value, old)
        builder.begin(SCALE.op, None)
        _adapt(is_finite, inputs.slot(SCALE), inputs.slot(_GOOD_STEPS))
        inputs.slot(_IS_FINITE).value = is_finite.like(True)

    def _hold_back_results(self) -> None:
        """Let each gradient wait for the others. An update that came sooner would need a copy of its variables."""
        builder = self._inputs.builder
        for *earlier, last in self._results.values():
            for value, _, safe in earlier:
                if (node := safe.node) and value.size:
                    builder.begin(node.origin, builder.nodes[node].device)
                    builder.redirect(node, SELECT(last.are_finite, value, value.like(0)))
        builder.sort()


class _Result(NamedTuple):
    """A gradient without the scale, and the same with zeros if it or an earlier one has overflowed."""

    value: Value
    are_finite: Value
    safe: Value


def scaled_in(subgraph: Subgraph) -> set[Differentiation]:
    """Those of the run's differentiations that update their own variables, and show nothing but their results."""
    root = subgraph.root
    if root.scaled is None:
        root.scaled = _scaled(root)
    return root.scaled


def _scaled(subgraph: Subgraph) -> set[Differentiation]:
    operations = sorted((op for op in subgraph.used if isinstance(op, Operation)), key=lambda op: op._index)
    calls = {op._differentiation for op in operations if op._differentiation} - _exposed(subgraph, operations)
    scaled: set[Differentiation] = set()
    sources: dict[Tensor, set[Differentiation]] = defaultdict(set)
    for op in operations:
        floats = (x for x in (*op.inputs, *branch_results(op)) if x.dtype.is_floating)
        found: set[Differentiation] = set().union(*(sources.get(x, ()) for x in floats))
        for variable in op.inputs[: DEFINITIONS[op.type].variables]:
            scaled.update(call for call in found if variable in call.xs)
            sources[variable] = sources[variable] | found
        if found and _is_exchange(op):
            return set()  # as other processes would not skip the step with us
        for x in op.outputs:
            call = op._differentiation
            sources[x] = found | {call} if call in calls and x in call.results and not call.is_scaled else found
    return scaled


def _is_exchange(op: Operation) -> bool:
    """Whether it may give numbers that come from outside the run, as an allreduce does."""
    definition = DEFINITIONS[op.type]
    is_effect = not (definition.pure or definition.variables or op.type in LOOPS)
    return is_effect and any(x.dtype.is_floating for x in op.outputs)


def _adapt(is_finite: Value, scale: Slot, good_steps: Slot) -> None:
    count, old = good_steps.value + 1, scale.value
    if_finite = SELECT((count >= _PERIOD) & (old < _LARGEST), old * 2, old)
    scale.value = SELECT(is_finite, if_finite, old / 2)
    good_steps.value = SELECT(is_finite & (count < _PERIOD), count, count.like(0))


def _exposed(subgraph: Subgraph, operations: Sequence[Operation]) -> set[Differentiation]:
    """Those whose scaled steps would be seen: fetched, fed, checked, or used by others, as by a second derivative."""

    def inner(tensors: Iterable[Tensor]) -> Iterable[Differentiation]:
        calls = ((x, x.op._differentiation) for x in tensors if x.dtype.is_floating)
        return (call for x, call in calls if call and x not in call.results)

    found = {*inner(subgraph.fetches), *inner(subgraph.fed)}
    for op in operations:
        own = op._differentiation
        found.update(call for call in inner(op.inputs) if call is not own)
        if own and (op.type == CHECK_NUMERICS.type or not own.is_linear or not own.results.isdisjoint(op.inputs)):
            found.add(own)
    calls = {op._differentiation for op in operations if op._differentiation}
    return found | {call for call in calls if not all(_is_plain(x, call) for x in (*call.seeds, *call.results))}


def _is_plain(tensor: Tensor, call: Differentiation) -> bool:
    if not isinstance(tensor, Tensor) or tensor.dtype is not dtypes.float32 or tensor.op._differentiation is not call:
        return False
    return not (tensor.op._branch and tensor.op._branch.is_in_loop)


def has_small_gradients(subgraph: Subgraph, op: Operation) -> bool:
    """Whether it is a step of gradients that no scale keeps in float16's range. A graph from a file has only names."""
    if (call := op._differentiation) is None:
        return bool(re.search(r"(^|/)gradients(_\d+)?/", op.name))
    return not call.is_scaled and call not in scaled_in(subgraph)
