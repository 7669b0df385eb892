"""Minimising a loss with SciPy."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ....autodiff.backprop import gradients
from ....graph.defaults import Runner, get_default_session
from ....graph.dtypes import Array
from ....graph.graph import GraphKeys
from ....graph.tensor import Tensor
from ....namespaces import from_extra
from ....ops.array.concatenation import concat
from ....ops.basic.casts import cast
from ....ops.basic.control import group
from ....ops.basic.shapes import reshape
from ....ops.basic.sources import convert_to_tensor, placeholder
from ....ops.state.variables import Variable


class ScipyOptimizerInterface:
    """Minimises a scalar with `scipy.optimize.minimize`, which is given the other keywords. The default is L-BFGS-B.

    `equalities` are scalars to hold at zero, and `inequalities` scalars to keep from being negative. `var_to_bounds`
    maps a variable to `(low, high)`, each of which broadcasts to its shape or is None.
    """

    def __init__(
        self,
        loss: Any,
        var_list: Iterable[Variable] | None = None,
        equalities: Sequence[Tensor] | None = None,
        inequalities: Sequence[Tensor] | None = None,
        var_to_bounds: Mapping[Variable, tuple[Any, Any]] | None = None,
        **optimizer_kwargs: Any,
    ) -> None:
        if taken := {"fun", "x0", "jac", "bounds", "constraints", "callback"} & set(optimizer_kwargs):
            raise ValueError(
                f"{sorted(taken)} cannot be passed to SciPy; use var_to_bounds, equalities or step_callback"
            )
        self.optimizer_kwargs, graph = optimizer_kwargs, loss.graph
        self._variables = list(graph.get_collection(GraphKeys.TRAINABLE_VARIABLES) if var_list is None else var_list)
        if not self._variables:
            raise ValueError("there are no variables to optimize")
        self._ends = np.cumsum([variable.shape.num_elements() for variable in self._variables])
        self._bounds = None if var_to_bounds is None else self._packed_bounds(var_to_bounds)
        with graph.as_default():
            self._loss = self._with_gradient(loss)
            kinds = {"eq": equalities or (), "ineq": inequalities or ()}
            self._constraints = [(kind, self._with_gradient(y)) for kind, ys in kinds.items() for y in ys]
            self._results = [placeholder(variable.dtype, variable.shape) for variable in self._variables]
            self._store = group(list(map(Variable.assign, self._variables, self._results)))

    def minimize(
        self,
        session: Runner | None = None,
        feed_dict: Mapping[Any, Any] | None = None,
        fetches: Sequence[Any] | None = None,
        step_callback: Callable[[Array], Any] | None = None,
        loss_callback: Callable[..., Any] | None = None,
        **run_kwargs: Any,
    ) -> None:
        """Run the whole minimisation, and then store its result in the variables.

        `loss_callback(*fetched)` is called at each evaluation of the loss, and `step_callback` after each step, with
        all the variables' values as one vector.
        """
        with from_extra("programs", "scipy"):
            from scipy import optimize
        if (runner := session or get_default_session()) is None:
            raise ValueError("there is no default session to minimize in; pass one or use `with session:`")

        def run(tensors: Any, point: Array) -> Any:
            return runner.run(tensors, {**(feed_dict or {}), **self._unpacked(point, self._variables)}, **run_kwargs)

        def objective(point: Array) -> tuple[float, Array]:
            (loss, slope), fetched = run((self._loss, list(fetches or ())), point)
            if loss_callback:
                loss_callback(*fetched)
            return float(loss), slope.astype(float)

        def at(tensor: Tensor) -> Callable[[Array], Array]:
            return lambda point: np.asarray(run(tensor, point), float)

        result = optimize.minimize(
            objective,
            np.concatenate(runner.run(self._variables), axis=None, dtype=float),
            jac=True,
            bounds=self._bounds,
            constraints=[{"type": kind, "fun": at(y), "jac": at(slope)} for kind, (y, slope) in self._constraints],
            callback=step_callback and (lambda point, *_: step_callback(point)),
            **{"method": "L-BFGS-B", **self.optimizer_kwargs},
        )
        runner.run(self._store, self._unpacked(result.x, self._results), **run_kwargs)

    def _with_gradient(self, y: Any) -> tuple[Tensor, Tensor]:
        """A scalar, and its gradient as one vector, which a device hands over in one transfer."""
        y = reshape(convert_to_tensor(y), [])
        grads = gradients(y, self._variables, unconnected_gradients="zero")
        return y, concat([cast(reshape(grad, [-1]), y.dtype) for grad in grads], 0)

    def _unpacked(self, point: Array, targets: Sequence[Any]) -> dict[Any, Array]:
        parts = zip(targets, np.split(point, self._ends[:-1]))
        return {target: part.reshape(target.shape.as_list()).astype(target.dtype.numpy) for target, part in parts}

    def _packed_bounds(self, bounds: Mapping[Variable, tuple[Any, Any]]) -> list[tuple[Any, Any]]:
        pairs: list[tuple[Any, Any]] = []
        for variable in self._variables:
            sizes = [int(size) for size in variable.shape]
            low, high = (np.broadcast_to(each, sizes) for each in bounds.get(variable, (None, None)))
            pairs += zip(low.flat, high.flat)
        return pairs
