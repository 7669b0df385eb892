"""Finds attention that a program has spelt out, with its gradient, and plans it as one op for a device that takes that.

It follows the scores through every use, so it fuses only if nothing else needs them.
"""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..graph import dtypes
from ..ir.nodes import Node, Value
from ..ops.basic.casts import CAST
from ..ops.basic.reductions import SUM
from ..ops.basic.shapes import RESHAPE
from ..ops.nn.fused_attention import ATTENTION, ATTENTION_GRAD
from ..plugins.evaluator import Device
from .builder import Builder
from .patterns import Matrices, NoMatch, Use, Uses, expect, factors_of, is_zero, source_of, swaps_matrices
from .placement import why_not
from .precision import half_type_for, widened
from .segments import needed_nodes
from .subgraph import Subgraph

_POSITIONS = {"Mul": (0, 1), "AddV2": (0, 1), "RealDiv": (0,), "Sub": (0,), "SelectV2": (1, 2)}  # of the scores
_MOST_STEPS = 8


class _Product(NamedTuple):
    """A node that gives `x @ other`, where x is like the scores or their transpose. Its result may be transposed."""

    node: Node
    takes_transpose: bool
    other: Matrices
    is_transposed: bool


class _Search:
    """From the product that gives the scores. Its methods raise NoMatch."""

    def __init__(self, uses: Uses, first: Node) -> None:
        self._uses, self.first = uses, first
        scores, self.query, self.key = self._result_of(first)
        self.shape = self.query.shape[0], self.key.shape[0]
        self.score_steps, scores = self._steps_from(scores)
        softmax = self._softmax(scores)
        multiplying = [use for use in uses.of(softmax) if use.node.type == "Mul"]
        in_gradient = multiplying[-2:] if len(uses.of(softmax)) > 2 else []
        expect(len(in_gradient) != 1)
        self.weight_steps, weights = self._steps_from(softmax, in_gradient)
        expect(all(_is_linear(use) for use in self.weight_steps))
        self.result, self.for_value = self._products_of(weights, in_gradient)
        if self.result is None:
            raise NoMatch
        self.value = self.result.other
        self.for_query: _Product | None = None
        self.for_key: _Product | None = None
        self.grad = self.for_value.other if self.for_value else None
        if in_gradient:
            self._follow_gradient(*in_gradient)

    def _result_of(self, product: Node) -> tuple[Value, Matrices, Matrices]:
        """The value of `a @ b.T`, with a and b. The program may have computed its transpose first."""
        (left, right), uses = factors_of(product), self._uses.of(product.outputs[0])
        if len(uses) == 1 and swaps_matrices(uses[0].node):
            expect(uses[0].node.inputs[0].shape[-2:] == product.outputs[0].shape[-2:])
            return uses[0].output, right.transposed, left
        return product.outputs[0], left, right.transposed

    def _is_like_scores(self, value: Value) -> bool:
        return value.shape[-2:] == self.shape and value.size == self.first.outputs[0].size

    def _is_step(self, use: Use) -> bool:
        fits = use.position in _POSITIONS.get(use.node.type, ()) and self._is_like_scores(use.output)
        return fits and use.node.inputs[use.position].shape == use.output.shape

    def _steps_from(self, value: Value, ignored: Sequence[Use] = ()) -> tuple[list[Use], Value]:
        steps: list[Use] = []
        while len(uses := [use for use in self._uses.of(value) if use not in ignored]) == 1 and self._is_step(uses[0]):
            steps.append(uses[0])
            value = uses[0].output
        expect(len(steps) <= _MOST_STEPS)
        return steps, value

    def _spread_sum(self, reduction: Use, op_type: str) -> Use:
        """The one use of a reduction along the keys, which must spread it over them again."""
        (use,), operand = self._uses.exactly(reduction.output, op_type), reduction.node.inputs[0]
        expect(self._is_like_scores(operand) and reduction.node.attrs["axes"] == (len(operand.shape) - 1,))
        whole, spread = use.node.inputs
        expect(use.position == 1 and self._is_like_scores(whole) and spread.shape == (*whole.shape[:-1], 1))
        return use

    def _softmax(self, scores: Value) -> Value:
        greatest, shifted = self._uses.exactly(scores, "Max", "Sub")
        expect(self._spread_sum(greatest, "Sub").node is shifted.node)
        (powers,) = self._uses.exactly(shifted.output, "Exp")
        total, softmax = self._uses.exactly(powers.output, "Sum", "RealDiv")
        expect(self._spread_sum(total, "RealDiv").node is softmax.node)
        return softmax.output

    def _products_of(self, value: Value, ignored: Sequence[Use] = ()) -> tuple[_Product | None, _Product | None]:
        """The product that takes it as it is, and the one that takes its transpose."""
        found: dict[bool, _Product] = {}
        for use in (use for use in self._uses.of(value) if use not in ignored):
            is_swapped = swaps_matrices(use.node) and self._is_like_scores(use.node.inputs[0])
            for node, position in self._uses.of(use.output) if is_swapped else [use]:
                expect(
                    node.type == "MatMul" and node.inputs[position].shape[-2:] == self.shape[:: -1 if is_swapped else 1]
                )
                factors = [each.transposed if position else each for each in factors_of(node)]
                product = _Product(
                    node, factors[position].is_transposed != is_swapped, factors[1 - position], bool(position)
                )
                expect(found.setdefault(product.takes_transpose, product) is product)
        return found.get(False), found.get(True)

    def _follow_gradient(self, weighted: Use, last: Use) -> None:
        """A softmax's gradient is `(g - sum(g * softmax)) * softmax`, and a step's is itself, or nothing."""
        expect(all(self._is_like_scores(x) for use in (weighted, last) for x in use.node.inputs))
        (total,), given = self._uses.exactly(weighted.output, "Sum"), source_of(weighted.others[0])
        centred = self._spread_sum(total, "Sub")
        expect([use.node for use in self._uses.exactly(given, "Mul", "Sub")] == [weighted.node, centred.node])
        expect(self._uses.exactly(centred.output, "Mul")[0].node is last.node)

        product = _product_before(given, self.weight_steps)
        start, grad, value = self._result_of(product)
        steps, end = self._steps_from(start)
        expect(end is given and _are_gradients(steps, self.weight_steps) and value.identity == self.value.identity)
        expect(self.grad is None or self.grad.identity == grad.identity)
        steps, end = self._steps_from(last.output)
        expect(_are_gradients(steps, self.score_steps))
        self.grad, (self.for_query, self.for_key) = grad, self._products_of(end)
        expect(not self.for_query or self.for_query.other.identity == self.key.identity)
        expect(not self.for_key or self.for_key.other.identity == self.query.identity)


