"""The Mish activation as a new op: a gradient, a NumPy kernel, an OpenCL kernel, and a recipe for other evaluators."""

from typing import Any

import numpy as np

import tensor_stream as tf
from tensor_stream.backend import OP_TYPES, Array, Kernel, OpDef, Value, dtypes, hookimpl

__all__ = ["mish"]

MISH = OpDef("Mish", dtypes=dtypes.FLOATS)


def mish(x: Any, name: str | None = None) -> tf.Tensor:
    """`x * tanh(softplus(x))`."""
    return MISH.build(tf.convert_to_tensor(x), name=name)


@MISH.gradient
def _mish_gradient(op: tf.Operation, grad: tf.Tensor) -> tf.Tensor:
    x = op.inputs[0]
    gate = tf.tanh(tf.nn.softplus(x))
    return grad * (gate + x * tf.sigmoid(x) * (1 - gate * gate))


@MISH.decomposition
def _decompose_mish(x: Value) -> Value:
    exp, log1p, tanh = (OP_TYPES[op_type] for op_type in ("Exp", "Log1p", "Tanh"))
    return x * tanh(log1p(exp(x)))


def _on_numpy(x: Array) -> Any:
    return x * np.tanh(np.logaddexp(x, 0))


# With e = exp(x), tanh(log(1 + e)) is n / (n + 2), where n = e * (e + 2). From 20 on that is 1, even in float64.
_ON_OPENCL = """
$T mish_$T($T x) {
    const $T e = exp(min(x, ($T)20)), n = e * (e + ($T)2);
    return x * (n / (n + ($T)2));
}"""


@hookimpl
def ts_ops() -> list[OpDef]:
    return [MISH]


@hookimpl
def ts_kernels(evaluator: str) -> list[Kernel]:
    if evaluator == "reference":
        return [Kernel("reference", MISH.type, _on_numpy)]
    if evaluator == "opencl":
        from ts_opencl import elementwise  # only now is it sure to be installed

        return [elementwise(MISH.type, "mish_{T}({x})", support=_ON_OPENCL)]
    return []
