"""Starting from the same variables, and keeping them the same."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import tensor_stream as tf

from .collectives import BROADCAST, Average, Reduction, allreduce_all, build
from .runs import communicates


def broadcast_variables(variables: Iterable[tf.Variable], root_rank: int) -> tf.Operation:
    """An operation that gives the variables their values on `root_rank`. It refuses ranks whose variables differ."""
    by_name = dict(sorted({variable.op.name: variable for variable in variables}.items()))
    if not by_name:
        raise ValueError("there are no variables to broadcast; build the model first")
    values = build(BROADCAST, by_name, "broadcast_variables", root_rank=operator.index(root_rank))
    return tf.group([variable.assign(values[name]) for name, variable in by_name.items()])


def broadcast_global_variables(root_rank: int) -> tf.Operation:
    """`broadcast_variables` for all the global variables made so far, an optimizer's slots among them."""
    return broadcast_variables(tf.global_variables(), root_rank)


class DistributedOptimizer(tf.train.Optimizer):
    """`optimizer`, with the mean of all the ranks' gradients, or with `op=Sum` their sum.

    `sparse_as_dense` sends a sparse gradient whole, which is faster if a step touches much of the variable.
    """

    def __init__(
        self,
        optimizer: tf.train.Optimizer,
        name: str | None = None,
        use_locking: bool = False,
        *,
        sparse_as_dense: bool = False,
        op: Reduction = Average,
    ) -> None:
        if not isinstance(optimizer, tf.train.Optimizer):
            raise TypeError(f"`optimizer` must be a tf.train.Optimizer, not {optimizer!r}")
        super().__init__(use_locking, name or f"Distributed{type(optimizer).__name__}")
        self._optimizer, self._sparse_as_dense, self._reduction = optimizer, sparse_as_dense, op
        self._has_computed = False

    def compute_gradients(self, *args: Any, **kwargs: Any) -> list[Any]:
        """The optimizer's gradients, combined over the ranks."""
        self._has_computed = True
        return self._combined(self._optimizer.compute_gradients(*args, **kwargs))

    def apply_gradients(self, grads_and_vars: Iterable[Any], *args: Any, **kwargs: Any) -> tf.Operation:
        """The optimizer's update. Gradients that nothing has combined, as from `tf.gradients`, are combined first."""
        pairs = list(grads_and_vars)
        grads = [grad.op for grad, _ in pairs if isinstance(grad, tf.Tensor | tf.IndexedSlices)]
        if not (self._has_computed or communicates(grads)):
            pairs = self._combined(pairs)
        return self._optimizer.apply_gradients(pairs, *args, **kwargs)

    def get_slot(self, var: tf.Variable, name: str) -> tf.Variable | None:
        return self._optimizer.get_slot(var, name)

    def get_slot_names(self) -> list[str]:
        return self._optimizer.get_slot_names()

    def variables(self) -> list[tf.Variable]:
        return self._optimizer.variables()

    def _combined(self, pairs: Sequence[Any]) -> list[Any]:
        grads = {variable.op.name: grad for grad, variable in pairs if grad is not None}
        if self._sparse_as_dense:
            grads = {name: tf.convert_to_tensor(grad) for name, grad in grads.items()}
        combined = allreduce_all(grads, self._reduction, self.get_name())
        return [(combined.get(variable.op.name), variable) for _, variable in pairs]
