"""Assertions, which fail a run. On a device they cost one flag, which is read with the results."""

import operator
from collections.abc import Callable, Iterable
from typing import Any, Protocol

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array
from ...graph.errors import InvalidArgumentError
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.tensor import Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Diagnostic, Value, planner
from ...ir.op_def import OpDef
from .arithmetic import ABS
from .elementwise import BinaryFunction
from .logic import equal
from .reductions import ALL, require
from .sources import as_operands, convert_to_tensor

ASSERT = OpDef(
    "Assert", lambda condition, *data, problem, summarize=3: [], dtypes={dtypes.bool_}, file_form=FileForm("bool ...T")
)


@ASSERT.rewrite
def _rewrite_assert(condition: Value, *data: Value, problem: str, summarize: int = 3) -> list[Value]:
    def shown(array: Array) -> str:
        head = array.ravel()[: None if summarize < 0 else summarize]
        texts = (item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in head)
        return f" [{' '.join(texts)}{'...' * (head.size < array.size)}]"

    holds = ALL(condition, axes=tuple(range(len(condition.shape))), keep_dims=False)
    planner().require(
        holds, problem, Diagnostic(data, lambda *arrays: ":" + "".join(map(shown, arrays))) if data else None
    )
    return []


def assertion(condition: Tensor, problem: str, data: Iterable[Any], summarize: int | None, name: str) -> Operation:
    """A failure shows the first `summarize` elements of each of `data`."""
    count = 3 if summarize is None else summarize
    return ASSERT.build_operation(condition, *map(convert_to_tensor, data), problem=problem, summarize=count, name=name)


def with_message(message: str | None, problem: str) -> str:
    return f"{message}: {problem}" if message else problem


class Comparison(Protocol):
    def __call__(
        self, x: Any, y: Any, data: Any = None, summarize: Any = None, message: Any = None, name: str | None = None
    ) -> Operation: ...


def comparison(
    public_name: str, test: BinaryFunction, static_test: Callable[..., Any], symbol: str, failure: str | None = None
) -> Comparison:
    def function(
        x: Any, y: Any, data: Any = None, summarize: Any = None, message: Any = None, name: str | None = None
    ) -> Operation:
        with name_scope(name, public_name, [x, y]) as scope:
            x, y = as_operands(x, y)
            problem = with_message(message, f"'{x.name}' and '{y.name}' {failure or f'do not satisfy {symbol}'}")
            op = assertion(test(x, y), problem, [x, y] if data is None else data, summarize, scope)
        a, b = x._static_value, y._static_value
        if a is not None and b is not None and None not in (*a.flat, *b.flat) and not np.all(static_test(a, b)):
            raise InvalidArgumentError._at(op, f"{problem}: {a} and {b}")
        return op

    function.__name__ = function.__qualname__ = public_name
    function.__doc__ = (
        f"An operation that fails with InvalidArgumentError unless `x {symbol} y` everywhere. "
        "Constants are compared at once."
    )
    return function


assert_equal = comparison("assert_equal", equal, operator.eq, "==", "are not equal")

CHECK_NUMERICS = OpDef("CheckNumerics", dtypes=dtypes.FLOATS)
CHECK_NUMERICS.gradient(lambda op, grad: check_numerics(grad, f"the gradient at {op.get_attr('message')}"))


def check_numerics(tensor: Any, message: str, name: str | None = None) -> Tensor:
    """The same value; but a run in which it or its gradient holds a NaN or an infinity fails with `message`."""
    return CHECK_NUMERICS.build(convert_to_tensor(tensor), message=message, name=name)


@CHECK_NUMERICS.rewrite
def _rewrite_check_numerics(x: Value, message: str) -> Value:
    require(ABS(x) < np.inf, f"{message}: the tensor has NaN or Inf values")
    return x
