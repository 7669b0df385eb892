"""Assertions about values, ranks and shapes."""

import operator
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.shapes import as_dims, merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.op_def import OpDef
from .assertions import assertion, check_numerics, comparison, with_message
from .logic import equal, greater, greater_equal, less, less_equal, not_equal
from .shape_rules import either
from .shapes import rank as rank_of
from .shapes import shape as shape_of
from .sources import as_indices, as_operands, convert_to_tensor

assert_none_equal = comparison("assert_none_equal", not_equal, operator.ne, "!=", "are equal")
assert_less = comparison("assert_less", less, operator.lt, "<")
assert_less_equal = comparison("assert_less_equal", less_equal, operator.le, "<=")
assert_greater = comparison("assert_greater", greater, operator.gt, ">")
assert_greater_equal = comparison("assert_greater_equal", greater_equal, operator.ge, ">=")


def Assert(condition: Any, data: Iterable[Any], summarize: int | None = None, name: str | None = None) -> Operation:
    """An operation that fails with InvalidArgumentError unless `condition` holds.

    The message shows the first `summarize` elements, 3 by default, of each of `data`.
    """
    with name_scope(name, "Assert", [condition]) as scope:
        return assertion(convert_to_tensor(condition), "assertion failed", data, summarize, scope)


class _SignAssertion(Protocol):
    def __call__(
        self, x: Any, data: Any = None, summarize: Any = None, message: str | None = None, name: str | None = None
    ) -> Operation: ...


def _against_zero(public_name: str, compare: Callable[..., Operation], symbol: str) -> _SignAssertion:
    def function(
        x: Any, data: Any = None, summarize: Any = None, message: str | None = None, name: str | None = None
    ) -> Operation:
        return compare(x, 0, [x] if data is None else data, summarize, message, name or public_name)

    function.__name__ = function.__qualname__ = public_name
    function.__doc__ = f"An operation that fails with InvalidArgumentError unless `x {symbol} 0` everywhere."
    return function


assert_positive = _against_zero("assert_positive", assert_greater, ">")
assert_negative = _against_zero("assert_negative", assert_less, "<")
assert_non_negative = _against_zero("assert_non_negative", assert_greater_equal, ">=")
assert_non_positive = _against_zero("assert_non_positive", assert_less_equal, "<=")


def assert_near(
    x: Any,
    y: Any,
    rtol: Any = None,
    atol: Any = None,
    data: Any = None,
    summarize: Any = None,
    message: str | None = None,
    name: str | None = None,
) -> Operation:
    """An operation that fails unless `abs(x - y) <= atol + rtol * abs(y)`. Both are 10 epsilons by default."""
    with name_scope(name, "assert_near", [x, y]) as scope:
        x, y = as_operands(x, y)
        rtol, atol = (10 * dtypes.finfo(x.dtype).eps if limit is None else limit for limit in (rtol, atol))
        problem = with_message(message, f"'{x.name}' and '{y.name}' are not near each other")
        return assertion(
            abs(x - y) <= atol + rtol * abs(y), problem, [x, y] if data is None else data, summarize, scope
        )


def _assert_rank(
    x: Any, rank: Any, at_least: bool, data: Any, summarize: Any, message: str | None, name: str
) -> Operation:
    with name_scope(name, values=[x, rank]) as scope:
        x, wanted = convert_to_tensor(x), as_indices(rank)
        found, static = x.shape.ndims, wanted._static_value
        problem = f"'{x.name}' must have rank {wanted.name if static is None else static}" + " or more" * at_least
        if found is not None and static is not None and (found < static if at_least else found != static):
            raise ValueError(with_message(message, f"{problem}, but has shape {x.shape}"))
        holds = (greater_equal if at_least else equal)(rank_of(x), wanted)
        return assertion(
            holds, with_message(message, problem), [shape_of(x)] if data is None else data, summarize, scope
        )


def assert_rank(
    x: Any, rank: Any, data: Any = None, summarize: Any = None, message: str | None = None, name: str | None = None
) -> Operation:
    """An operation that fails unless `x` has this rank. A static rank that differs is a ValueError at once."""
    return _assert_rank(x, rank, False, data, summarize, message, name or "assert_rank")


def assert_rank_at_least(
    x: Any, rank: Any, data: Any = None, summarize: Any = None, message: str | None = None, name: str | None = None
) -> Operation:
    """As `assert_rank`, but a greater rank passes too."""
    return _assert_rank(x, rank, True, data, summarize, message, name or "assert_rank_at_least")


def verify_tensor_all_finite(
    t: Any = None, msg: str | None = None, name: str | None = None, x: Any = None, message: str | None = None
) -> Tensor:
    """`check_numerics`, under other names."""
    return check_numerics(either(t=t, x=x), either(msg=msg, message=message), name or "VerifyFinite")


ENSURE_SHAPE = OpDef(
    "EnsureShape", lambda x, shape: Spec(x.dtype, merge(x.shape, shape)), file_form=FileForm(shape=None)
)
ENSURE_SHAPE.gradient(lambda op, grad: grad)
ENSURE_SHAPE.rewrite(lambda x, shape: x)


def ensure_shape(x: Any, shape: Any, name: str | None = None) -> Tensor:
    """The same value, with more known of its static shape. A run in which it has another shape fails."""
    return ENSURE_SHAPE.build(convert_to_tensor(x), shape=as_dims(shape), name=name)
