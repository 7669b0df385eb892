"""The gradients that an evaluator computes, against finite differences of the NumPy formulas."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

import tensor_stream as tf

from ....backend import Array, DType, dtypes
from ..case import Case, Tolerance, is_float, listed, widened
from ..inputs import NETWORK_FLOATS, between, ordinary
from . import arrays, images, networks
from .functions import ACTIVATIONS

Function = Callable[..., Any]
_STEP = 1e-5


def _gradient_of(case: Case) -> Case:
    """The gradient, for each float input, of a weighted sum of the float outputs."""
    floats = [position for position, x in enumerate(case.inputs) if is_float(x)]

    def weights_for(y: Array, position: int) -> Array:
        return ordinary(case.dtype, *y.shape, seed=9 + position)

    def build(*inputs: tf.Tensor) -> list[tf.Tensor]:
        outputs = enumerate(zip(listed(case.build(*inputs)), case.expected))
        pairs = [(y, weights_for(like, n)) for n, (y, like) in outputs if y.dtype.is_floating]
        ys, weights = map(list, zip(*pairs))
        return list(map(tf.convert_to_tensor, tf.gradients(ys, [inputs[position] for position in floats], weights)))

    def total(inputs: list[Array]) -> Any:
        outputs = enumerate(map(np.asarray, listed(case.formula(*inputs))))
        return sum((y * widened(weights_for(y, n))).sum() for n, y in outputs if is_float(y))

    def slope(inputs: tuple[Array, ...], position: int, at: tuple[int, ...]) -> Any:
        ahead, behind = [x.copy() for x in inputs], [x.copy() for x in inputs]
        ahead[position][at] += _STEP
        behind[position][at] -= _STEP
        return (total(ahead) - total(behind)) / (2 * _STEP)

    def formula(*inputs: Array) -> list[Array]:
        shapes = {position: inputs[position].shape for position in floats}
        return [np.reshape([slope(inputs, n, at) for at in np.ndindex(shape)], shape) for n, shape in shapes.items()]

    tolerance = Tolerance(of_largest=64, at_least=1e-7, in_halves=4)  # a gradient is several ops
    return replace(case, op=f"{case.op}-gradient", build=build, formula=formula, tolerance=tolerance)


def _activations(dtype: DType) -> Iterator[Case]:
    return (Case(op, dtype, build, formula, [ordinary(dtype, 3, 4)]) for op, (build, formula) in ACTIVATIONS.items())


def _basics(dtype: DType) -> Iterator[Case]:
    x, unit, row = ordinary(dtype, 3, 4), between(0.1, 0.9, dtype, 3, 4), ordinary(dtype, 4)
    functions: list[tuple[str, Function, Function, list[Array]]] = [
        ("Tanh", tf.tanh, np.tanh, [x]),
        ("Sqrt", tf.sqrt, np.sqrt, [unit]),
        ("Mul", tf.multiply, np.multiply, [ordinary(dtype, 3, 1), row]),
        ("RealDiv", tf.realdiv, np.divide, [row, unit]),
        ("Pow", tf.pow, np.power, [unit, row]),
        ("Maximum", tf.maximum, np.maximum, [x, row]),
        ("Mean", lambda x: tf.reduce_mean(x, 0), lambda x: x.mean(0), [x]),
        ("Max", lambda x: tf.reduce_max(x, 1), lambda x: x.max(1), [x]),
        ("Prod", lambda x: tf.reduce_prod(x, 1), lambda x: x.prod(1), [x]),
        ("Cumprod", lambda x: tf.cumprod(x, 1), lambda x: x.cumprod(1), [x]),
        ("MatMul", tf.matmul, np.matmul, [x, ordinary(dtype, 4, 5)]),
    ]
    return (Case(op, dtype, build, formula, inputs) for op, build, formula, inputs in functions)


def cases() -> Iterator[Case]:
    for family in (_basics, arrays.differentiable):
        yield from map(_gradient_of, family(dtypes.float32))
    for family, dtype in product((_activations, networks.differentiable, images.differentiable), NETWORK_FLOATS):
        yield from map(_gradient_of, family(dtype))
