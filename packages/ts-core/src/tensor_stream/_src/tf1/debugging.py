"""Assertions and checks, under the names of TensorFlow 1.12 and later."""

from typing import Any

from ..graph.dtypes import as_dtype
from ..graph.operation import Operation
from ..namespaces import names_in, on_first_use
from ..ops.basic.control import no_op
from ..ops.basic.sources import convert_to_tensor

__getattr__ = on_first_use(
    __name__,
    **names_in("_src.ops.basic.assertions", "assert_equal check_numerics"),
    **names_in("_src.ops.math.nonfinite", "is_finite is_inf is_nan"),
    **names_in(
        "_src.ops.basic.checks",
        """Assert assert_greater assert_greater_equal assert_less assert_less_equal assert_near assert_negative
        assert_non_negative assert_non_positive assert_none_equal assert_positive assert_rank assert_rank_at_least
        assert_all_finite=verify_tensor_all_finite""",
    ),
)

__all__ = ["assert_integer", "assert_type"]


def assert_type(tensor: Any, tf_type: Any, message: str | None = None, name: str | None = None) -> Operation:
    """Raise TypeError at once unless the tensor has this dtype. The result does nothing."""
    if (dtype := convert_to_tensor(tensor).dtype) is not as_dtype(tf_type):
        raise TypeError(f"{message or 'the wrong dtype'}: expected {as_dtype(tf_type).name}, but got {dtype.name}")
    return no_op(name)


def assert_integer(x: Any, message: str | None = None, name: str | None = None) -> Operation:
    """Raise TypeError at once unless the tensor holds integers. The result does nothing."""
    if not (dtype := convert_to_tensor(x).dtype).is_integer:
        raise TypeError(f"{message or 'the wrong dtype'}: expected integers, but got {dtype.name}")
    return no_op(name)
