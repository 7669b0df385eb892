"""Weight decay that is kept apart from the gradient (Loshchilov and Hutter, 2019)."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from ...autodiff.backprop import Gradient
from ...ops.state.variables import Variable
from .adam import AdamOptimizer
from .optimizer import Optimizer
from .update_ops import _scalar


class DecayingOptimizer(Optimizer):
    """A mixin that shrinks each variable just before the optimizer updates it."""

    def _decay(self, grad: Gradient, variable: Variable) -> list[Any]:
        """The writes that shrink a variable, if any do."""
        raise NotImplementedError

    def _constrained(self, apply: Callable[[Gradient, Variable], Any], grad: Gradient, variable: Variable) -> Any:
        def after_decay(grad: Gradient, variable: Variable) -> Any:
            with variable.graph.control_dependencies(self._decay(grad, variable)):
                return apply(grad, variable)

        return super()._constrained(after_decay, grad, variable)


class AdamWOptimizer(DecayingOptimizer, AdamOptimizer):
    """Adam, after taking `learning_rate * weight_decay` of each variable away, as in Keras and PyTorch.

    A variable does not decay if one of the regular expressions `exclude_from_weight_decay` is found in its name.
    `tf.contrib.opt.AdamWOptimizer` differs: its decay comes first, and is not multiplied by the learning rate.
    """

    def __init__(
        self,
        learning_rate: Any = 0.001,
        *,
        weight_decay: Any = 0.01,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        exclude_from_weight_decay: str | Iterable[str] = (),
        name: str = "AdamW",
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, name=name)
        patterns = [exclude_from_weight_decay] if isinstance(exclude_from_weight_decay, str) else None
        self._weight_decay, self._excluded = weight_decay, list(map(re.compile, patterns or exclude_from_weight_decay))

    def _decay(self, grad: Gradient, variable: Variable) -> list[Any]:
        if any(pattern.search(variable.op.name) for pattern in self._excluded):
            return []
        share = _scalar(self._lr, variable.dtype) * _scalar(self._weight_decay, variable.dtype)
        return [variable.assign_sub(variable * share)]
