"""The logarithm of the logistic function."""

from typing import Any

from ..graph.scopes import name_scope
from ..graph.tensor import Tensor
from .arithmetic import negative
from .rectifiers import softplus


def log_sigmoid(x: Any, name: str | None = None) -> Tensor:
    """`log(sigmoid(x))`, accurate for any `x`."""
    with name_scope(name, "LogSigmoid", [x]) as scope:
        return negative(softplus(negative(x)), scope)
