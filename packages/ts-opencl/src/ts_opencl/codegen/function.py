"""The C function of one task: its parameters, and the templates that its body is made from."""

import functools
import itertools
import re
from collections.abc import Mapping
from importlib.resources import files
from typing import TypeAlias

from tensor_stream.backend import Array, Value, nominal

from ..ir.sizes import is_open
from ..ir.terms import Scalar, Term
from ..passes.fusion import Fusion, Task
from .type_names import memory_type, register_type

# A term's memory, a size, a constant scalar, or a fed one.
Argument: TypeAlias = Term | int | Array | Value


class Function:
    """Names are given in order of use, so that tasks which differ only in their data have the same text."""

    def __init__(self, task: Task, fusion: Fusion, homes: Mapping[Term, Term]) -> None:
        self.task, self.fusion, self._homes = task, fusion, homes
        self.types: list[str] = []
        self.arguments: list[Argument] = []
        self.support: dict[str, None] = {}
        self.body = ""
        self.tiles = 1  # how many independent pieces of work it has
        self.local_bytes = 0
        self.streamed: set[Term] = set()  # stored past the caches, where a whole vector is
        self.counter = itertools.count()
        self._names: dict[object, str] = {}
        self._written = {homes.get(term, term) for term in task.stores}

    def _parameter(self, key: object, c_type: str, argument: Argument) -> str:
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
        return self._parameter(term, c_type, term)

    def overwrites(self, term: Term) -> bool:
        """Whether a term is stored over memory that this task reads."""
        return self._homes.get(term) in self.task.reads

    def scalar(self, term: Scalar) -> str:
        return self._parameter((term,), register_type(term.dtype), term.source)

    def size(self, size: int) -> str:
        """A static size as a literal, and an open one as a parameter."""
        if not is_open(size):
            return str(size) if size >= 0 else f"({size})"
        return self._parameter((int(size), nominal(size)), "int", int(size))

    def number(self, value: int) -> str:
        """A parameter of its own, for a number that should not cause a new build when it changes."""
        return self._parameter(object(), "int", int(value))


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
