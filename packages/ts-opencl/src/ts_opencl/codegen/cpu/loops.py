"""Loops over explicit vectors on a CPU, and their hints to its caches."""

from collections.abc import Callable, Iterable

from tensor_stream.backend import nominal

from ...ir.sizes import is_open, power_of_two
from ...ir.terms import Term
from ...passes.tasks import Task
from ..function import Function, block
from ..schedule import Limits
from ..scope import Scope

BEYOND_CACHES = 2**20  # in elements
_WORTH_STREAMING = 2**25  # in bytes: no cache would still hold it when it is next read


def widest_for(task: Task, limits: Limits) -> int:
    """An expensive function is one long chain of instructions, and two registers' chains overlap."""
    is_expensive = any(term.is_expensive for term in task.members)
    return min(2 * limits.floats, 16) if is_expensive and limits.floats >= 8 else limits.floats


def width_for(length: int, widest: int) -> int:
    return widest if is_open(length) else min(widest, power_of_two(length))


def along_row(length: int, width: int, begin: str, end: str, body: Callable[[int, int], str]) -> str:
    """Loops `column` over a range that starts at a multiple of `width`. `body(width, lanes)` gives the code."""
    parts = [f"int column = {begin};"]
    if is_open(length) or length >= width:
        parts.append(block(f"for (; column + {width} <= {end}; column += {width})", body(width, width)))
    if is_open(length):
        parts.append(block(f"for (; column < {end}; column++)", body(1, 1)))
    elif length % width:
        parts.append(block(f"if (column < {end})", body(width, length % width)))
    return block("", "\n".join(parts))


def transposed_fours(c_type: str, width: int, address: Callable[[int], str]) -> str:
    """Loads four neighbours from each lane's `address`, and declares vectors `transposed0` to `transposed3` of them.

    The shuffles stay within groups of four lanes, where they are cheapest.
    """

    def loaded(first: int) -> str:
        return ", ".join(f"vload4(0, {address(lane)})" for lane in range(first, width, 4))

    def paired(a: str, b: str, first: int) -> str:
        lanes = (group + at for group in range(0, width, 4) for at in (first, first + 1))
        return ", ".join(f"{a}.s{lane:x}, {b}.s{lane:x}" for lane in lanes)

    values = {f"fours{at}": loaded(at) for at in range(4)}
    values |= {f"pairs{at}": paired(f"fours{at % 2}", f"fours{at % 2 + 2}", at // 2 * 2) for at in range(4)}
    values |= {
        f"transposed{at}": paired(f"pairs{at // 2 * 2}", f"pairs{at // 2 * 2 + 1}", at % 2 * 2) for at in range(4)
    }
    return "\n".join(f"const {c_type}{width} {name} = ({c_type}{width})({lanes});" for name, lanes in values.items())


def prefetches(scope: Scope, distance: str = "0", stores: Iterable[Term] = ()) -> list[str]:
    """Statements that ask for the memory that the scope reads, or `stores` to, so many elements on."""
    terms = sorted(scope.function.task.aligned_reads.union(stores), key=lambda term: term.order)
    pointers = dict.fromkeys(scope.function.pointer(term) for term in terms if term.size == scope.term_size)
    return [f"prefetch_line({pointer} + ({scope.position}) + {distance});" for pointer in pointers]


def stream_stores(function: Function, terms: Iterable[Term], length: int, width: int) -> None:
    """An ordinary store first reads its cache line. Huge results do without, if their rows' vectors are aligned."""
    for term in terms:
        is_aligned = length == term.size or (not is_open(length) and length % width == 0)
        if is_aligned and nominal(term.size) * term.dtype.size >= _WORTH_STREAMING and function.is_fresh(term):
            function.streamed.add(term)
