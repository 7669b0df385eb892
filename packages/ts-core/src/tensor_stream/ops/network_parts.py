"""Small parts of networks: a dense layer, weight decay, and measures of predictions and activations."""

from typing import Any

import numpy as np

from ..graph import dtypes
from ..graph.scopes import name_scope
from ..graph.shapes import merge
from ..graph.tensor import Spec, Tensor
from .activations import bias_add, relu
from .casts import CAST, cast, widened
from .definition import OpDef
from .filling import IOTA, zeros
from .logic import EQUAL, SELECT, equal
from .matmul import matmul
from .reductions import SUM, reduce_mean
from .rules import with_rank
from .shapes import EXPAND_DIMS
from .sources import as_indices, convert_to_tensor
from .values import Value


def xw_plus_b(x: Any, weights: Any, biases: Any, name: str | None = None) -> Tensor:
    """`x @ weights + biases`."""
    with name_scope(name, "xw_plus_b", [x, weights, biases]) as scope:
        return bias_add(matmul(x, weights), biases, name=scope)


def relu_layer(x: Any, weights: Any, biases: Any, name: str | None = None) -> Tensor:
    """`relu(x @ weights + biases)`."""
    with name_scope(name, "relu_layer", [x, weights, biases]) as scope:
        return relu(bias_add(matmul(x, weights), biases), scope)


L2_LOSS = OpDef("L2Loss", lambda x: Spec(x.dtype, ()), dtypes=dtypes.FLOATS)
L2_LOSS.gradient(lambda op, grad: op.inputs[0] * grad)
L2_LOSS.decomposition(widened(lambda x: SUM(x * x, axes=tuple(range(len(x.shape))), keep_dims=False) * 0.5))


def l2_loss(t: Any, name: str | None = None) -> Tensor:
    """Half the sum of the squares."""
    return L2_LOSS.build(convert_to_tensor(t), name=name)


def zero_fraction(value: Any, name: str | None = None) -> Tensor:
    """The share of the elements that are zero, as a float32. It is NaN if there are none."""
    with name_scope(name, "zero_fraction", [value]):
        value = convert_to_tensor(value)
        return reduce_mean(cast(equal(value, zeros([], value.dtype)), dtypes.float32), name="fraction")


IN_TOP_K = OpDef("InTopKV2", dtypes=dtypes.FLOATS)


def in_top_k(predictions: Any, targets: Any, k: Any, name: str | None = None) -> Tensor:
    """For each row, whether fewer than `k` classes score more than its target.

    It is false if the target is out of range, or if a score is not finite.
    """
    with name_scope(name, "in_top_k", [predictions, targets, k]):
        return IN_TOP_K.build(convert_to_tensor(predictions), as_indices(targets), as_indices(k))


@IN_TOP_K.shape_rule
def _(predictions: Spec, targets: Spec, k: Spec) -> Spec:
    with_rank(k, 0, "k")
    return Spec(dtypes.bool_, merge(with_rank(predictions, 2, "predictions")[:1], with_rank(targets, 1, "targets")))


@IN_TOP_K.decomposition
def _(scores: Value, targets: Value, k: Value) -> Value:
    def count(condition: Value) -> Value:
        return SUM(CAST(condition, DstT=k.dtype), axes=1, keep_dims=False)

    classes = IOTA(size=scores.shape[1], dtype=dtypes.int64)
    is_target = EQUAL(EXPAND_DIMS(CAST(targets, DstT=dtypes.int64), axis=1), classes)
    target = SUM(SELECT(is_target, scores, scores.like(0)), axes=1, keep_dims=True)
    return (count(scores > target) < k) & (count(is_target) > 0) & (count(~(abs(scores) < np.inf)) < 1)
