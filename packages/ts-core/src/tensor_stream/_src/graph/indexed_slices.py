"""Sparse gradients."""

from collections.abc import Callable
from copy import copy
from typing import Any, NamedTuple, Self

from .dtypes import DType
from .graph import Graph
from .operation import Operation
from .operators import Operators
from .tensor import Tensor


class IndexedSlices(Operators[Tensor]):
    """A tensor of `dense_shape` that is zero but for the rows `indices`, which are `values`. Repeated rows add up.

    Optimizers update only those rows. `cast`, `identity`, `-` and clipping keep it sparse, and other ops take it as
    the dense tensor.
    """

    _axis = 0

    def __init__(self, values: Tensor, indices: Tensor, dense_shape: Tensor | None = None) -> None:
        self.values, self.indices, self.dense_shape = values, indices, dense_shape

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    @property
    def graph(self) -> Graph:
        return self.values.graph

    @property
    def op(self) -> Operation:
        return self.values.op

    @property
    def name(self) -> str:
        return self.values.name

    def _with(self, values: Tensor, indices: Tensor, dense_shape: Tensor | None) -> Self:
        """Other slices of the same kind."""
        twin = copy(self)
        twin.values, twin.indices, twin.dense_shape = values, indices, dense_shape
        return twin

    def _map(self, function: Callable[[Tensor], Tensor]) -> Any:
        """The same rows, with `function` of their values. It must leave zeros as they are."""
        return self._with(function(self.values), self.indices, self.dense_shape)

    def __neg__(self) -> Any:
        return self._map(Tensor.__neg__)

    def _operate(self, op_type: str, name: str, *operands: Any) -> Tensor:
        return self.values._operate(op_type, name, *operands)

    def __repr__(self) -> str:
        return f"IndexedSlices(values={self.values!r}, indices={self.indices!r})"


class PendingSlices(IndexedSlices):
    """A dense gradient whose slices have not been added up yet. Programs never see one.

    A loop collects the slices of all its iterations, where a dense sum would cost the whole tensor in each. They lie
    along `axis` of the dense tensor, and that axis comes first in `values`.
    """

    def __init__(self, values: Tensor, indices: Tensor, dense_shape: Tensor | None, axis: int = 0) -> None:
        super().__init__(values, indices, dense_shape)
        self._axis = axis


class IndexedSlicesValue(NamedTuple):
    """What fetching IndexedSlices gives."""

    values: Any
    indices: Any
    dense_shape: Any
