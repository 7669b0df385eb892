"""Division that rounds towards zero, as in C."""

from typing import Any

from ...graph.scopes import name_scope
from ...graph.tensor import Tensor
from ..basic.arithmetic import mod
from ..basic.logic import not_equal, select
from ..basic.sources import as_operands


def _overshoots(x: Tensor, y: Tensor) -> Tensor:
    """Whether rounding the quotient down takes it away from zero."""
    return not_equal(x < 0, y < 0) & not_equal(x % y, 0)


def truncatediv(x: Any, y: Any, name: str | None = None) -> Tensor:
    """`x / y`, rounded towards zero."""
    with name_scope(name, "TruncateDiv", [x, y]) as scope:
        x, y = as_operands(x, y)
        return select(_overshoots(x, y), x // y + 1, x // y, scope)


def truncatemod(x: Any, y: Any, name: str | None = None) -> Tensor:
    """The remainder of `truncatediv`, which has the sign of `x`."""
    with name_scope(name, "TruncateMod", [x, y]) as scope:
        x, y = as_operands(x, y)
        return mod(x, select(_overshoots(x, y), 0 - y, y), scope)
