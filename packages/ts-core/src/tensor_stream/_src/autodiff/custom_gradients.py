"""Gradient rules that a program gives for some of its operations."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ..graph.graph import GraphKeys, graph_of
from ..graph.indexed_slices import IndexedSlices
from ..graph.nesting import flatten, map_nested, pack_like
from ..graph.operation import Operation
from ..graph.tensor import Tensor
from ..ir.op_def import DEFINITIONS, GradientRule, Rule
from ..ops.basic.filling import zeros_like
from ..ops.basic.sources import convert_to_tensor
from ..ops.basic.stand_ins import IDENTITY_N

_REGISTERED: dict[str, GradientRule] = {}


def RegisterGradient(op_type: str) -> Callable[[Rule], Rule]:
    """A decorator that names `rule(op, *output_gradients)`, for `Graph.gradient_override_map`.

    Under the name of an op type that has no gradient, it becomes that type's.
    """
    if not isinstance(op_type, str):
        raise TypeError(f"a gradient's name must be a string, not {op_type!r}")

    def register(rule: Rule) -> Rule:
        if _named(op_type):
            raise KeyError(f"there is a gradient named '{op_type}' already")
        _REGISTERED[op_type] = rule
        return rule

    return register


def _named(name: str) -> GradientRule | None:
    definition = DEFINITIONS.get("AddV2" if name == "Add" else name)
    return _REGISTERED.get(name) or (definition._gradient if definition else None)


def refusing(reason: str) -> GradientRule:
    """A rule for an operation whose own gradient is lost, so that another is not silently used in its place."""

    def rule(op: Operation, *_: Any) -> NoReturn:
        raise LookupError(f"'{op.name}' cannot be differentiated: {reason}. Build it again with the original code")

    return rule


def is_overridden(op: Operation) -> bool:
    return op._own_gradient is not None or op.type in _REGISTERED


def overridden_gradients(op: Operation, grads: Sequence[Any]) -> list[Any]:
    """The gradients of an op's inputs, by the rule that a program gave it. The rule gets zeros for unused outputs."""
    given = op._own_gradient or op.type
    rule = _named(given) if isinstance(given, str) else given
    if rule is None:
        raise LookupError(f"no gradient is registered as '{given}', for '{op.name}'\n  built at {op._origin}")
    filled = (zeros_like(y) if grad is None and y.dtype.is_floating else grad for y, grad in zip(op.outputs, grads))
    found = rule(op, *(None if grad is None else convert_to_tensor(grad) for grad in filled))
    found = list(found) if isinstance(found, list | tuple) else [found]
    if given in _REGISTERED and len(found) != len(op.inputs):
        raise ValueError(f"'{given}' gave {len(found)} gradients, but '{op.name}' has {len(op.inputs)} inputs")
    return list(map(_as_gradient, found, op.inputs))


def _as_gradient(grad: Any, x: Tensor) -> Tensor | IndexedSlices | None:
    if grad is None or not x.dtype.is_floating:
        return None
    return grad if isinstance(grad, IndexedSlices) else convert_to_tensor(grad, x.dtype)


def custom_gradient(f: Callable[..., tuple[Any, Callable[..., Any]]]) -> Callable[..., Any]:
    """A decorator for a function of tensors that returns `(result, grad)`; the decorated one returns `result`.

    `grad(*result_gradients)` gives the arguments' gradients. If `f` reads trainable variables, `grad` also takes the
    keyword `variables`, and gives `(argument_gradients, variable_gradients)`.
    """

    @functools.wraps(f)
    def decorated(*args: Any) -> Any:
        graph = graph_of(flatten(args))
        with graph.as_default():
            args, built_before = map_nested(convert_to_tensor, args, IndexedSlices), len(graph._operations)
            result, grad = f(*args)
            xs, ys = flatten(args), [convert_to_tensor(y) for y in flatten(result)]
            used = {x for op in graph.get_operations()[built_before:] for x in op.inputs}
            variables = [each for each in graph.get_collection(GraphKeys.TRAINABLE_VARIABLES) if each._tensor in used]
            op = IDENTITY_N.build_operation(*ys, *xs, *map(convert_to_tensor, variables))
        signature = inspect.getfullargspec(grad)
        if variables and not (signature.varkw or "variables" in signature.args + signature.kwonlyargs):
            names = ", ".join(variable.op.name for variable in variables)
            raise TypeError(f"the function reads the variables {names}, so its gradient needs the keyword `variables`")

        def rule(op: Operation, *grads: Tensor) -> list[Any]:
            given = grads[: len(ys)]
            of_xs, of_variables = grad(*given, variables=variables) if variables else (grad(*given), [])
            return [
                *[None] * len(ys),
                *_one_each(of_xs, xs, "arguments"),
                *_one_each(of_variables, variables, "variables"),
            ]

        op._own_gradient = rule
        return pack_like(result, op.outputs)

    return decorated


def _one_each(nested: Any, sources: Sequence[Any], kind: str) -> list[Any]:
    grads: list[Any] = []
    map_nested(grads.append, nested, whole=IndexedSlices)
    if len(grads) != len(sources):
        raise ValueError(f"a custom gradient gave {len(grads)} gradients for {len(sources)} {kind}")
    return grads
