"""Training in float16 under a loss scale."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from ...autodiff.backprop import Gradient
from ...graph import dtypes
from ...graph.graph import GraphKeys, get_default_graph, graph_of
from ...graph.indexed_slices import IndexedSlices
from ...graph.operation import Operation
from ...graph.tensor import Tensor
from ...ops.basic.casts import cast
from ...ops.basic.control import group
from ...ops.basic.sources import convert_to_tensor
from ...ops.state.conditional_writes import write_only_if
from ...ops.state.variables import Variable
from .loss_scales import FixedLossScale, as_loss_scale
from .optimizer import GradientPair, Optimizer


class MixedPrecisionLossScaleOptimizer(Optimizer):
    """`opt`, on a loss that is scaled by `loss_scale`: "dynamic", a number or a `LossScale`.

    A step that the scale skips leaves every variable, slot and `global_step` as it was. The device decides that alone.
    """

    def __init__(self, opt: Optimizer, loss_scale: Any) -> None:
        if not isinstance(opt, Optimizer):
            raise ValueError(f"opt must be a tf.train.Optimizer, not {type(opt).__name__}")
        super().__init__(opt._use_locking, opt.get_name())
        self._optimizer, self._loss_scale = opt, as_loss_scale(loss_scale)

    def compute_gradients(
        self,
        loss: Any,
        var_list: Any = None,
        gate_gradients: Any = None,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: Any = None,
    ) -> list[GradientPair]:
        loss = convert_to_tensor(loss() if callable(loss) else loss)
        with loss.graph.as_default():
            scale = self._loss_scale()
            loss.graph._scaled_losses.add(scaled := loss * cast(scale, loss.dtype))
            pairs = self._optimizer.compute_gradients(scaled, var_list, grad_loss=grad_loss)
            reciprocal = 1 / scale
            return [(None if grad is None else _times(grad, reciprocal), variable) for grad, variable in pairs]

    def apply_gradients(
        self, grads_and_vars: Iterable[GradientPair], global_step: Variable | None = None, name: str | None = None
    ) -> Operation:
        pairs = list(grads_and_vars)
        if isinstance(self._loss_scale, FixedLossScale):
            return self._optimizer.apply_gradients(pairs, global_step, name)
        graph, name = graph_of(variable for _, variable in pairs), name or self.get_name()
        train_ops = graph.get_collection(GraphKeys.TRAIN_OP)
        with graph.as_default():
            # TensorFlow has two conds here, and its checkpoints have the second's scope in the names of Adam's powers.
            with graph.name_scope("cond"):
                adapt, applies = self._loss_scale.update([grad for grad, _ in pairs])
            with graph.name_scope("cond"):
                step = write_only_if(applies, partial(self._optimizer.apply_gradients, pairs, global_step, name))
            train = group(step, adapt, name=name)
        # The wrapped optimizer's op is no training step: run alone, it would skip nothing.
        graph.get_collection_ref(GraphKeys.TRAIN_OP)[:] = [*train_ops, train]
        return train

    def get_slot(self, var: Variable, name: str) -> Variable | None:
        return self._optimizer.get_slot(var, name)

    def get_slot_names(self) -> list[str]:
        return self._optimizer.get_slot_names()

    def variables(self) -> list[Variable]:
        return [*self._optimizer.variables(), *self._loss_scale._variables]


def _times(grad: Gradient, factor: Tensor) -> Gradient:
    def times(values: Tensor) -> Tensor:
        wide = dtypes.at_least_float32(values.dtype)  # float16 may not hold the factor
        return cast(cast(values, wide) * cast(factor, wide), values.dtype)

    return (
        grad._with(times(grad.values), grad.indices, grad.dense_shape)
        if isinstance(grad, IndexedSlices)
        else times(grad)
    )


def enable_mixed_precision_graph_rewrite(opt: Optimizer, loss_scale: Any = "dynamic") -> Optimizer:
    """Set the default graph's `precision` to "float16", and give `opt` in a `MixedPrecisionLossScaleOptimizer`."""
    if isinstance(opt, MixedPrecisionLossScaleOptimizer):
        raise ValueError("opt has a loss scale already; pass the optimizer that it wraps")
    wrapped = MixedPrecisionLossScaleOptimizer(opt, loss_scale)
    get_default_graph().precision = "float16"
    return wrapped


def disable_mixed_precision_graph_rewrite() -> None:
    """Set the default graph's `precision` back to None. Its optimizers go on scaling the loss."""
    get_default_graph().precision = None
