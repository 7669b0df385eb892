"""Doing a node for all the iterations of a loop at once. A **stack** has an iteration's value in each of its rows."""

from collections.abc import Callable, Container, Sequence

from ..ir.nodes import Node, Value, planner
from ..ops.array.concatenation import CONCAT
from ..ops.array.row_primitives import TAKE
from ..ops.array.slice_primitives import CROP
from ..ops.basic.shapes import BROADCAST_TO, RESHAPE, TRANSPOSE

# rule(node, count, inputs), where an input that is a stack has one more axis than the node's own.
Rule = Callable[[Node, int, Sequence[Value]], Value]


def _again(node: Node, *inputs: Value, **attrs: object) -> Value:
    return planner().emit(node.type, inputs, {**node.attrs, **attrs})[0]


def _aligned(node: Node, count: int, inputs: Sequence[Value]) -> list[Value]:
    """Inputs that broadcast to the stack of outputs."""
    rank = len(node.outputs[0].shape)
    return [
        x if x is row else RESHAPE(x, shape=(count, *(1,) * (rank - len(row.shape)), *row.shape))
        for x, row in zip(inputs, node.inputs)
    ]


def _elementwise(node: Node, count: int, inputs: Sequence[Value]) -> Value:
    return _again(node, *_aligned(node, count, inputs))


def _broadcast(node: Node, count: int, inputs: Sequence[Value]) -> Value:
    return BROADCAST_TO(*_aligned(node, count, inputs), shape=(count, *node.outputs[0].shape))


def _reshape(node: Node, count: int, inputs: Sequence[Value]) -> Value:
    return RESHAPE(inputs[0], shape=(count, *node.outputs[0].shape))


def _transpose(node: Node, count: int, inputs: Sequence[Value]) -> Value:
    return TRANSPOSE(inputs[0], perm=(0, *(axis + 1 for axis in node.attrs["perm"])))


def _crop(node: Node, count: int, inputs: Sequence[Value]) -> Value:
    shape, starts, steps = (node.attrs[name] for name in ("shape", "starts", "steps"))
    return CROP(inputs[0], shape=(count, *shape), starts=(0, *starts), steps=(1, *steps))


def _concat(node: Node, count: int, inputs: Sequence[Value]) -> Value:
    parts = (BROADCAST_TO(x, shape=(count, *row.shape)) for x, row in zip(inputs, node.inputs))
    return CONCAT(*parts, axis=node.attrs["axis"] + 1)


def _reduce(node: Node, count: int, inputs: Sequence[Value]) -> Value:
    return _again(node, inputs[0], axes=tuple(axis + 1 for axis in node.attrs["axes"]))


def _take(node: Node, count: int, inputs: Sequence[Value]) -> Value:
    (x, indices), axis, shape = inputs, node.attrs["axis"], node.outputs[0].shape
    taken = TAKE(x, RESHAPE(indices, shape=(indices.size,)), axis=axis)
    apart = RESHAPE(taken, shape=(*shape[:axis], count, *shape[axis:]))
    return TRANSPOSE(apart, perm=(axis, *range(axis), *range(axis + 1, len(apart.shape))))


def as_matrix(stack: Value) -> Value:
    """The matrices of a stack, one below the other."""
    return RESHAPE(stack, shape=(stack.shape[0] * stack.shape[1], stack.shape[2]))


def _matmul(node: Node, count: int, inputs: Sequence[Value]) -> Value:
    return _reshape(node, count, [_again(node, as_matrix(inputs[0]), inputs[1])])


_ELEMENTWISE = """AddV2 Sub Mul RealDiv Neg Abs Maximum Minimum Exp Log Tanh Sqrt Floor Cast SelectV2
    Less LessEqual Greater GreaterEqual Equal NotEqual LogicalAnd LogicalOr LogicalNot"""
_RULES: dict[str, Rule] = dict.fromkeys(_ELEMENTWISE.split(), _elementwise) | {
    "BroadcastTo": _broadcast,
    "Reshape": _reshape,
    "Transpose": _transpose,
    "Crop": _crop,
    "ConcatV2": _concat,
    "Sum": _reduce,
    "Max": _reduce,
    "Min": _reduce,
    "Take": _take,
    "MatMul": _matmul,
}


def has_fixed_weights(node: Node, varying: Container[Value]) -> bool:
    """Whether it multiplies a matrix by another that is the same in all iterations."""
    is_plain = node.type == "MatMul" and len(node.inputs[0].shape) == 2 and not node.attrs["transpose_a"]
    return is_plain and node.inputs[1] not in varying


def can_vectorize(node: Node, varying: Container[Value]) -> bool:
    if node.type == "MatMul":
        return has_fixed_weights(node, varying)
    return node.type in _RULES and (node.type != "Take" or node.inputs[0] not in varying)


def vectorized(node: Node, count: int, inputs: Sequence[Value]) -> Value:
    """The stack of a node's outputs, from the stacks of its varying inputs and its other inputs as they are."""
    return _RULES[node.type](node, count, inputs)
