"""Checking gradients against finite differences."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._src.autodiff.backprop import gradients
from .._src.graph.arrays import as_array
from .._src.graph.dtypes import Array
from .._src.graph.graph import Graph
from .._src.graph.tensor import Tensor
from .._src.ops.basic.sources import constant, convert_to_tensor, placeholder
from .._src.ops.state.variables import global_variables_initializer
from .._src.runtime.session import Session

_DIRECTIONS = 2  # tried for each input and order


class _Precision(NamedTuple):
    step: float  # about the cube root of the rounding error, which balances it against the error of truncation
    tolerance: float
    rounding: float  # how far off an output may be: eight units in the last place


_PRECISIONS = {
    "bfloat16": _Precision(2**-3, 2e-1, 2**-4),
    "float16": _Precision(2**-4, 5e-2, 2**-7),
    "float32": _Precision(2**-8, 2e-3, 2**-20),
    "float64": _Precision(2**-17, 1e-6, 2**-49),
}


def check_gradients(
    function: Callable[..., Any],
    *arrays: Any,
    order: int = 2,
    evaluator: str | None = None,
    step: float | None = None,
    tolerance: float | None = None,
    seed: int = 0,
) -> None:
    """Raise AssertionError unless the gradients of `function` at `arrays`, up to `order`, match finite differences.

    `function` is called in a new graph with a placeholder for each array, and gives a tensor or a list of them. It must
    be smooth within `step` of the arrays, and give the same result on every run. Inputs and outputs that are not floats
    are left out, and a gradient of None counts as zero. `step` and the relative `tolerance` default to what the
    coarsest dtype allows; float64 makes the sharpest test.

    The outputs are weighted, and each input is moved, at random, so the number of runs does not grow with their sizes.
    """
    if order < 1:
        raise ValueError(f"order must be at least 1, not {order}")
    with Session(graph=Graph(), evaluator=evaluator, precision="float32") as session:
        point = {placeholder(array.dtype, array.shape): array for array in map(as_array, arrays)}
        inputs = {position: x for position, x in enumerate(point) if x.dtype.is_floating}
        result = function(*point)
        outputs = _floats(result if isinstance(result, list | tuple) else [result])
        if not (inputs and outputs):
            raise ValueError(f"there is no gradient to check, as no {'output' if inputs else 'input'} is a float")
        coarsest = min(
            (tensor.dtype for tensor in (*inputs.values(), *outputs)), key=lambda dtype: -_PRECISIONS[dtype.name].step
        )
        default = _PRECISIONS[coarsest.name]
        precision = _Precision(step or default.step, tolerance or default.tolerance, default.rounding)
        session.run(global_variables_initializer())
        checker = _Checker(session, point, precision, np.random.default_rng(seed))
        for level in range(1, order + 1):
            # The gradients of one order are the function whose gradients are the next.
            outputs = _floats(checker.checked_gradients(outputs, inputs, level))
            if not outputs:
                return


def _floats(values: Sequence[Any]) -> list[Tensor]:
    tensors = [convert_to_tensor(value) for value in values if value is not None]
    return [tensor for tensor in tensors if tensor.dtype.is_floating]


class _Checker(NamedTuple):
    session: Session
    point: dict[Tensor, Array]
    precision: _Precision
    random: np.random.Generator

    def checked_gradients(self, ys: list[Tensor], xs: dict[int, Tensor], order: int) -> list[Tensor]:
        """The gradients of a weighted sum of `ys`, once they have passed."""
        weights = [self._draw(y) for y in self.session.run(ys, self.point)]
        grads = gradients(ys, list(xs.values()), [constant(weight) for weight in weights])
        found = {position: convert_to_tensor(grad) for position, grad in zip(xs, grads) if grad is not None}
        values = self.session.run(found, self.point)
        for position, x in xs.items():
            what, array = f"the gradient of order {order} for input {position}", self.point[x]
            grad = values.get(position, np.zeros_like(array))
            if (grad.dtype, grad.shape) != (array.dtype, array.shape):
                raise AssertionError(f"{what} is {grad.dtype}{grad.shape}, but the input is {array.dtype}{array.shape}")
            for _ in range(_DIRECTIONS):
                self._compare(what if position in found else f"{what} is None, which", ys, weights, x, grad)
        return list(found.values())

    def _compare(self, what: str, ys: list[Tensor], weights: list[Array], x: Tensor, grad: Array) -> None:
        step, tolerance, rounding = self.precision
        array = self.point[x]
        move = step * self._draw(array)
        ahead, behind = (np.asarray(each, array.dtype) for each in (array + move, array - move))
        high, low = (_flat(self.session.run(ys, self.point | {x: moved})) for moved in (ahead, behind))
        weight = _flat(weights)
        # Use the step that remains after rounding, not the nominal one.
        predicted = _flat([grad]) * (_flat([ahead]) - _flat([behind]))
        with np.errstate(invalid="ignore"):
            measured = weight * (high - low)
            # Terms of random sign add up like a norm. Their sum may be near zero by chance, so it gives no scale.
            scale = max(np.linalg.norm(predicted), np.linalg.norm(measured))
            noise = rounding * np.linalg.norm(weight * np.maximum(np.abs(high), 1))
            slope, expected = predicted.sum() / (2 * step), measured.sum() / (2 * step)
            allowed = (tolerance * scale + noise) / (2 * step)
            if not (np.isfinite(allowed) and abs(slope - expected) <= allowed):
                raise AssertionError(
                    f"{what} gives a slope of {slope:.8g} in a random direction, but finite differences give "
                    f"{expected:.8g}; they may differ by {allowed:.2g}"
                )

    def _draw(self, like: Array) -> Array:
        """Numbers of either sign, none so small that it would hide an element."""
        signs = self.random.choice([-1, 1], like.shape)
        return np.asarray(signs * self.random.uniform(0.5, 1, like.shape), like.dtype)


def _flat(arrays: Sequence[Array]) -> Array:
    return np.concatenate([np.ravel(array) for array in arrays], dtype=np.float64)
