"""The cases, by family. Expected values come from NumPy, Python's integers and finite differences."""

from functools import cache

from ..case import Case
from . import arrays, elementwise, functions, gradients, images, layout, matmul, networks, random, reductions, rows


@cache
def by_family() -> dict[str, list[Case]]:
    families = (elementwise, layout, reductions, rows, matmul, random, functions, arrays, networks, images, gradients)
    return {family.__name__.rpartition(".")[2]: list(family.cases()) for family in families}
