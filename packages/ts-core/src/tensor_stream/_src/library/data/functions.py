"""The graph functions that datasets apply to their elements, and the sessions that run them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...graph.dtypes import Array
from ...graph.graph import Graph, get_default_graph
from ...graph.nesting import flatten
from ...graph.operation import Operation
from ...graph.tensor import Tensor
from ...ops.basic.sources import CONST, placeholder
from ...ops.state.variables import VARIABLE
from ...plugins.registry import installed
from ...runtime.session import Session
from .streams import Element, State, arrays_of
from .structure import as_tensors, flat_specs, packed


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
    used = [tensor for op in graph.get_operations()[first:] for tensor in op.inputs] + flatten(results)
    if variable := next((tensor.op for tensor in used if tensor.op.type == VARIABLE.type), None):
        raise ValueError(
            f"a dataset's function cannot use the variable '{variable.name}'; "
            "for its value when the iterator is initialised, call read_value() outside the function"
        )
    captured = dict.fromkeys(x for x in used if x.op._index < first and x.op.type != CONST.type)
    return Traced(placeholders, results, tuple(captured))


def host_session(graph: Graph) -> Session:
    """A session of a pipeline's own. One element is too little work for a device."""
    host = installed().host
    return Session(graph=graph, evaluator=host.evaluator.name if host else None, allow_soft_placement=True)


def run_function(op: Operation, captured: Sequence[Array], state: State, element: Element) -> list[Array]:
    """Apply the function that a dataset's operation holds, given the values of its inputs after the first."""
    if op not in state:  # the session counts the draws of the function's random ops
        state[op] = host_session(op.graph)
    results, fed = op.get_attr("results"), (*op.inputs[1:], *op.get_attr("arguments"))
    values = state[op].run(results, dict(zip(fed, [*captured, *arrays_of(element)])))
    return [np.asarray(value, tensor.dtype.numpy) for value, tensor in zip(values, results)]
