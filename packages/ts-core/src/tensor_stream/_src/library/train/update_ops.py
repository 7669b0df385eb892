"""What the built-in optimizers share: each updates a variable and its slots with one op."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ...autodiff.backprop import Gradient
from ...graph.dtypes import DType, at_least_float32
from ...graph.tensor import Tensor
from ...ops.basic.casts import cast
from ...ops.basic.filling import fill
from ...ops.basic.sources import constant
from ...ops.state.variables import Variable
from .optimizer import Optimizer


class BuiltInOptimizer(Optimizer, ABC):
    def __init__(self, name: str, settings: Sequence[Any], slots: Mapping[str, float]) -> None:
        """`settings`, the learning rate first, are numbers, tensors or functions. `slots` are initial values."""
        super().__init__(False, name)
        self._settings, self._initial_slots = settings, slots
        self._lr = self._learning_rate = settings[0]  # programs read it under TensorFlow's private names

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        for variable in var_list:
            for name, initial in self._initial_slots.items():
                self._get_or_make_slot(variable, partial(_filled, variable, initial), name, self._name)

    def _apply_all(self, grads: Sequence[Gradient], variables: Sequence[Variable]) -> list[Any]:
        dtypes_used = dict.fromkeys(at_least_float32(variable.dtype) for variable in variables)
        settings = {dtype: [_scalar(each, dtype) for each in self._all_settings()] for dtype in dtypes_used}
        self._lr_t = self._learning_rate_tensor = _scalar(self._lr, variables[0].dtype)

        def apply(grad: Gradient, variable: Variable) -> Tensor:
            state = [variable, *(self._slots[slot][variable] for slot in self._initial_slots)]
            return self._update(state, settings[at_least_float32(variable.dtype)], grad)

        return [self._constrained(apply, grad, variable) for grad, variable in zip(grads, variables)]

    def _all_settings(self) -> Sequence[Any]:
        return self._settings

    @abstractmethod
    def _update(self, state: Sequence[Variable], settings: Sequence[Tensor], grad: Gradient) -> Tensor:
        """The op that updates a variable, which is the first of `state`; its slots are the rest."""


def _filled(like: Variable, value: float) -> Tensor:
    return fill(like.shape, constant(value, like.dtype))


def _scalar(setting: Any, dtype: DType) -> Tensor:
    """As in TensorFlow, a Python float is a float32 first. Adam's powers are, and its betas must agree with them."""
    return cast(setting() if callable(setting) else setting, dtype)
