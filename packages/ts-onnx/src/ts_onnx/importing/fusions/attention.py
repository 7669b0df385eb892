"""Attention, as exporters and the body of ONNX's own op spell it out."""

from typing import Any

import numpy as np

import tensor_stream as tf

from ..ops.linear_algebra import flipped
from ..values import Value, at_least_single, reshaped
from .origins import made_by, sizes_in, sizes_of

_SWAP_HEADS = (0, 2, 1, 3)


def attention(weights: Value, values: Value) -> Value | None:
    softmax, guard = _before_guard(weights)
    if not (origin := made_by(softmax, "Softmax")) or origin.attributes["axis"] not in (-1, 3):
        return None
    logits = _uncast(origin.inputs[0])
    terms = add.inputs if (add := made_by(logits, "Add")) else [logits, None]
    for scores, bias in (terms, terms[::-1]):
        product = scores and _scaled_product(scores)
        if product and _are_heads(*product[:2], values) and all(_fits(x) for x in (bias, guard) if x):
            return _attend(*product, values, bias, guard)
    return None


def _fits(x: Value) -> bool:
    return x.shape is not None and x.rank <= 4


def _uncast(x: Value) -> Value:
    """Softmax is often taken in a wider dtype, as `dot_product_attention` does anyway."""
    while (cast := made_by(x, "Cast")) and cast.inputs[0].dtype.is_floating:
        x = cast.inputs[0]
    return x


def _before_guard(weights: Value) -> tuple[Value, Value | None]:
    """The softmax, and the condition under which a row of it becomes zeros, for a query that may see no key."""
    if where := made_by(_uncast(weights), "Where"):
        condition, zero, softmax = where.inputs
        is_nan = made_by(condition, "IsNaN")
        is_by_row = is_nan.inputs[0] is softmax if is_nan else (condition.shape or [])[-1:] == [1]
        if is_by_row and _is_scalar(zero) and zero.array == 0:
            return _uncast(softmax), condition
    return _uncast(weights), None


def _is_scalar(x: Value) -> bool:
    return x.array is not None and x.array.size == 1 and x.rank <= 1


def _unscaled(x: Value) -> tuple[Value, float]:
    """`x` as a value times a constant."""
    if origin := made_by(x, "Mul", "Div"):
        is_product = origin.op_type == "Mul"
        for value, factor in [origin.inputs, origin.inputs[::-1]][: 1 + is_product]:
            if _is_scalar(factor) and (number := float(factor.array.item())):
                return value, number if is_product else 1 / number
    return x, 1


def _scaled_product(scores: Value) -> tuple[Value, Value, float] | None:
    """The queries, the transposed keys and the scale."""
    scores, scale = _unscaled(scores)
    if not (product := made_by(_uncast(scores), "MatMul")):
        return None
    (queries, first), (keys, second) = map(_unscaled, product.inputs)
    return queries, keys, scale * first * second


def _are_heads(queries: Value, *others: Value) -> bool:
    shapes = [x.shape or [] for x in (queries, *others)]
    is_alike = queries.dtype.is_floating and all(x.dtype is queries.dtype for x in others)
    return is_alike and all(len(shape) == 4 and (shapes[0][1] != 1 or shape[1] == 1) for shape in shapes)


def _attend(queries: Value, keys: Value, scale: float, values: Value, bias: Value | None, guard: Value | None) -> Value:
    operands = [x.transposed(_SWAP_HEADS) for x in (queries, flipped(keys), values)]
    if values.dtype is tf.float16:  # in which the product could overflow before it is scaled
        operands = list(map(at_least_single, operands))
    offsets, is_blind = bias and bias.tensor, guard and _blind_queries(guard, bias)
    if is_blind and offsets is not None:
        offsets = tf.where_v2(is_blind.tensor, 0, offsets)  # so that no NaN reaches the gradients
    result = tf.cast(tf.nn.dot_product_attention(*operands, offsets, scale=scale), values.dtype)
    if is_blind:
        by_head = reshaped(is_blind, [1] * (4 - is_blind.rank) + is_blind.sizes)
        result = tf.where_v2(by_head.transposed(_SWAP_HEADS), 0, result)
    return Value(result, _SWAP_HEADS)


def _blind_queries(guard: Value, bias: Value | None) -> Value | None:
    """Where a query may see no key, unless there can be none. A test of the weights becomes one of the bias."""
    if not made_by(guard, "IsNaN"):
        return guard
    if bias is None or not bias.rank or _is_finite(bias):
        return None
    return Value(tf.reduce_all(tf.equal(bias.tensor, -np.inf), -1, keepdims=True))


def _is_finite(bias: Value) -> bool:
    """As is known while loading. A model without a mask may be exported with one that is true everywhere."""
    choices = [bias]
    if where := made_by(bias, "Where"):
        mask, *choices = where.inputs
        mask = expand.inputs[0] if (expand := made_by(mask, "Expand")) else mask
        choices = choices[:1] if mask.array is not None and mask.array.all() else choices
    return all(x.array is not None and np.isfinite(x.array).all() for x in choices)


def swapped_last_axes(transposed: Value, /, shape: Value, **_: Any) -> Value | None:
    """PyTorch transposes the keys between two reshapes, of which the first would need a copy."""
    transpose = made_by(transposed, "Transpose")
    reshape = transpose and transpose.attributes.get("perm") == [0, 2, 1] and made_by(transpose.inputs[0], "Reshape")
    if not reshape or len(sizes := sizes_of(reshape.inputs[0])) < 3:
        return None
    *outer, rows, columns = sizes
    is_swap = (sizes_in(reshape.inputs[1]) or [])[1:] == [rows, columns] and sizes_in(shape) == [*outer, columns, rows]
    return flipped(reshape.inputs[0]) if is_swap else None
