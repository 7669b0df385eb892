"""Follow the regularised leader (McMahan et al., 2013)."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ...graph.dtypes import at_least_float32
from ...graph.tensor import Tensor
from ...ops.basic.casts import cast
from ...ops.math.clipping import clip_by_value
from ...ops.state.variables import Variable
from .composed import ComposedOptimizer
from .update_ops import _filled, _scalar


class FtrlOptimizer(ComposedOptimizer):
    """Adaptive steps whose L1 penalty makes weights exactly zero. Its slots are "accum" and "linear"."""

    _slot_names = "accum", "linear"

    def __init__(
        self,
        learning_rate: Any,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
        *,
        l2_shrinkage_regularization_strength: float = 0.0,
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate, self._power, self._initial = learning_rate, -learning_rate_power, initial_accumulator_value
        self._l1, self._l2 = l1_regularization_strength, l2_regularization_strength
        self._shrinkage = l2_shrinkage_regularization_strength
        if min(self._power, self._initial, self._l1, self._l2, self._shrinkage) < 0:
            raise ValueError("learning_rate_power cannot be positive, nor the accumulator or a strength negative")

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        for variable in var_list:
            self._get_or_make_slot(variable, partial(_filled, variable, self._initial), "accum", self._name)
            self._zeros_slot(variable, "linear", self._name)

    def _stepped(self, grad: Tensor, *state: Tensor) -> list[Tensor]:
        weights, squares, linear = state
        dtype = weights.dtype
        grad, weights, squares, linear = (cast(x, at_least_float32(dtype)) for x in (grad, weights, squares, linear))
        settings = self._learning_rate, self._power, self._l1, self._l2, self._shrinkage
        rate, power, l1, l2, shrinkage = (_scalar(each, weights.dtype) for each in settings)
        new_squares = squares + grad * grad
        before, after = squares**power / rate, new_squares**power / rate
        linear += grad + (2 * shrinkage - (after - before)) * weights
        weights = (clip_by_value(linear, -l1, l1) - linear) / (after + 2 * l2)
        return [cast(x, dtype) for x in (weights, new_squares, linear)]
