"""What a recurrent cell is."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ...graph.dtypes import DType
from ...graph.nesting import flatten, map_nested, pack_like
from ...graph.scopes import name_scope
from ...graph.shapes import TensorShape
from ...graph.tensor import Tensor
from ...ops.array.concatenation import concat
from ...ops.basic.casts import cast
from ...ops.basic.filling import zeros
from ...ops.basic.shapes import reshape, shape
from ...ops.basic.sources import as_indices, convert_to_tensor
from ...variable_scopes import get_variable_scope, variable_scope
from ..layers.base import Layer


class LSTMStateTuple(NamedTuple):
    """An LSTM's state: its memory `c` and its output `h`."""

    c: Any
    h: Any

    @property
    def dtype(self) -> DType:
        if self.c.dtype != self.h.dtype:
            raise TypeError(f"the parts of this state have different dtypes: {self.c.dtype} and {self.h.dtype}")
        dtype: DType = self.c.dtype
        return dtype


class RNNCell(Layer):
    """One step of a recurrent network: `cell(inputs, state)` gives `(output, new_state)`.

    A subclass has `state_size` and `output_size`, and overrides `call(inputs, state)` or `__call__`.
    """

    @property
    def state_size(self) -> Any:
        """The size or the TensorShape of one example's state, or a nesting of them."""
        raise NotImplementedError(f"{type(self).__name__} must define state_size")

    @property
    def output_size(self) -> Any:
        """The same for its output."""
        raise NotImplementedError(f"{type(self).__name__} must define output_size")

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        # Reopening the current scope frees the default name afterwards, so another cell of this class gets it too.
        with variable_scope(get_variable_scope(), auxiliary_name_scope=False):
            return super().__call__(inputs, state, scope=scope)

    def get_initial_state(self, inputs: Any = None, batch_size: Any = None, dtype: Any = None) -> Any:
        """`zero_state`, for the batch and the dtype of `inputs` if they are given."""
        if inputs is not None:
            inputs = convert_to_tensor(inputs)
            batch_size, dtype = inputs.shape[0].value or shape(inputs)[0], inputs.dtype
        if batch_size is None or dtype is None:
            raise ValueError("an initial state needs inputs, or else a batch_size and a dtype")
        return self.zero_state(batch_size, dtype)

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        """A state of zeros. `batch_size` is a number or a scalar tensor."""
        with name_scope(f"{type(self).__name__.lstrip('_')}ZeroState", values=[batch_size]):
            return map_nested(lambda size: _zeros(batch_size, size, dtype), self.state_size)


def _zeros(batch_size: Any, size: Any, dtype: Any) -> Tensor:
    batch = reshape(cast(as_indices(batch_size), "int32"), [1])
    return zeros(concat([batch, as_indices(TensorShape(size).as_list())], 0), dtype)


def check_cell(cell: Any) -> Any:
    """Anything that acts like a cell will do."""
    if not callable(cell) or isinstance(cell, type) or not {"state_size", "output_size"} <= set(dir(cell)):
        raise TypeError(f"expected an RNNCell, which is callable and has state_size and output_size, but got {cell!r}")
    return cell


def zip_nested(function: Callable[[Any, Any], Any], first: Any, second: Any) -> Any:
    """`function` of each pair of leaves, nested like `second`."""
    return pack_like(second, [function(*pair) for pair in zip(flatten(first), flatten(second), strict=True)])
