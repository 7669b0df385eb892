"""The graph functions that datasets apply to their elements, and the sessions that run them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...graph.dtypes import Array
from ...graph.graph import Graph, get_default_graph
from ...graph.nesting import flatten
from ...graph.operation import Operation
from ...graph.tensor import Tensor
from ...ops.basic.sources import CONST, placeholder
from ...ops.io.resources import Resources, resources_in
from ...ops.state.variables import VARIABLE
from ...plugins.registry import installed
from ...runtime.session import Session
from .streams import Element, State, arrays_of
from .structure import as_tensors, common_spec, components, flat_specs, flat_tensors, map_components, packed, specs_of


class Traced(NamedTuple):
    """A function's operations stay in the graph, but no edge leads to them."""

    arguments: tuple[Tensor, ...]  # placeholders for an element's components
    results: Any  # nested tensors
    captured: tuple[Tensor, ...]  # what it uses from outside


def trace(function: Callable[..., Any], specs: Any) -> Traced:
    graph = get_default_graph()
    first = len(graph.get_operations())
    with graph._scoped(dependencies=(), devices=(), leader=None, branch=None):
        placeholders = tuple(placeholder(spec.dtype, spec.shape, "argument") for spec in flat_specs(specs))
        arguments = packed(specs, placeholders)
        returned = function(*arguments) if type(arguments) is tuple else function(arguments)
        if returned is None:
            raise ValueError("a dataset's function must return something, but this one returned None")
        results = as_tensors(tuple(returned) if isinstance(returned, list) else returned)
    used = [tensor for op in graph.get_operations()[first:] for tensor in op.inputs] + flat_tensors(results)
    if variable := next((tensor.op for tensor in used if tensor.op.type == VARIABLE.type), None):
        raise ValueError(
            f"a dataset's function cannot use the variable '{variable.name}'; "
            "for its value when the iterator is initialised, call read_value() outside the function"
        )
    captured = dict.fromkeys(x for x in used if x.op._index < first and x.op.type != CONST.type)
    return Traced(placeholders, results, tuple(captured))


def trace_scan(function: Callable[[Any, Any], Any], state: Any, element: Any) -> Traced:
    """Trace a function of a state and an element, again until it keeps what is known of the state's shapes."""

    def step(carried: Any, item: Any) -> Any:
        if not isinstance(pair := function(carried, item), tuple | list) or len(pair) != 2:
            raise TypeError(f"the function must give the next state and an output, but gives {pair!r}")
        return tuple(pair)

    while True:
        traced = trace(step, (state, element))
        given = specs_of(traced.results[0])
        if [(type(x), x.dtype) for x in components(given)] != [(type(x), x.dtype) for x in components(state)]:
            raise TypeError(f"the next state must be like the first, {state}, but is {given}")
        relaxed = map_components(common_spec, state, given)
        if [x.shape for x in components(relaxed)] == [x.shape for x in components(state)]:
            return traced
        state = relaxed


def is_seeded(operations: Iterable[Operation]) -> bool:
    """Whether a second session would repeat the random numbers of the first."""
    return any(op._attrs.get("seed") or op._attrs.get("seed2") for op in operations)


def _state_of(session: Session) -> dict[Any, Any]:
    state: dict[Any, Any] = session._open_store().state.on(None).item()
    return state


def resources_of(session: Session) -> Resources:
    return resources_in(_state_of(session))


class HostSession(Session):
    """A session of a pipeline's own, with another's tables and queues. One element is too little work for a device."""

    def __init__(self, graph: Graph, resources: Resources) -> None:
        host = installed().host
        super().__init__(
            graph=graph, evaluator=host.evaluator.name if host else None, allow_soft_placement=True, precision="float32"
        )
        _state_of(self)["resources"] = resources


def run_function(op: Operation, captured: Sequence[Array], state: State, element: Element) -> list[Array]:
    """Apply the function that a dataset's operation holds, given the values of its last inputs."""
    if op not in state.sessions:  # the session counts the draws of the function's random ops
        state.sessions[op] = HostSession(op.graph, state.resources)
    results, fed = op.get_attr("results"), (*op.inputs[len(op.inputs) - len(captured) :], *op.get_attr("arguments"))
    values = state.sessions[op].run(results, dict(zip(fed, [*captured, *arrays_of(element)])))
    return [np.asarray(value, tensor.dtype.numpy) for value, tensor in zip(values, results)]


def operations_behind(fetches: Sequence[Tensor | Operation], given: Sequence[Tensor] = ()) -> set[Operation]:
    """All that computing `fetches` from `given` may run, inside branches, loops and datasets' functions too."""
    found: set[Operation] = set()
    known = set(given)
    pending = [x.op if isinstance(x, Tensor) else x for x in fetches if x not in known]
    while pending:
        if (op := pending.pop()) not in found:
            found.add(op)
            held = [x for x in flatten(list(op._attrs.values())) if isinstance(x, Tensor)]
            pending += [*(x.op for x in (*op.inputs, *held) if x not in known), *op.control_inputs]
    return found
