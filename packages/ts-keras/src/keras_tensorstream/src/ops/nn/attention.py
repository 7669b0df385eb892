"""Scaled dot-product attention."""

from typing import Any

import numpy as np

from ...conversion import cast, promote, shape, widened
from ...tensor import Tensor
from .. import numpy as knp
from .activations import softmax

_MASKED = float(np.finfo(np.float32).min) / 2  # finite, so that a row that is all masked gives no NaN


def dot_product_attention(
    query: Any,
    key: Any,
    value: Any,
    bias: Any = None,
    mask: Any = None,
    scale: Any = None,
    is_causal: bool = False,
    flash_attention: bool | None = None,
    attn_logits_soft_cap: float | None = None,
) -> Tensor:
    """`flash_attention` only chooses among kernels, and here there is one."""
    query, key, value = promote(query, key, value, at_least=float)
    if not query.ndim == key.ndim == value.ndim == 4:
        shapes = f"{query.shape}, {key.shape} and {value.shape}"
        raise ValueError(f"`dot_product_attention` only supports 4D inputs, but their shapes are {shapes}")
    if (group := query.shape[2] // key.shape[2]) > 1:
        key, value = knp.repeat(key, group, 2), knp.repeat(value, group, 2)
    logits = knp.einsum("btnh,bsnh->bnts", widened(query), widened(key))
    logits *= query.shape[-1] ** -0.5 if scale is None else scale
    if bias is not None:
        logits += cast(bias, logits.dtype)
    if attn_logits_soft_cap is not None:
        logits = knp.tanh(logits / attn_logits_soft_cap) * attn_logits_soft_cap
    if is_causal:
        mask = knp.logical_and(knp.tri(shape(query)[1], shape(key)[1], dtype="bool"), True if mask is None else mask)
    if mask is not None:
        logits = knp.where(mask, logits, _MASKED)
    return knp.einsum("bnts,bsnh->btnh", cast(softmax(logits), value.dtype), value)
