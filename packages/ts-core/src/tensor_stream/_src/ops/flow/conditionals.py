"""Conditionals. Planning waits for the predicate, and then plans only the branch that it chooses."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from typing import Any

from ...autodiff.backprop import backpropagate
from ...graph import dtypes
from ...graph.dtypes import Array
from ...graph.graph import Branch, Graph, get_default_graph
from ...graph.indexed_slices import IndexedSlices
from ...graph.nesting import map_nested
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.shapes import Dims
from ...graph.tensor import Spec, Tensor
from ...ir.op_def import OpDef
from ..array.concatenation import stack
from ..basic.arithmetic import add_n
from ..basic.assertions import ASSERT
from ..basic.casts import cast
from ..basic.control import IDENTITY, identity
from ..basic.filling import zeros_like
from ..basic.logic import select
from ..basic.reductions import reduce_min
from ..basic.shapes import reshape
from ..basic.sources import constant, convert_to_tensor
from .sparse_branches import parts_like, sparse_model

_LONGEST_CHAIN = 4

# Its inputs are the predicate and all that the branches take from outside. Its attributes hold each branch's results.
IF = OpDef("If", dtypes={dtypes.bool_})


def cond(
    pred: Any,
    true_fn: Any = None,
    false_fn: Any = None,
    strict: bool = False,
    name: str | None = None,
    fn1: Any = None,
    fn2: Any = None,
) -> Any:
    """The result of `true_fn()` if the scalar `pred` holds, and else of `false_fn()`. Only that branch runs.

    Both give the same nesting of tensors or operations; unless `strict`, a list of one is unwrapped. What a function
    uses from outside runs either way. A branch may also be a tensor, and then all that only it needs is left out too.
    """
    branches = fn1 if true_fn is None else true_fn, fn2 if false_fn is None else false_fn
    if any(branch is None for branch in branches):
        raise TypeError("cond needs both true_fn and false_fn")
    with name_scope(name, "cond", [pred]):
        graph, pred = get_default_graph(), convert_to_tensor(pred)
        if graph._eager:
            return _traced(graph, branches[0] if pred else branches[1], bool(pred), strict)
        return _conditional(graph, pred, branches, strict)


def _conditional(graph: Graph, pred: Tensor, branches: Sequence[Any], strict: bool) -> Any:
    scopes, nested = [Branch(pred, side, graph._scopes.branch) for side in (True, False)], []
    for branch, scope in zip(branches, scopes):
        with graph._scoped(branch=scope):
            nested.append(_traced(graph, branch, scope.side, strict))
        scope.is_open = False
    if _outline(nested[0]) != _outline(nested[1]):
        raise ValueError(f"the branches of a cond must give the same nesting, but give {nested[0]} and {nested[1]}")
    leaves = [_leaves(each) for each in nested]
    models = list(map(sparse_model, *leaves))
    results = []
    for branch, scope, own in zip(branches, scopes, leaves):
        with graph._scoped(branch=scope if callable(branch) else scope.outer):
            results.append(tuple(part for leaf, model in zip(own, models) for part in parts_like(leaf, model)))
    outside, inner = _captures(y for branch, ys in zip(branches, results) if callable(branch) for y in ys)
    given = [y for branch, ys in zip(branches, results) if not callable(branch) for y in ys]
    needed = [item for item in outside if isinstance(item, Tensor)]
    lazy = [item for item in _all_captures(inner + given) if isinstance(item, Tensor) and item not in outside]
    with graph.control_dependencies([*(item for item in outside if isinstance(item, Operation)), *_reads_in(given)]):
        op = IF.build_operation(pred, *needed, *lazy, then_results=results[0], else_results=results[1])
    op._needed_inputs = (pred, *needed)
    outputs = iter(op.outputs)
    joined = (next(outputs) if model is None else model._with(*islice(outputs, 3)) for model in models)
    return map_nested(lambda leaf: None if leaf is None else next(joined), nested[0], whole=IndexedSlices)


def _leaves(nested: Any) -> list[Any]:
    found: list[Any] = []
    map_nested(found.append, nested, whole=IndexedSlices)
    return [leaf for leaf in found if leaf is not None]


def _outline(nested: Any) -> Any:
    """The nesting alone. Lists and tuples are alike."""
    if isinstance(nested, dict):
        return {key: _outline(item) for key, item in nested.items()}
    return list(map(_outline, nested)) if isinstance(nested, list | tuple) else nested is None


def _traced(graph: Graph, branch: Any, side: bool, strict: bool) -> Any:
    """Build a branch. An operation among its results becomes a tensor that depends on it."""

    def as_tensor(leaf: Any) -> Any:
        if isinstance(leaf, Operation):
            with graph.control_dependencies([leaf]):
                return identity(constant(side))
        return leaf if leaf is None or isinstance(leaf, IndexedSlices) else convert_to_tensor(leaf)

    results = branch() if callable(branch) else branch
    if results is None:
        raise ValueError("a branch of a cond must return something; for nothing, return tf.no_op()")
    results = map_nested(as_tensor, results, whole=IndexedSlices)
    is_single = type(results) in (list, tuple) and len(results) == 1
    return results[0] if is_single and not strict else results


def _captures(results: Iterable[Tensor]) -> tuple[dict[Any, None], list[Tensor]]:
    """The tensors and control dependencies that come from outside, and the tensors that inner conditionals may need.

    The walk goes through every finished branch, since a gradient's branch uses the insides of the forward one.
    """
    outside: dict[Any, None] = {}
    lazy: list[Tensor] = []
    seen: set[Operation] = set()
    pending: list[Tensor | Operation] = list(results)
    while pending:
        item = pending.pop()
        op = item.op if isinstance(item, Tensor) else item
        if op._branch is None or op._branch.is_open:
            outside[item] = None
        elif op not in seen:
            seen.add(op)
            pending += [*op._needed_inputs, *op.control_inputs]
            lazy += op.inputs[len(op._needed_inputs) :]
    return outside, lazy


def _reads_in(tensors: list[Tensor]) -> list[Operation]:
    """The reads of variables behind some tensors. They cost nothing, and must keep their place among the writes."""
    seen: dict[Operation, bool] = {}
    pending = [tensor.op for tensor in tensors]
    while pending:
        if (op := pending.pop()) not in seen:
            seen[op] = op.type == IDENTITY.type and op.inputs[0].op.type == "VariableV2" and not op.control_inputs
            pending += (tensor.op for tensor in op.inputs)
    return [op for op, is_read in seen.items() if is_read]


def _all_captures(results: list[Tensor]) -> dict[Any, None]:
    found: dict[Any, None] = {}
    while results:
        outside, results = _captures(results)
        found |= outside
    return found


def _either(a: Dims | None, b: Dims | None) -> Dims | None:
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(m if m == n else None for m, n in zip(a, b))


@IF.shape_rule
def _if_shape(pred: Spec, *_: Spec, then_results: Sequence[Tensor], else_results: Sequence[Tensor]) -> list[Spec]:
    if pred.shape and any(size not in (1, None) for size in pred.shape):
        raise ValueError(f"the predicate must be a scalar, but is {pred}")
    pairs = [(a._spec, b._spec) for a, b in zip(then_results, else_results)]
    if any(a.dtype is not b.dtype for a, b in pairs):
        raise ValueError(f"the branches must give the same dtypes, but give the pairs {pairs}")
    return [Spec(a.dtype, _either(a.shape, b.shape)) for a, b in pairs]


@IF.choice
def _if_choice(op: Operation, pred: Array) -> Sequence[Tensor]:
    if pred.size != 1:
        raise ValueError(f"the predicate must be a scalar, but has shape {pred.shape}")
    results: Sequence[Tensor] = op.get_attr("then_results" if pred.item() else "else_results")
    return results


@IF.gradient
def _if_gradient(op: Operation, *grads: Tensor | None) -> list[Any]:
    """Another conditional on the same predicate. Its branches reuse the forward values, so nothing is drawn twice."""
    pred, *captured = op.inputs
    floats = [tensor for tensor in captured if tensor.dtype.is_floating]
    reached: set[Tensor] = set()

    def backward(side: str) -> list[Any]:
        ys, weights = zip(*((y, grad) for y, grad in zip(op.get_attr(side), grads) if grad is not None))
        found = backpropagate(ys, floats, weights, captured)
        reached.update(x for x, grad in zip(floats, found) if grad is not None)
        return [zeros_like(x) if grad is None else grad for x, grad in zip(floats, found)]

    with op.graph.control_dependencies([op]):  # so that the forward branch reads variables at its own place in the run
        either = cond(pred, lambda: backward("then_results"), lambda: backward("else_results"), strict=True)
    found = {x: grad for x, grad in zip(floats, either) if x in reached}
    return [None, *map(found.get, captured)]


def case(
    pred_fn_pairs: Any, default: Any = None, exclusive: bool = False, strict: bool = False, name: str | None = "case"
) -> Any:
    """The result of the first (predicate, branch) pair whose predicate holds, or else of `default`.

    A run fails if none holds and there is no default, or if several hold and `exclusive` is set.
    """
    pairs = list(pred_fn_pairs.items() if isinstance(pred_fn_pairs, dict) else pred_fn_pairs)
    if not pairs and default is None:
        raise ValueError("case needs at least one branch")
    with name_scope(name, "case", [pred for pred, _ in pairs]):
        holding = add_n([0, *(cast(pred, dtypes.int32) for pred, _ in pairs)])
        checks = [ASSERT.build_operation(holding <= 1, problem="several predicates hold")] if exclusive else []
        if default is None:
            checks.append(ASSERT.build_operation(holding > 0, problem="no predicate holds, and there is no default"))
            default = pairs.pop()[1]
        with get_default_graph().control_dependencies(checks):
            chain = _first_that_holds([pred for pred, _ in pairs], [*(branch for _, branch in pairs), default], strict)
            chosen = chain() if callable(chain) else chain
            return map_nested(lambda leaf: leaf if leaf is None or not checks else identity(leaf), chosen)


def _first_that_holds(predicates: Sequence[Any], branches: Sequence[Any], strict: bool) -> Any:
    """A branch that does so. Many are searched by halves, as each level of nesting costs time to build and to run."""
    if len(predicates) > _LONGEST_CHAIN:
        numbers = [select(reshape(predicate, []), at, len(predicates)) for at, predicate in enumerate(predicates)]
        first = reduce_min(stack(numbers))

    def among(low: int, high: int) -> Any:
        if low == high:
            return branches[low]
        if high - low <= _LONGEST_CHAIN:
            return partial(cond, predicates[low], branches[low], among(low + 1, high), strict)
        middle = (low + high) // 2
        return partial(cond, first <= middle, among(low, middle), among(middle + 1, high), strict)

    return among(0, len(predicates))
