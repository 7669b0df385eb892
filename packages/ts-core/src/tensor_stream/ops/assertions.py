"""Ops that refuse a run. On a device they cost one flag, which is read with the results."""

from typing import Any

import numpy as np

from ..graph import dtypes
from ..graph.errors import InvalidArgumentError
from ..graph.operation import Operation
from ..graph.scopes import name_scope
from ..graph.tensor import Tensor
from .arithmetic import ABS
from .definition import OpDef
from .logic import equal
from .reductions import require
from .sources import as_operands, convert_to_tensor
from .values import Value

ASSERT = OpDef("Assert", lambda condition, problem: [], dtypes={dtypes.bool_})


@ASSERT.rewrite
def _(condition: Value, problem: str) -> list[Value]:
    require(condition, problem)
    return []


def assert_equal(
    x: Any, y: Any, data: Any = None, summarize: int | None = None, message: str | None = None, name: str | None = None
) -> Operation:
    """An operation that fails with InvalidArgumentError unless `x == y` everywhere. Constants are compared at once."""
    with name_scope(name, "assert_equal", [x, y]) as scope:
        x, y = as_operands(x, y)
        problem = "".join(f"{part}: " for part in [message] if part) + f"'{x.name}' and '{y.name}' are not equal"
        op = ASSERT.build_operation(equal(x, y), problem=problem, name=scope)
    a, b = x._static_value, y._static_value
    if a is not None and b is not None and None not in a.flat and None not in b.flat and np.any(a != b):
        raise InvalidArgumentError._at(op, f"{problem}: {a} and {b}")
    return op


CHECK_NUMERICS = OpDef("CheckNumerics", dtypes=dtypes.FLOATS)
CHECK_NUMERICS.gradient(lambda op, grad: check_numerics(grad, f"the gradient at {op.get_attr('message')}"))


def check_numerics(tensor: Any, message: str, name: str | None = None) -> Tensor:
    """The same value; but a run in which it or its gradient holds a NaN or an infinity fails with `message`."""
    return CHECK_NUMERICS.build(convert_to_tensor(tensor), message=message, name=name)


@CHECK_NUMERICS.rewrite
def _(x: Value, message: str) -> Value:
    require(ABS(x) < np.inf, f"{message}: the tensor has NaN or Inf values")
    return x
