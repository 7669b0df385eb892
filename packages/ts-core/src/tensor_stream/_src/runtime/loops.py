"""Runs loops. What an iteration carries or tapes stays on its device; what it collects is joined on the host."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from ..graph import errors
from ..graph.dtypes import Array
from ..graph.tensor import Tensor
from ..ops.basic.callbacks import box
from ..planning.loops import Iteration, Loop
from ..planning.lowering import Form, Lowering
from .cache import Cache
from .store import Store

if TYPE_CHECKING:
    from .execution import Executable

_SHAPES_KEPT = 64


class _Frame(NamedTuple):
    """What one iteration has kept for the gradient."""

    iteration: Iteration | None
    arrays: Sequence[Any]


class LoopRunner:
    def __init__(self, loop: Loop, compiled: Callable[[Lowering], Executable]) -> None:
        self._loop, self._compiled = loop, compiled
        self._initial = tuple(operand.form for operand in loop.operands[: loop.count])
        self._first_test = None if loop.is_backward else compiled(loop.first_test())
        self._iterations: Cache[Executable] = Cache(_SHAPES_KEPT)

    def iteration(self, forms: tuple[Form, ...] | None = None, forward: Iteration | None = None) -> Executable:
        """The plan for carried values of these forms, or of their first ones."""
        forms = self._initial if forms is None else forms
        return self._iterations.get((forms, forward), lambda: self._compiled(self._loop.iteration(forms, forward)))

    def run(self, operands: list[Any], store: Store) -> tuple[tuple[Form, ...], list[Any]]:
        """The forms and the arrays of the carried values, the collected ones and the tape."""
        loop, count, forms = self._loop, self._loop.count, self._initial
        carried, captured, end = operands[:count], operands[count + loop.is_backward :], count + len(loop.collected)
        to_undo: list[_Frame] = list(operands[count].item()) if loop.is_backward else []
        goes_on: Any = to_undo
        if self._first_test:  # a condition may write variables too
            last, (*written, goes_on) = self._first_test.call(operands, store)
            own = count - len(written)
            carried, forms = [*carried[:own], *written], (*forms[:own], *last.forms[:-1])
        rows, tape = [], []
        while goes_on:
            forward, taped = to_undo.pop() if to_undo else _Frame(None, ())
            last, results = self.iteration(forms, forward).call([*carried, *captured, *taped], store)
            carried, forms = results[:count], last.forms[:count]
            goes_on = to_undo if loop.is_backward else results.pop()
            if loop.collected:
                rows.append(results[count:end])
            if loop.has_tape:
                tape.append(_Frame(cast(Iteration, last.stage.lowering), results[end:]))
        on_host = [*(self._joined(x, [row[at] for row in rows]) for at, x in enumerate(loop.collected)), box(tape)]
        return (*forms, *(Form(array.shape) for array in on_host)), [*carried, *on_host]

    def _joined(self, tensor: Tensor, pieces: list[Array]) -> Array:
        if not pieces:
            return np.empty([0, *(size or 0 for size in (tensor._spec.shape or ())[1:])], tensor.dtype.numpy)
        if len(shapes := {piece.shape[1:] for piece in pieces}) > 1:
            problem = f"every iteration must give '{tensor.name}' the same shape, but it has {sorted(shapes)}"
            raise errors.InvalidArgumentError._at(self._loop.op, problem)
        return np.concatenate(pieces)
