"""Shares scratch buffers between terms that are never alive together."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from ..ir.terms import Term


class Block(NamedTuple):
    """The `number`th scratch buffer of `size` bytes."""

    size: int
    number: int


def assign_blocks(
    uses: Sequence[Collection[Term]],
    from_start: Collection[Term],
    to_end: Collection[Term],
    bytes_of: Callable[[Term], int],
    largest: int,
) -> dict[Term, Block]:
    """A block for each term, given the terms that each launch uses, and the size of the largest buffer."""
    steps = [from_start, *uses, to_end]
    last_use = {term: step for step, terms in enumerate(steps) for term in terms}
    blocks: dict[Term, Block] = {}
    free: dict[int, list[Block]] = defaultdict(list)
    made: Counter[int] = Counter()
    for step, terms in enumerate(steps):
        for term in terms:
            if term not in blocks:
                needed = bytes_of(term)
                size = max(min(_rounded(needed), largest), needed)
                if not free[size]:
                    free[size].append(Block(size, made[size]))
                    made[size] += 1
                blocks[term] = free[size].pop()
        for term in terms:
            if last_use[term] == step:
                free[blocks[term].size].append(blocks[term])
    return blocks


def _rounded(size: int) -> int:
    """Four sizes to each doubling, so that similar terms, and plans for similar batches, can share."""
    step = max(1 << max(size.bit_length() - 3, 0), 256)
    return -(-size // step) * step
