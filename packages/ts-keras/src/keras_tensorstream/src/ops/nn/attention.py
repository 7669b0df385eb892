"""Scaled dot-product attention."""

from typing import Any

import tensor_stream as tf

from ...conversion import cast, convert_to_tensor, promote, unsupported
from ...eager import call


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
) -> Any:
    """Planning fuses it wherever it can, so `flash_attention` changes nothing."""
    query, key, value = promote(query, key, value, at_least=float)
    if not query.ndim == key.ndim == value.ndim == 4:
        shapes = f"{query.shape}, {key.shape} and {value.shape}"
        raise ValueError(f"`dot_product_attention` only supports 4D inputs, but their shapes are {shapes}")
    if attn_logits_soft_cap is not None:
        raise unsupported("`attn_logits_soft_cap`")
    bias, mask = None if bias is None else convert_to_tensor(bias), None if mask is None else cast(mask, "bool")
    scale = scale if isinstance(scale, int | float | None) else convert_to_tensor(scale)
    return call(tf.nn.dot_product_attention, query, key, value, bias, mask, scale, bool(is_causal), exact=True)
