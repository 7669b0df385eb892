"""Attention and its gradient. Masks, biases and dropout are computed where they are used, if they can be."""

from collections.abc import Iterator, Mapping
from typing import Any

from tensor_stream.backend import Kernel, Node, Value

from ..codegen.schedule import Schedule
from ..ir.attention import AttentionPass, Output, Step, Steps
from ..ir.matrices import Matrices, by_head
from ..ir.sizes import contiguous_strides, is_open, same
from ..ir.terms import Map, Term, walk
from ..ir.views import AxisRun, merged_runs
from .elementwise import SINGLE
from .term_builder import TermBuilder
from .transcendental import OWN_EXP

_WORTH_FUSING = 2**16  # scores of one head
_DEEPEST = 128
_MOST_INLINED = 24  # terms of one operand
_OPERATORS = {"Mul": "*", "RealDiv": "/", "AddV2": "+", "Sub": "-"}


def _inlined(term: Term) -> Term:
    """A copy of an elementwise expression, which no task of its own will store."""

    def is_step(each: Term) -> bool:
        return isinstance(each, Map) and same(each.size, term.size) and not same(each.size, 1)

    steps = list(filter(is_step, walk([term], lambda each: each.operands if is_step(each) else ())))
    copies: dict[Term, Term] = {}
    for step in steps if len(steps) <= _MOST_INLINED else ():
        assert isinstance(step, Map)
        operands = [copies.get(operand, operand) for operand in step.operands]
        copies[step] = twin = Map(step.dtype, step.formula, operands, step.support, step.size)
        twin.is_inline, twin.has_excess_precision = True, step.has_excess_precision
    return copies.get(term, term)


def _operand(lowering: TermBuilder, value: Value, shape: tuple[int, ...]) -> Matrices:
    term = _inlined(lowering[value])
    own = (1,) * len(shape) if term.size == 1 else (1,) * (len(shape) - len(value.shape)) + value.shape
    *batch, row = (0 if size == 1 else stride for size, stride in zip(own, contiguous_strides(own[:-1])))
    return Matrices(
        term, 0, merged_runs(shape[:-2], batch), AxisRun(shape[-2], row), AxisRun(shape[-1], int(own[-1] != 1))
    )


def _steps(lowering: TermBuilder, steps: Any, values: Iterator[Value]) -> tuple[list[Step], list[Step]]:
    """The steps, and those of their gradient."""
    forward, backward = [], list[Step]()
    for op_type, position, shape in steps:
        operands = [_operand(lowering, next(values), shape) for _ in range(1 + (op_type == "SelectV2"))]
        if op_type == "SelectV2":
            choice = f"convert_{{I}}({{1}}) {'!=' if position == 1 else '=='} ({{I}})0 ? {{0}} : "
            forward.append(Step(choice + "{2}", operands))
            backward.insert(0, Step(choice + "({T})0", operands[:1]))
        else:
            forward.append(Step(f"{{0}} {_OPERATORS[op_type]} {{1}}", operands))
            backward[:0] = forward[-1:] if op_type in ("Mul", "RealDiv") else []
    return forward, backward


def _all_steps(lowering: TermBuilder, node: Node, first: int) -> Steps:
    values = iter(node.inputs[first:])
    score, score_grad = _steps(lowering, node.attrs["score_steps"], values)
    weight, weight_grad = _steps(lowering, node.attrs["weight_steps"], values)
    exponential = Step("own_exp_{T}({0})", support=OWN_EXP) if lowering.schedule.has_own_functions else Step("exp({0})")
    return Steps(score, weight, score_grad, weight_grad, [exponential])


def _stacks(lowering: TermBuilder, node: Node, *names: str) -> Mapping[str, Matrices]:
    """Their rows must lie in one piece."""
    stacks = {}
    for name, value in zip(names, node.inputs):
        stack = Matrices.of(term := lowering.dense(value), value.shape)
        stacks[name] = stack if stack.columns.stride == 1 else Matrices.packed(term, value.shape)
    return stacks


def _output(source: AttentionPass, name: str, value: Value, like: Matrices) -> Term:
    """Heads that were split off an operand will be joined again, so they are stored as they were."""
    return by_head(Output(source, name, value.dtype, value.size, like.heads), like.heads, *value.shape[1:])


def _attention(lowering: TermBuilder, node: Node) -> list[Term]:
    stacks, (result, *statistics) = _stacks(lowering, node, "query", "key", "value"), node.outputs
    forward = AttentionPass("result", stacks, {}, _all_steps(lowering, node, 3), result.shape[0])
    others = (Output(forward, name, value.dtype, value.size) for name, value in zip(("greatest", "share"), statistics))
    return [_output(forward, "result", result, stacks["query"]), *others]


def _attention_grad(lowering: TermBuilder, node: Node) -> list[Term]:
    stacks, (for_query, for_key, for_value) = _stacks(lowering, node, "query", "key", "value", "grad"), node.outputs
    statistics = dict(zip(("greatest", "share", "total"), map(lowering.dense, node.inputs[4:7])))
    shared = (stacks, statistics, _all_steps(lowering, node, 7), for_query.shape[0])
    by_queries, by_keys = AttentionPass("queries", *shared), AttentionPass("keys", *shared)
    return [
        _output(by_queries, "result", for_query, stacks["query"]),
        _output(by_keys, "result", for_key, stacks["key"]),
        _output(by_keys, "second", for_value, stacks["value"]),
    ]


def suits(node: Node, schedule: Schedule) -> bool:
    """Few scores stay in the caches, where storing them costs less than computing them again."""
    (batches, queries, depth), (_, keys, value_depth) = node.inputs[0].shape, node.inputs[2].shape
    if (
        not all(not is_open(each) and 1 < each <= _DEEPEST for each in (depth, value_depth))
        or queries < 16
        or keys < 16
    ):
        return False
    fewest = schedule.scores_worth_fusing(node.dtype, depth + value_depth)
    return fewest is not None and queries * keys >= _WORTH_FUSING and batches * queries * keys >= fewest


KERNELS = [
    Kernel("opencl", "Attention", _attention, SINGLE),
    Kernel("opencl", "AttentionGrad", _attention_grad, SINGLE),
]
OP_TYPES = {kernel.op_type for kernel in KERNELS}
