"""The memory of a compiled segment. It grows with the segment's open sizes, and never shrinks."""

from collections.abc import Callable, Collection
from operator import gt
from typing import Any

from tensor_stream.backend import Array, Segment, errors, sizes

from ..compiler import Compiled
from ..ir.sizes import current, formula_of, is_open
from ..ir.terms import Memory, Term
from ..passes.memory import Block, assign_blocks
from .arrays import BufferArray, Spares
from .driver import Driver

_WORTH_SAVING = 2**26  # in bytes; a smaller buffer that is outgrown doubles, as it will be outgrown again


class Buffers:
    """`fixed` has the constants, and scratch memory for all that need not outlast a run."""

    def __init__(self, segment: Segment, compiled: Compiled, driver: Driver, fed: Collection[Term]) -> None:
        self._compiled, self._driver, self._fed = compiled, driver, fed
        memory = compiled.memory
        resident = {memory[value] for value in (*segment.inputs, *segment.outputs)}
        self._constants: dict[Term, Array] = {}
        self._uses: list[dict[Term, None]] = []
        for launch in compiled.launches:
            terms = [
                argument for argument in launch.arguments if isinstance(argument, Term) and argument not in resident
            ]
            self._constants |= {
                t: t.value.constant for t in terms if isinstance(t, Memory) and t.value.constant is not None
            }
            self._uses.append(dict.fromkeys(term for term in terms if term not in self._constants))
        self._lasting = [
            *(memory[x] for x in segment.fetches if memory[x] not in resident),
            *(fed if segment.scan else ()),
        ]
        self.fresh = [value for value in segment.outputs if value not in segment.replaces]
        terms = [*fed, *(term for terms in self._uses for term in terms), *(memory[value] for value in self.fresh)]
        self._open = {formula_of(term.size): term.size for term in terms if is_open(term.size)}
        self._needed = sizes.SizeTable(self._open.values())
        self._shapes = sizes.SizeTable(value.shape for value in self.fresh)
        self._room: dict[str, int] = {}  # in elements, for each open size
        self.fixed: dict[Term, Any] = {}
        self._outputs: list[tuple[Any, Spares, int]] = []
        self.own_bytes = 0

    @property
    def are_too_small(self) -> bool:
        return any(map(gt, self._needed(), self._room.values()))

    @property
    def scratch_bytes(self) -> int:
        """What the run in progress needs."""
        blocks = self._blocks(lambda term: current(term.size) * term.dtype.size)
        return sum(block.size for block in set(blocks.values()))

    def _blocks(self, bytes_of: Callable[[Term], int]) -> dict[Term, Block]:
        return assign_blocks(self._uses, self._fed, self._lasting, bytes_of, self._driver.heap.largest)

    def allocate(self) -> None:
        room = {text: _grown(self._room.get(text), size) for text, size in zip(self._open, self._needed())}

        def bytes_of(term: Term) -> int:
            return (room[formula_of(term.size)] if is_open(term.size) else term.size) * term.dtype.size

        self.fixed, self._outputs, driver, blocks = {}, [], self._driver, self._blocks(bytes_of)
        fixed = {term: self._for(term, driver.scratch, *block) for term, block in blocks.items()}
        fixed |= {term: self._for(term, driver.constant, array) for term, array in self._constants.items()}
        outputs = [(value.dtype.numpy, Spares(), bytes_of(self._compiled.memory[value])) for value in self.fresh]
        self.own_bytes = sum(array.nbytes for array in self._constants.values()) + sum(size for *_, size in outputs)
        self.fixed, self._outputs, self._room = fixed, outputs, room

    def _for(self, term: Term, get: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return get(*arguments)
        except errors.ResourceExhaustedError as error:
            raise error._at(self._compiled.origin(term), error) from None

    def add_outputs(self, arrays: list[BufferArray]) -> None:
        """Append new memory for each of the `fresh` outputs."""
        first, empty = len(arrays), self._driver.heap.empty
        try:
            arrays.extend(empty(shape, *output) for shape, output in zip(self._shapes(), self._outputs))
        except errors.ResourceExhaustedError as error:
            raise error._at(
                self._compiled.origin(self._compiled.memory[self.fresh[len(arrays) - first]]), error
            ) from None

    def drop_spares(self) -> None:
        for _, spares, _ in self._outputs:
            spares.clear()


def _grown(room: int | None, size: int) -> int:
    if room is None or size <= room:
        return room or size
    return max(size, 2 * room) if 8 * size < _WORTH_SAVING else size
