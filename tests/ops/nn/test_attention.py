import numpy as np
import pytest

import tensor_stream as tf
from support import assert_close, normal


def expected(query, key, value, bias=0.0, mask=True):
    key, value = (np.repeat(x, query.shape[2] // x.shape[2], 2) for x in (key, value))
    scores = np.where(mask, np.einsum("bihd,bjhd->bhij", query, key) / query.shape[3] ** 0.5 + bias, -1e38)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return np.einsum("bhij,bjhd->bihd", weights / weights.sum(-1, keepdims=True), value).astype(np.float32)


@pytest.mark.parametrize("heads", [1, 2, 4])
def test_masks_biases_and_shared_heads(session, heads):
    query, key, value, bias = normal(2, 5, 4, 8), normal(2, 7, heads, 8), normal(2, 7, heads, 3), normal(4, 5, 7)
    mask = normal(2, 1, 1, 7) > 0
    mask[1] = False
    got = tf.nn.dot_product_attention(session.feed(query), key, value, bias, mask, is_causal=True)
    assert_close(session.run(got), expected(query, key, value, bias, mask & np.tri(5, 7, dtype=bool)))


def test_bad_operands_are_named():
    with pytest.raises(ValueError, match="the key"):
        tf.nn.dot_product_attention(normal(2, 5, 4, 8), normal(2, 5, 8), normal(2, 5, 4, 8))
    with pytest.raises(ValueError, match=r"3 heads .* do not divide the query's 4"):
        tf.nn.dot_product_attention(normal(2, 5, 4, 8), normal(2, 5, 3, 8), normal(2, 5, 3, 8))
