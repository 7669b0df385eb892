"""contrib's weight decay, which is a share of the variable whatever the learning rate."""

from collections.abc import Iterable
from typing import Any

from ....autodiff.backprop import Gradient
from ....graph.indexed_slices import IndexedSlices
from ....graph.operation import Operation
from ....library.train.adam import AdamOptimizer
from ....library.train.gradient_descent import MomentumOptimizer
from ....library.train.optimizer import Optimizer
from ....library.train.update_ops import _scalar
from ....library.train.weight_decay import DecayingOptimizer
from ....ops.array.gathering import gather
from ....ops.state.scattering import scatter_update
from ....ops.state.variables import Variable


class DecoupledWeightDecayExtension(DecayingOptimizer):
    """A first base class for an optimizer, which takes `weight_decay` of each variable away before its update.

    A sparse gradient decays only its own rows. The other arguments are the optimizer's.
    """

    def __init__(self, weight_decay: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._weight_decay = weight_decay
        self._decaying: set[Variable] = set()

    def minimize(self, *args: Any, decay_var_list: Iterable[Variable] | None = None, **kwargs: Any) -> Operation:
        """Given `decay_var_list`, only those variables decay."""
        return self._only(decay_var_list, super().minimize, *args, **kwargs)

    def apply_gradients(self, *args: Any, decay_var_list: Iterable[Variable] | None = None, **kwargs: Any) -> Operation:
        """Given `decay_var_list`, only those variables decay."""
        return self._only(decay_var_list, super().apply_gradients, *args, **kwargs)

    def _only(self, variables: Iterable[Variable] | None, build: Any, /, *args: Any, **kwargs: Any) -> Operation:
        before = self._decaying
        self._decaying = set(variables or before)
        try:
            step: Operation = build(*args, **kwargs)
            return step
        finally:
            self._decaying = before

    def _decay(self, grad: Gradient, variable: Variable) -> list[Any]:
        if self._decaying and variable not in self._decaying:
            return []
        share = _scalar(self._weight_decay, variable.dtype)
        if not isinstance(grad, IndexedSlices):
            return [variable.assign_sub(variable * share)]
        rows = gather(variable, grad.indices)
        return [scatter_update(variable, grad.indices, rows - rows * share)]  # so a repeated row decays once


def extend_with_decoupled_weight_decay(base_optimizer: type[Optimizer]) -> type[Optimizer]:
    """A subclass of an optimizer's class, whose first argument is `weight_decay`."""
    return type("OptimizerWithDecoupledWeightDecay", (DecoupledWeightDecayExtension, base_optimizer), {})


class AdamWOptimizer(DecoupledWeightDecayExtension, AdamOptimizer):
    """Adam with decoupled weight decay. In `tf.train.AdamWOptimizer`, the decay follows the learning rate."""

    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "AdamW",
    ) -> None:
        super().__init__(weight_decay, learning_rate, beta1, beta2, epsilon, use_locking, name)


class MomentumWOptimizer(DecoupledWeightDecayExtension, MomentumOptimizer):
    """Momentum with decoupled weight decay."""

    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "MomentumW",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(weight_decay, learning_rate, momentum, use_locking, name, use_nesterov)
