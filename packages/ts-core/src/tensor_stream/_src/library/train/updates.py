"""The ops that update a variable and its slots: one for a dense gradient, and one for some rows of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...graph import dtypes
from ...graph.indexed_slices import IndexedSlices
from ...graph.shapes import merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ...ops.basic.casts import CAST
from ...ops.basic.shape_rules import common_dtype, with_rank
from ...ops.basic.sources import convert_to_tensor
from ...ops.state.scattering import check_rows, merged, rows_of
from ...ops.state.variables import Variable, reference_to


@dataclass
class _StandIn:
    """What a formula reads and writes in place of a variable: all of it or some rows, in the dtype to compute in."""

    value: Value


def _wide(x: Value) -> Value:
    return CAST(x, DstT=dtypes.at_least_float32(x.dtype))


class Update:
    """An optimizer's formula, as ops. It is called as `formula(variable, *slots, *settings, grad, **attrs)`.

    The formula sets the `value` of the variable and of its slots. `gradient_at` is the gradient's place among the
    settings in TensorFlow's op, and `defaults` are the attributes that a graph file may leave out.

    A half type is updated in float32, which the settings may have: in bfloat16, 0.999 is 1.
    """

    def __init__(
        self, name: str, formula: Callable[..., None], slots: int, gradient_at: int, is_sparse: bool, **defaults: Any
    ) -> None:
        self._formula, self._variables, self._at = formula, 1 + slots, 1 + slots + gradient_at
        define = partial(OpDef, dtypes=dtypes.FLOATS, variables=self._variables)
        self._dense = define(f"Apply{name}", self._dense_shape, file_form=FileForm(**defaults))
        self._dense.rewrite(self._update_all)
        self._sparse = None
        if is_sparse:
            form = FileForm("T " * (self._at + 1) + "Tindices T", **defaults)
            self._sparse = define(f"SparseApply{name}", self._sparse_shape, file_form=form)
            self._sparse.rewrite(self._update_rows)

    def build(
        self, state: Sequence[Variable], settings: Sequence[Tensor], grad: Tensor | IndexedSlices, **attrs: Any
    ) -> Tensor:
        inputs = [*map(reference_to, state), *settings]
        if isinstance(grad, IndexedSlices) and self._sparse:
            inputs[self._at : self._at] = map(convert_to_tensor, (grad.values, grad.indices))
            return self._sparse.build(*inputs, **attrs)
        if isinstance(grad, IndexedSlices):
            grad = IndexedSlices(grad.values, grad.indices, convert_to_tensor(state[0].shape))
        inputs.insert(self._at, convert_to_tensor(grad))
        return self._dense.build(*inputs, **attrs)

    def _parts(self, inputs: Sequence[Any], gradient_parts: int) -> tuple[Sequence[Any], list[Any], Sequence[Any]]:
        """The variable and its slots, the settings, and the gradient."""
        end = self._at + gradient_parts
        settings = [*inputs[self._variables : self._at], *inputs[end:]]
        for setting in settings:
            with_rank(setting, 0, "each of an optimizer's settings")
        return inputs[: self._variables], settings, inputs[self._at : end]

    def _dense_shape(self, *inputs: Spec, **_: Any) -> Spec:
        (variable, *slots), settings, (grad,) = self._parts(inputs, 1)
        others = [each for each in settings if each.dtype is not dtypes.at_least_float32(variable.dtype)]
        return Spec(common_dtype(variable, *slots, *others, grad), merge(variable.shape, grad.shape))

    def _sparse_shape(self, *inputs: Spec, **_: Any) -> Spec:
        (variable, *_slots), _settings, (rows, indices) = self._parts(inputs, 2)
        return check_rows(variable, indices, rows)

    def _update_all(self, *inputs: Any, **attrs: Any) -> Any:
        state, settings, (grad,) = self._parts(inputs, 1)
        for variable, value in zip(state, self._stepped([each.value for each in state], settings, grad, attrs)):
            variable.value = value
        return state[0].value

    def _update_rows(self, *inputs: Any, **attrs: Any) -> Any:
        state, settings, (grad, indices) = self._parts(inputs, 2)
        indices, grad = merged(state[0], indices, grad)
        rows = [rows_of(variable, indices) for variable in state]
        for variable, changed in zip(state, self._stepped(rows, settings, grad, attrs)):
            variable.put(indices, changed)
        return state[0].value

    def _stepped(self, state: list[Value], settings: list[Value], grad: Value, attrs: dict[str, Any]) -> list[Value]:
        stand_ins = [_StandIn(_wide(value)) for value in state]
        self._formula(*stand_ins, *map(_wide, settings), _wide(grad), **attrs)
        return [CAST(each.value, DstT=grad.dtype) for each in stand_ins]


def update(
    name: str, slots: int, gradient_at: int, is_sparse: bool = True, **defaults: Any
) -> Callable[[Callable[..., None]], Update]:
    return lambda formula: Update(name, formula, slots, gradient_at, is_sparse, **defaults)
