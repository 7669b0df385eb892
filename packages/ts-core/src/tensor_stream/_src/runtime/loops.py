"""Drives the loops that are no scans. What an iteration carries or tapes stays on its device."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Protocol

import numpy as np

from ..graph import errors
from ..graph.dtypes import Array
from ..graph.tensor import Tensor
from ..ops.basic.callbacks import box
from ..planning.data import Datum, Taped
from ..planning.loops import PASSED, Loop
from ..planning.subgraph import Subgraph

Data = dict[Hashable, Any]


class StageRunner(Protocol):
    def through(self, subgraph: Subgraph, data: Data) -> object: ...

    def restore_point(self) -> Callable[[], None]:
        """A function that takes back the draws and the writes from now on."""


def run_loop(loop: Loop, outer: Data, runner: StageRunner) -> None:
    """Put a loop's outputs among the `outer` data."""
    if loop.unchecked_iteration:
        take_back = runner.restore_point()
        with suppress(errors.InvalidArgumentError):  # which may only follow from a failed check
            if _iterate(loop, loop.unchecked_iteration, outer, runner.through):
                return
        take_back()
    _iterate(loop, loop.iteration, outer, runner.through)


def _iterate(loop: Loop, iteration: Subgraph, outer: Data, run: Callable[[Subgraph, Data], object]) -> bool:
    """Says whether the checks that were put off have held."""
    carried, captured = _shared([outer[x] for x in loop.initial]), captured_by(loop, outer)
    captured[PASSED] = Datum.of(np.array(True))
    rows: list[list[Datum]] = []
    tape: list[Data] = []
    to_undo = _frames_on_tape(loop, outer) if loop.is_backward else iter(())
    if loop.predicate is not None:
        run(loop.first_test, data := captured | dict(zip(loop.tested, carried)))
    while (taped := next(to_undo, None)) is not None or (loop.predicate is not None and data[loop.predicate].on(None)):
        data = captured | taped if taped else captured.copy()
        data.update(zip(loop.parameters, carried))
        run(iteration, data)
        captured[PASSED] = data[PASSED]
        carried = [data[tensor] for tensor in loop.results]
        if loop.collected:
            rows.append([data[tensor] for tensor in loop.collected])
        if loop.has_tape:
            tape.append(_for_gradient(loop.iteration, data))
    outer.update(zip(loop.finals, _shared(carried)))
    for at, (tensor, joined) in enumerate(loop.collected.items()):
        outer[joined] = Datum.of(_joined(loop, tensor, [row[at].on(None) for row in rows]))
    outer[loop.op.outputs[-1]] = Datum.of(box(tape))
    return bool(captured[PASSED].on(None))


def captured_by(loop: Loop, outer: Data) -> Data:
    return {tensor: outer[tensor] for tensor in loop.captured if tensor in outer}


def _shared(data: list[Datum]) -> list[Datum]:
    for datum in data:
        datum.is_private = False
    return data


def _for_gradient(iteration: Subgraph, data: Data) -> Data:
    kept = {
        key: datum for key, datum in data.items() if (key.tape if isinstance(key, Taped) else key) in iteration.kept
    }
    return kept | {tensor: Datum({}, data[tensor].shape) for tensor in iteration.measured if tensor in data}


def _frames_on_tape(loop: Loop, outer: Data) -> Iterator[Data]:
    """What each forward iteration has kept, from the last to the first."""
    if Taped(loop.tape, loop.tape) not in outer:
        yield from reversed(outer[loop.tape].on(None).item())
        return
    parts = {key: datum for key, datum in outer.items() if isinstance(key, Taped) and key.tape is loop.tape}
    for at in reversed(range(parts[Taped(loop.tape, loop.tape)].on(None))):
        yield {
            key.tensor: Datum.of(datum.on(None)[at, ...]) if key.is_stacked else datum for key, datum in parts.items()
        }


def _joined(loop: Loop, tensor: Tensor, pieces: Sequence[Array]) -> Array:
    if not pieces:
        return np.empty([0, *(size or 0 for size in (tensor._spec.shape or ())[1:])], tensor.dtype.numpy)
    if len(shapes := {piece.shape[1:] for piece in pieces}) > 1:
        problem = f"every iteration must give '{tensor.name}' the same shape, but it has {sorted(shapes)}"
        raise errors.InvalidArgumentError._at(loop.op, problem)
    return np.concatenate(pieces)
