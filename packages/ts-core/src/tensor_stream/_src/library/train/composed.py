"""The base of the optimizers whose step is built from ordinary ops."""

from ...graph.indexed_slices import IndexedSlices
from ...graph.operation import Operation
from ...graph.tensor import Tensor
from ...ops.array.gathering import gather
from ...ops.basic.control import group
from ...ops.state.scattering import scatter_update
from ...ops.state.variables import Variable
from .optimizer import Optimizer


class ComposedOptimizer(Optimizer):
    """A sparse gradient steps only its own rows."""

    _slot_names: tuple[str, ...] = ()

    def _stepped(self, grad: Tensor, *state: Tensor) -> list[Tensor]:
        """The next values of a variable and its slots."""
        raise NotImplementedError

    def _apply_dense(self, grad: Tensor, var: Variable) -> Operation:
        state = self._state(var)
        return group(*map(Variable.assign, state, self._stepped(grad, *(each.read_value() for each in state))))

    def _apply_sparse(self, grad: IndexedSlices, var: Variable) -> Operation:
        state = self._state(var)
        stepped = self._stepped(grad.values, *(gather(each, grad.indices) for each in state))
        return group([scatter_update(each, grad.indices, rows) for each, rows in zip(state, stepped)])

    def _state(self, var: Variable) -> list[Variable]:
        return [var, *(self._slots[name][var] for name in self._slot_names)]
