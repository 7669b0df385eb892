"""What an exporter needs to read of a graph: attributes, static values, and the insides of conditionals and loops."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from ..graph.dtypes import Array
from ..graph.operation import Operation
from ..graph.tensor import Tensor, TensorLike
from ..ir.op_def import DEFINITIONS
from ..ops.flow.conditionals import IF
from ..ops.flow.loop_bodies import WHILE, body_of
from ..ops.state.variables import IS_INITIALIZED


def attributes(op: Operation) -> Mapping[str, Any]:
    """All that `op.get_attr` can give, by name."""
    return MappingProxyType(op._attrs)


def static_value(tensor: TensorLike) -> Array | None:
    """What is known of a tensor's value before it runs, or None.

    Unlike `tf.get_static_value` it also gives a partly known shape, as an array of objects with None for the rest.
    """
    value = tensor._tensor._static_value
    if value is None:
        return None
    is_partial = value.dtype == object and None in value.ravel().tolist()
    view = (value if is_partial else value.astype(tensor.dtype.numpy, copy=False)).view()
    view.flags.writeable = False
    return view


def written_by(op: Operation) -> Sequence[Tensor]:
    """The variables that an operation writes, each as the output of its VariableV2."""
    return () if op.type == IS_INITIALIZED.type else op.inputs[: DEFINITIONS[op.type].variables]


class Subgraph(NamedTuple):
    """The `operations` that compute `results` from `parameters`, in the order in which they take effect."""

    parameters: tuple[Tensor, ...]
    operations: tuple[Operation, ...]
    results: tuple[Tensor, ...]


def subgraph(results: Iterable[TensorLike], parameters: Iterable[TensorLike] = ()) -> Subgraph:
    """What `results` need, back to `parameters`. A conditional or a loop is one operation, without its insides."""
    return _subgraph([x._tensor for x in results], [x._tensor for x in parameters], ())


def _subgraph(
    results: Sequence[Tensor], parameters: Sequence[Tensor], outside: Iterable[Tensor | Operation]
) -> Subgraph:
    boundary = {*parameters, *outside}
    found: set[Operation] = set()
    pending: list[Tensor | Operation] = list(results)
    while pending:
        item = pending.pop()
        op = item.op if isinstance(item, Tensor) else item
        if item not in boundary and op not in found:
            found.add(op)
            pending += (*op.inputs, *op.control_inputs)
    return Subgraph(tuple(parameters), tuple(sorted(found, key=lambda op: op._index)), tuple(results))


class Conditional(NamedTuple):
    """A `tf.cond`. Its outputs are the results of one branch. Branches have no parameters, and use `captured`."""

    predicate: Tensor
    captured: tuple[Tensor, ...]
    then_branch: Subgraph
    else_branch: Subgraph


def conditional_of(op: Operation) -> Conditional | None:
    """The parts of an operation if it is a conditional, and otherwise None."""
    if op.type != IF.type:
        return None
    predicate, *captured = op.inputs
    outside: list[Tensor | Operation] = [*captured, *op.control_inputs]
    then_branch, else_branch = (_subgraph(op.get_attr(key), (), outside) for key in ("then_results", "else_results"))
    return Conditional(predicate, tuple(captured), then_branch, else_branch)


class Loop(NamedTuple):
    """A `tf.while_loop`, or what is built on one. `condition` and `body` take the loop variables, and use `captured`.

    The body's results are the next values, and then any pieces to collect. `outputs` are the last values, and then each
    piece of all the iterations, concatenated along its first axis.
    """

    initial: tuple[Tensor, ...]
    captured: tuple[Tensor, ...]
    condition: Subgraph
    body: Subgraph
    outputs: tuple[Tensor, ...]


def loop_of(op: Operation) -> Loop | None:
    """The parts of an operation if it is a loop, and otherwise None. A loop's gradient is not one."""
    if op.type != WHILE.type:
        return None
    body = body_of(op)
    initial, captured = op.inputs[: len(body.parameters)], op.inputs[len(body.parameters) :]
    outside: list[Tensor | Operation] = [*captured, *op.control_inputs]
    return Loop(
        initial,
        captured,
        condition=_subgraph(body.predicate, body.tested, outside),
        body=_subgraph(body.outputs, body.parameters, outside),
        outputs=tuple(op.outputs[: len(body.outputs)]),
    )
