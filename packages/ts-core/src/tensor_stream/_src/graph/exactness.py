"""Keeping mixed precision out of the ops that are built from products, but are not meant as products."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from .graph import graph_of

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def exact(build: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """A decorator: what the function builds keeps its types in any session, and so do its gradients."""

    @functools.wraps(build)
    def decorated(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        with graph_of([*args, *kwargs.values()])._scoped(is_exact=True):
            return build(*args, **kwargs)

    return decorated
