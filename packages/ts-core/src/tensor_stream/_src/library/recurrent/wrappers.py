"""Cells that are made of other cells."""

import itertools
import zlib
from collections.abc import Callable, Sequence
from typing import Any

from ...graph.nesting import flatten, map_nested
from ...graph.shapes import TensorShape
from ...graph.tensor import Tensor
from ...ops.array.concatenation import concat
from ...ops.array.splitting import split
from ...ops.basic.filling import ones
from ...ops.nn.dropout import dropout
from ...variable_scopes import variable_scope
from .base import LSTMStateTuple, RNNCell, check_cell, zip_nested


class MultiRNNCell(RNNCell):
    """A stack of cells, each of which takes the output of the one before. Its state is a tuple of theirs."""

    def __init__(self, cells: Sequence[RNNCell], state_is_tuple: bool = True) -> None:
        super().__init__()
        if not isinstance(cells, list | tuple):
            raise TypeError(f"expected a list of cells, but got {cells!r}")
        if not cells:
            raise ValueError("a MultiRNNCell needs at least one cell")
        if not state_is_tuple and any(isinstance(cell.state_size, list | tuple) for cell in cells):
            raise ValueError("a cell's state is a tuple, so the stack needs state_is_tuple=True")
        self._cells, self._state_is_tuple = list(map(check_cell, cells)), state_is_tuple

    @property
    def state_size(self) -> Any:
        sizes = tuple(cell.state_size for cell in self._cells)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> Any:
        return self._cells[-1].output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        states = tuple(cell.zero_state(batch_size, dtype) for cell in self._cells)
        return states if self._state_is_tuple else concat(states, 1)

    def call(self, inputs: Any, state: Any) -> tuple[Any, Any]:
        if not self._state_is_tuple:
            state = split(state, [cell.state_size for cell in self._cells], axis=1)
        if not isinstance(state, list | tuple) or len(state) != len(self._cells):
            raise ValueError(f"expected a tuple of {len(self._cells)} states, one for each cell, but got {state}")
        states = list(state)
        for index, cell in enumerate(self._cells):
            with variable_scope(f"cell_{index}"):
                inputs, states[index] = cell(inputs, states[index])
        return inputs, tuple(states) if self._state_is_tuple else concat(states, 1)


class _Wrapper(RNNCell):
    """It opens no scope, so the cell's variables have the names that they would have without it."""

    def __init__(self, cell: RNNCell) -> None:
        super().__init__()
        self.wrapped_cell = self._cell = check_cell(cell)
        self._weights = getattr(cell, "_weights", {})

    @property
    def state_size(self) -> Any:
        return self._cell.state_size

    @property
    def output_size(self) -> Any:
        return self._cell.output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        return self._cell.zero_state(batch_size, dtype)

    def _step(self, inputs: Any, state: Any, scope: Any) -> Any:
        return self._cell(inputs, state) if scope is None else self._cell(inputs, state, scope=scope)


class ResidualWrapper(_Wrapper):
    """Adds a cell's inputs to its output, or combines them with `residual_fn(inputs, output)`."""

    def __init__(self, cell: RNNCell, residual_fn: Callable[[Any, Any], Any] | None = None) -> None:
        super().__init__(cell)
        self._combine = residual_fn or (lambda inputs, output: zip_nested(_sum_of_alike, inputs, output))

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        output, state = self._step(inputs, state, scope)
        return self._combine(inputs, output), state


def _sum_of_alike(inputs: Tensor, output: Tensor) -> Tensor:
    if not inputs.shape.is_compatible_with(output.shape):
        raise ValueError(f"cannot add a cell's inputs {inputs.shape} to its output {output.shape}")
    return inputs + output


class _Dropping:
    """Dropout for a cell's inputs, state or output. Each tensor in it has its own seed, and maybe its own mask."""

    def __init__(self, role: str, keep_prob: Any, seed: int | None) -> None:
        if isinstance(keep_prob, int | float) and not 0 <= keep_prob <= 1:
            raise ValueError(f"{role}_keep_prob must be in [0, 1], but is {keep_prob}")
        self._is_active = not (isinstance(keep_prob, int | float) and keep_prob == 1)
        self._role, self._keep_prob, self._seed = role, keep_prob, seed
        self._masks: list[Tensor] = []

    def fix_masks(self, sizes: Any, dtype: Any) -> None:
        if self._is_active:
            if sizes is None or dtype is None:
                raise ValueError("variational_recurrent needs a dtype, and to drop inputs it needs input_size")
            shapes = [[1, *TensorShape(size).as_list()] for size in flatten(sizes)]
            self._masks = [self._dropped(ones(shape, dtype), index) for index, shape in enumerate(shapes)]

    def __call__(self, nested: Any, is_chosen: Any = None) -> Any:
        if not self._is_active:
            return nested
        places = enumerate(itertools.repeat(True) if is_chosen is None else flatten(is_chosen))

        def drop(x: Tensor) -> Tensor:
            index, is_dropped = next(places)
            return self._dropped(x, index) if is_dropped else x

        return map_nested(drop, nested)

    def _dropped(self, x: Tensor, index: int) -> Tensor:
        if self._masks:
            return x * self._masks[index]
        seed = None if self._seed is None else zlib.crc32(f"{self._seed} {self._role} {index}".encode()) >> 1
        return dropout(x, self._keep_prob, seed=seed)


def _without_memory(state: Any) -> Any:
    return LSTMStateTuple(c=False, h=True) if isinstance(state, LSTMStateTuple) else True


def _chosen(visitor: Callable[[Any], Any], state: Any) -> Any:
    """A bool for each tensor of a state. For a part, the visitor gives False, True to look inside, or one for each."""
    verdict = visitor(state)
    if not verdict:
        return map_nested(lambda _: False, state)
    if not isinstance(state, list | tuple):
        return map_nested(lambda _: True, state)
    wanted = verdict if isinstance(verdict, list | tuple) else [True] * len(state)
    return [_chosen(visitor if is_wanted else lambda _: False, part) for is_wanted, part in zip(wanted, state)]


class DropoutWrapper(_Wrapper):
    """Applies dropout to a cell's inputs, output and state, but not to an LSTM's memory.

    With `variational_recurrent`, each run draws one mask for all its steps and examples. That needs `dtype`.
    """

    def __init__(
        self,
        cell: RNNCell,
        input_keep_prob: Any = 1.0,
        output_keep_prob: Any = 1.0,
        state_keep_prob: Any = 1.0,
        variational_recurrent: bool = False,
        input_size: Any = None,
        dtype: Any = None,
        seed: int | None = None,
        dropout_state_filter_visitor: Callable[[Any], Any] | None = None,
    ) -> None:
        super().__init__(cell)
        self._input = _Dropping("input", input_keep_prob, seed)
        self._state = _Dropping("state", state_keep_prob, seed)
        self._output = _Dropping("output", output_keep_prob, seed)
        self._visitor = dropout_state_filter_visitor or _without_memory
        if variational_recurrent:
            self._input.fix_masks(input_size, dtype)
            self._state.fix_masks(cell.state_size, dtype)
            self._output.fix_masks(cell.output_size, dtype)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        output, state = self._step(self._input(inputs), state, scope)
        return self._output(output), self._state(state, _chosen(self._visitor, state))
