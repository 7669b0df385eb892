"""Where a gradient comes from, which says whether the ranks still have to combine it."""

import re
from dataclasses import dataclass, field

import tensor_stream as tf
from tensor_stream.backend import OP_TYPES

from .collectives import SIZE
from .runs import COLLECTIVES

_GRADIENT_SCOPE = re.compile(r"_grad(_\d+)?/")


@dataclass
class Provenance:
    """A gradient's terms are what gives it its elements, as opposed to factors, such as the norm that clips it."""

    has_local_term: bool = False  # from this rank's own backpropagation
    has_combined_term: bool = False  # from a collective that came after backpropagation
    sources: list[tf.Tensor] = field(default_factory=list)  # all that it depends on which may differ between ranks


def parts_of(grad: tf.Tensor | tf.IndexedSlices) -> list[tf.Tensor]:
    return [grad.values, grad.indices] if isinstance(grad, tf.IndexedSlices) else [grad]


def provenance_of(grad: tf.Tensor | tf.IndexedSlices) -> Provenance:
    """The walk ends at backpropagation, so a collective in the forward pass, or its gradient, does not count."""
    found, seen = Provenance(), set()
    is_scalar = parts_of(grad)[0].shape.num_elements() == 1
    pending = [(part, True) for part in parts_of(grad)]
    while pending:
        tensor, is_term = pending.pop()
        is_term = is_term and tensor.dtype.is_floating and (is_scalar or tensor.shape.num_elements() != 1)
        if (tensor, is_term) in seen or tensor.op.type == SIZE.type:
            continue
        seen.add((tensor, is_term))
        if _is_from_backpropagation(tensor.op):
            found.has_local_term |= is_term
            found.sources.append(tensor)
        elif tensor.op.type in COLLECTIVES:
            found.has_combined_term |= is_term
        elif _is_function_of_inputs(tensor.op):
            pending += [(x, is_term) for x in tensor.op.inputs]
        else:
            found.sources.append(tensor)
    return found


def _is_from_backpropagation(op: tf.Operation) -> bool:
    """`tf.gradients` builds each operation's gradient in a scope that is named after it: "gradients/MatMul_grad/"."""
    for match in _GRADIENT_SCOPE.finditer(op.name):
        scopes = op.name[: match.start()].split("/")
        if any(_exists(op.graph, "/".join(scopes[start:])) for start in range(len(scopes))):
            return True
    return False


def _exists(graph: tf.Graph, name: str) -> bool:
    try:
        graph.get_operation_by_name(name)
    except KeyError:
        return False
    return True


def _is_function_of_inputs(op: tf.Operation) -> bool:
    """A read of a variable also depends on when it runs, and a conditional on all that its branches hold."""
    is_read = any(x.op.type == "VariableV2" for x in op.inputs)
    return bool(op.inputs) and OP_TYPES[op.type].pure and op.type != "If" and not is_read