def _is_linear(use: Use) -> bool:
    return use.node.type in ("Mul", "RealDiv") or (use.node.type == "SelectV2" and is_zero(use.others[1]))


def _product_before(value: Value, steps: Sequence[Use]) -> Node:
    """Back through the gradients of some steps."""
    for step in steps:
        expect(value.node and value.node.type == step.node.type)
        assert value.node
        own = (x for x in value.node.inputs if x.size == value.size and x.dtype.is_floating and x not in step.others)
        value = source_of(next((x for x in own if not is_zero(x)), value))
    if value.node and swaps_matrices(value.node):
        value = source_of(value.node.inputs[0])
    if value.node is None or value.node.type != "MatMul":
        raise NoMatch
    return value.node


def _are_gradients(backward: Sequence[Use], forward: Sequence[Use]) -> bool:
    def form(use: Use) -> tuple[object, ...]:
        return use.node.type, use.others[0], use.output.shape, use.node.type == "SelectV2" and use.position

    expected = [form(use) for use in reversed(forward) if use.node.type not in ("AddV2", "Sub")]
    return all(map(_is_linear, backward)) and list(map(form, backward)) == expected


def fuse_attention(builder: Builder, subgraph: Subgraph, nodes: Sequence[Node], leaving: Iterable[Value]) -> None:
    uses, found = Uses(nodes, leaving), []
    for node in nodes:
        if node.type == "MatMul" and dtypes.at_least_float32(node.dtype) is dtypes.float32:
            with suppress(NoMatch):
                found.append(_Search(uses, node))
    for search in found:
        with suppress(NoMatch):
            _plan(builder, subgraph, search)
    if found:
        builder.sort()


def _plan(builder: Builder, subgraph: Subgraph, found: _Search) -> None:
    assert found.result
    gradients = (found.for_query, found.for_key, found.for_value)
    products = [found.first, *(each.node for each in (found.result, *gradients) if each)]
    # Scores that are too large for a device have sent their products elsewhere.
    placed, batch = builder.nodes[found.first], math.prod(found.first.outputs[0].shape[:-2])
    device = builder.placer.choose(found.first, None) if placed.fallback else placed.device
    halves = {half_type_for(builder, subgraph, node) for node in products}
    half = halves.pop() if len(halves) == 1 else None
    expect(len({node.dtype for node in products}) == 1)
    # A product by the transposed weights need be no gradient: it may have another depth, or even give the values.
    expect(found.grad is None or found.grad.shape[1] == found.value.shape[1])
    if (source := found.value.value.node) and found.for_value:
        expect(found.for_value.node not in needed_nodes([source], (), builder.nodes))

    def stack(matrices: Matrices) -> Value:
        return CAST(RESHAPE(matrices.planned(), shape=(batch, *matrices.shape)), DstT=half or found.first.dtype)

    def give(product: _Product, result: Value) -> Value:
        result = widened(result) if half else result
        builder.redirect(product.node, Matrices(result, product.is_transposed).planned())
        return result

    builder.begin(found.result.node.origin, device)
    operands = tuple(map(stack, (found.query, found.key, found.value)))
    others = tuple(x for use in (*found.score_steps, *found.weight_steps) for x in use.others)
    attrs = {
        name: tuple((use.node.type, use.position, use.output.shape) for use in getattr(found, name))
        for name in ("score_steps", "weight_steps")
    }
    expect(_takes(builder, device, Node(ATTENTION.type, operands + others, attrs, (), builder.origin)))
    result, *statistics = builder.emit(ATTENTION.type, operands + others, attrs)
    result = give(found.result, result)
    if found.grad:
        builder.begin(products[-1].origin, device)
        grad = stack(found.grad)
        total = SUM(CAST(grad, DstT=dtypes.float32) * CAST(result, DstT=dtypes.float32), axes=2, keep_dims=True)
        for product, each in zip(
            gradients, builder.emit(ATTENTION_GRAD.type, (*operands, grad, *statistics, total, *others), attrs)
        ):
            if product:
                give(product, each)


def _takes(builder: Builder, device: Device, node: Node) -> bool:
    return not why_not(device, node) and builder.placer.registry.kernel(device, node) is not None
