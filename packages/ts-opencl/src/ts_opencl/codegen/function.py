"""The C function of one task: its parameters, and the templates that its body is made from."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from importlib.resources import files
from typing import Literal, TypeAlias

from tensor_stream.backend import Array, DType, Value, dtypes

from ..ir.sizes import formula_of, is_open
from ..ir.terms import Scalar, Term
from ..passes.fusion import Fusion
from ..passes.tasks import Task
from .gpu.instructions import MatrixInstruction
from .type_names import memory_type, register_type, suffix

# A term's memory, a size, a constant scalar, or a fed one.
Argument: TypeAlias = Term | int | Array | Value

_SLOT = re.compile(r"@(\d+)@")
_LARGEST_LITERAL = 5  # strides and numbers of taps shape the inner loops, so the compiler must see them
_MOST_ARGUMENTS = 100  # with a kernel's own, they fit the 1,024 bytes that every device allows


class Function:
    """Names are given in order of use, so that tasks which differ only in their data have the same text.

    Until `settle_sizes`, the body has a slot for each size. `rows` are the terms that lie in a scan's stacks.
    """

    def __init__(self, task: Task, fusion: Fusion, homes: Mapping[Term, Term], rows: Container[Term]) -> None:
        self.task, self.fusion, self._homes, self._rows = task, fusion, homes, rows
        self.types: list[str] = []
        self.arguments: list[Argument] = []
        self.support: dict[str, None] = {}
        self.body = ""
        self.tiles = 1  # how many independent pieces of work it has
        self.local_bytes = 0
        self.group_size = 1
        self.instruction: tuple[MatrixInstruction, DType] | None = None  # that it uses, and on what
        self.is_heavy = False  # whether it takes so much of a core that lighter tasks should not share its kernel
        self.streamed: set[Term] = set()  # stored past the caches, where a whole vector is
        self.counter = itertools.count()
        self.slots: list[int] = []
        self._names: dict[object, str] = {}
        self._written = {homes.get(term, term) for term in task.stores}

    def parameter(self, key: object, c_type: str, argument: Argument) -> str:
        if key not in self._names:
            self._names[key] = f"p{len(self.types)}"
            self.types.append(c_type)
            self.arguments.append(argument)
        return self._names[key]

    def pointer(self, term: Term) -> str:
        """The memory that holds a term."""
        term = self._homes.get(term, term)
        if term in self._names:
            return self._names[term]
        c_type = f"global {'' if term in self._written else 'const '}{memory_type(term.dtype)} *restrict"
        return self.parameter(term, c_type, term)

    def conversion(self, kind: Literal["from", "to"], dtype: DType, width: int = 1) -> str:
        """The function that makes floats from a half type's bits, or rounds floats to them. Other dtypes need none."""
        if dtype not in dtypes.HALVES:
            return ""
        self.support[fill(dtype.name, width=suffix(width), lanes=width)] = None
        return f"{kind}_{dtype.name}_{width}"

    def is_fresh(self, term: Term) -> bool:
        """Whether a term is stored at the start of a buffer that this task does not read."""
        return self._homes.get(term) not in self.task.reads and term not in self._rows

    def scalar(self, term: Scalar) -> str:
        return self.parameter((term,), register_type(term.dtype), term.source)

    def size(self, size: int) -> str:
        if not is_open(size) and abs(size) <= _LARGEST_LITERAL:
            return _literal(size)
        self.slots.append(size)
        return f"@{len(self.slots) - 1}@"

    def number(self, value: int) -> str:
        """A parameter of its own, for a number that should not cause a new build when it changes."""
        return self.parameter(object(), "int", value)


def _literal(size: int) -> str:
    return str(size) if size >= 0 else f"({size})"


def settle_sizes(functions: Iterable[Function], sharing: Container[Function]) -> None:
    """Make each open size a parameter, and each static one a literal.

    Those of the `sharing` functions that differ only in static sizes take these as parameters too, and so become one.
    """
    alike: dict[object, list[Function]] = defaultdict(list)
    for function in functions:
        alike[(function.body, *function.types) if function in sharing else function].append(function)
    for group in alike.values():
        columns = {tuple(map(formula_of, column)) for column in zip(*(function.slots for function in group))}
        fits = sum(len(set(column)) > 1 or not column[0].isdigit() for column in columns) + len(group[0].types)
        for members in [group] if fits <= _MOST_ARGUMENTS else ([function] for function in group):
            _fill_slots(members)


def _fill_slots(group: Sequence[Function]) -> None:
    texts: dict[str, str] = {}
    for slot in dict.fromkeys(_SLOT.findall(group[0].body)):
        column = [function.slots[int(slot)] for function in group]
        key = tuple(map(formula_of, column))
        if is_open(column[0]) or len(set(key)) > 1:
            texts[slot], *_ = (function.parameter(key, "int", size) for function, size in zip(group, column))
        else:
            texts[slot] = _literal(column[0])
    body = _SLOT.sub(lambda match: texts[match[1]], group[0].body)
    for function in group:
        function.body = body


@functools.cache
def _template(name: str) -> str:
    """A template's `$fields` as a format string, which is faster to fill. Comments would only lengthen each program."""
    lines = (files(__package__) / "templates" / f"{name}.cl").read_text().splitlines()
    code = "\n".join(line for line in lines if line.strip() and not line.lstrip().startswith("//"))
    return re.sub(r"\$(?:{{(\w+)}}|(\w+))", r"{\1\2}", code.replace("{", "{{").replace("}", "}}"))


def fill(template: str, **fields: object) -> str:
    return _template(template).format_map(fields)


def block(head: str, body: str) -> str:
    return f"{head} {{\n{body}\n}}"
