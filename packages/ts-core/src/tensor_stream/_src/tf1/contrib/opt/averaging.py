"""An optimizer that keeps moving averages of the variables that it trains."""

from collections.abc import Iterable
from typing import Any

import tensor_stream as tf

from ....graph.operation import Operation
from ....library.train.optimizer import GradientPair, Optimizer
from ....ops.state.variables import Variable


class MovingAverageOptimizer(Optimizer):
    """Takes `opt`'s step, and then updates the averages."""

    def __init__(
        self, opt: Optimizer, average_decay: Any = 0.9999, num_updates: Any = None, sequential_update: bool = True
    ) -> None:
        super().__init__(False, "MovingAverageOptimizer")
        self._optimizer, self._averages = opt, tf.train.ExponentialMovingAverage(average_decay, num_updates)
        self._partners: dict[Variable, Variable] = {}

    def compute_gradients(self, *args: Any, **kwargs: Any) -> list[GradientPair]:
        """Those of `opt`."""
        return self._optimizer.compute_gradients(*args, **kwargs)

    def apply_gradients(
        self, grads_and_vars: Iterable[GradientPair], global_step: Variable | None = None, name: str | None = None
    ) -> Operation:
        """The step, and the update of the averages."""
        pairs = list(grads_and_vars)
        variables = [variable for grad, variable in pairs if grad is not None]
        with tf.control_dependencies([self._optimizer.apply_gradients(pairs, global_step, name)]):
            step = tf.group(self._averages.apply(variables), name="train_with_avg")
        for variable in variables:
            average = self._averages.average(variable)
            self._partners |= {variable: average, average: variable}
        return step

    def swapping_saver(self, var_list: Any = None, name: str = "swapping_saver", **kwargs: Any) -> Any:
        """A Saver that writes each average under its variable's name, and each variable under its average's."""
        if not self._partners:
            raise RuntimeError("call minimize or apply_gradients before swapping_saver")
        variables = tf.global_variables() if var_list is None else var_list
        by_name = variables if isinstance(variables, dict) else {x.op.name: x for x in variables}
        return tf.train.Saver({key: self._partners.get(x, x) for key, x in by_name.items()}, name=name, **kwargs)
