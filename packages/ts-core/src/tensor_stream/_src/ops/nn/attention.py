"""Scaled dot-product attention. It is built from basic ops, which planning then finds and fuses."""

from typing import Any

from ...graph import dtypes
from ...graph.scopes import name_scope
from ...graph.tensor import Tensor
from ..array.ranges import range_
from ..array.repeat import repeat
from ..basic.arithmetic import rsqrt
from ..basic.casts import cast
from ..basic.logic import select
from ..basic.shape_rules import with_rank
from ..basic.shapes import expand_dims, size_along, transpose
from ..basic.sources import as_operands, convert_to_tensor
from ..linalg.matmul import matmul
from .dropout import dropout
from .softmax import softmax

_SWAP_HEADS = (0, 2, 1, 3)
_MASKED = -1e38  # finite, so that a query which may see no key gives no NaN


def dot_product_attention(
    query: Any,
    key: Any,
    value: Any,
    bias: Any = None,
    mask: Any = None,
    scale: Any = None,
    is_causal: bool = False,
    dropout_rate: Any = 0.0,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`softmax(query @ key.T * scale + bias) @ value` for each head, on tensors of [batch, length, heads, depth].

    `scale` is 1 / sqrt(depth) by default. `bias` and the Boolean `mask` broadcast to [batch, heads, queries, keys].
    A query sees the keys where `mask` is true, and with `is_causal` only those up to its own position; if that leaves
    none, it takes the mean of the values. Groups of neighbouring heads may share a head of `key` and `value`.
    """
    with name_scope(name, "attention", [query, key, value]) as scope:
        query, key, value = as_operands(query, key, value)
        if not query.dtype.is_floating:
            raise TypeError(f"attention needs floats, but '{query.name}' is {query.dtype.name}")
        for tensor, role in ((query, "query"), (key, "key"), (value, "value")):
            tensor.set_shape(with_rank(tensor._spec, 4, f"the {role}"))
        queries, keys, values = (transpose(_with_heads_of(query, x), _SWAP_HEADS) for x in (query, key, value))
        wide = dtypes.at_least_float32(query.dtype)
        scale = rsqrt(cast(size_along(query, 3), wide)) if scale is None else _as(scale, wide)
        scores = cast(matmul(queries, keys, transpose_b=True), wide) * scale
        if bias is not None:
            scores += _as(bias, wide)
        if mask is not None:
            scores = select(convert_to_tensor(mask, dtypes.bool_), scores, _MASKED)
        if is_causal:
            scores = select(expand_dims(range_(size_along(query, 1)), 1) >= range_(size_along(key, 1)), scores, _MASKED)
        weights = dropout(softmax(scores), rate=dropout_rate, seed=seed)
        return transpose(matmul(cast(weights, value.dtype), values), _SWAP_HEADS, name=scope)


def _as(x: Any, dtype: dtypes.DType) -> Tensor:
    return cast(convert_to_tensor(x, dtype_hint=dtype), dtype)


def _with_heads_of(query: Tensor, x: Tensor) -> Tensor:
    wanted, heads = query._spec.shape[2], x._spec.shape[2]  # type: ignore[index]
    if wanted is None or heads in (None, 1, wanted):
        return x
    if wanted % heads:
        raise ValueError(f"the {heads} heads of '{x.name}' do not divide the query's {wanted}")
    return repeat(x, wanted // heads, axis=2)
