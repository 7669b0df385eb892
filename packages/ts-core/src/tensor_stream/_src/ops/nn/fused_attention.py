"""Attention as one op, which planning makes of its spelt-out form, so that an evaluator need not store the scores.

The operands are stacks of matrices. `score_steps` lead from `query @ key.T` to the softmax, and `weight_steps` from
there to the product with `value`. The last inputs are the steps' own operands, in order.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...graph import dtypes
from ...graph.tensor import Spec
from ...ir.file_form import Unshared
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef
from ..basic.arithmetic import EXP
from ..basic.casts import CAST
from ..basic.reductions import MAX, SUM
from ..basic.shapes import RESHAPE
from ..linalg.matmul import MAT_MUL


class Step(NamedTuple):
    """An elementwise op, whose `position`th input is the scores or the weights. The others broadcast to `shape`."""

    type: str  # "Mul", "RealDiv", "AddV2", "Sub" or "SelectV2"
    position: int
    shape: tuple[int, ...]

    @property
    def operands(self) -> int:
        return 2 if self.type == "SelectV2" else 1


def _per_query(query: Spec) -> Spec:
    return Spec(dtypes.float32, (*query.shape[:2], 1))  # type: ignore[index]


def _attention_shape(query: Any, key: Any, value: Any, *_: Spec, **__: Any) -> list[Spec]:
    return [Spec(query.dtype, (*query.shape[:2], value.shape[2])), _per_query(query), _per_query(query)]


# Besides the result, it gives each query's greatest score, and the reciprocal of its softmax's denominator.
ATTENTION = OpDef("Attention", _attention_shape, file_form=Unshared.PLAN_ONLY)

# After the three operands come the result's gradient, those two, and each query's sum of the result times its gradient.
ATTENTION_GRAD = OpDef(
    "AttentionGrad", lambda *inputs, **_: [Spec(x.dtype, x.shape) for x in inputs[:3]], file_form=Unshared.PLAN_ONLY
)

Bound = list[tuple[Step, list[Value]]]


def with_operands(steps: Sequence[Any], operands: Iterator[Value]) -> Bound:
    """Steps are held as plain tuples, so that a plan can find the sizes in them."""
    return [(step, [next(operands) for _ in range(step.operands)]) for step in map(Step._make, steps)]


def _wide(x: Value) -> Value:
    return CAST(x, DstT=dtypes.float32) if x.dtype.is_floating else x


def _through(x: Value, steps: Bound) -> Value:
    shape = x.shape
    for step, others in steps:
        inputs = list(map(_wide, others))
        inputs.insert(step.position, RESHAPE(x, shape=step.shape))
        (x,) = planner().emit(step.type, tuple(inputs), {})
    return RESHAPE(x, shape=shape)


def _back_through(grad: Value, steps: Bound) -> Value:
    linear = [(step, others) for step, others in reversed(steps) if step.type not in ("AddV2", "Sub")]
    return _through(grad, [(step, [first, *(grad.like(0) for _ in rest)]) for step, (first, *rest) in linear])


def _times(a: Value, b: Value, transpose_a: bool = False, transpose_b: bool = False) -> Value:
    return MAT_MUL(_wide(a), _wide(b), transpose_a=transpose_a, transpose_b=transpose_b)


@ATTENTION.decomposition
def _decompose(query: Value, key: Value, value: Value, *others: Value, score_steps: Any, weight_steps: Any) -> Any:
    operands = iter(others)
    scores = _through(_times(query, key, transpose_b=True), with_operands(score_steps, operands))
    greatest = MAX(scores, axes=2, keep_dims=True)
    share = 1 / SUM(EXP(scores - greatest), axes=2, keep_dims=True)
    weights = _through(EXP(scores - greatest) * share, with_operands(weight_steps, operands))
    return [CAST(_times(weights, value), DstT=query.dtype), greatest, share]


@ATTENTION_GRAD.decomposition
def _decompose_grad(*inputs: Value, score_steps: Any, weight_steps: Any) -> list[Value]:
    (query, key, value, grad, greatest, share, total), operands = inputs[:7], iter(inputs[7:])
    before, after = with_operands(score_steps, operands), with_operands(weight_steps, operands)
    softmax = EXP(_through(_times(query, key, transpose_b=True), before) - greatest) * share
    for_scores = _back_through((_back_through(_times(grad, value, transpose_b=True), after) - total) * softmax, before)
    grads = _times(for_scores, key), _times(for_scores, query, True), _times(_through(softmax, after), grad, True)
    return [CAST(each, DstT=query.dtype) for each in grads]
