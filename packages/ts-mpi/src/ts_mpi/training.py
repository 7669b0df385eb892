"""Starting from the same variables, and keeping them the same."""

import operator
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import tensor_stream as tf

from .collectives import BROADCAST, Average, Reduction, build
from .combining import agreed, combined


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

    def compute_gradients(self, *args: Any, **kwargs: Any) -> list[Any]:
        """The optimizer's gradients, combined over the ranks."""
        pairs = self._optimizer.compute_gradients(*args, **kwargs)
        return self._with_gradients(pairs, partial(combined, name=self.get_name()))

    def apply_gradients(self, grads_and_vars: Iterable[Any], *args: Any, **kwargs: Any) -> tf.Operation:
        """The optimizer's update, the same on all ranks. Each gradient that has not been combined is combined first."""
        return self._optimizer.apply_gradients(self._with_gradients(grads_and_vars, self._agreed), *args, **kwargs)

    def get_slot(self, var: tf.Variable, name: str) -> tf.Variable | None:
        return self._optimizer.get_slot(var, name)

    def get_slot_names(self) -> list[str]:
        return self._optimizer.get_slot_names()

    def variables(self) -> list[tf.Variable]:
        return self._optimizer.variables()

    def _agreed(self, *args: Any) -> dict[str, Any]:
        with tf.name_scope(f"{self.get_name()}_agreement"):
            return agreed(*args)

    def _with_gradients(self, grads_and_vars: Iterable[Any], combine: Callable[..., dict[str, Any]]) -> list[Any]:
        """The pairs, with the gradients that `combine` makes of theirs. Labels match them up between the ranks."""
        pairs, labels, uses = list(grads_and_vars), {}, Counter[str]()
        for at, (grad, variable) in enumerate(pairs):
            if grad is not None:
                uses[name := variable.op.name] += 1
                labels[at] = name if uses[name] == 1 else f"{name}#{uses[name]}"
        if not labels:
            return pairs
        with pairs[0][1].graph.as_default():
            grads = {label: _as_gradient(pairs[at][0]) for at, label in labels.items()}
            results = combine(grads, self._reduction, self._sparse_as_dense)
        return [(results[labels[at]] if at in labels else None, variable) for at, (_, variable) in enumerate(pairs)]


def _as_gradient(value: Any) -> Any:
    return value if isinstance(value, tf.IndexedSlices) else tf.convert_to_tensor(value)
