"""What programs import as `tensorflow.python.framework.smart_cond`."""

from collections.abc import Callable
from typing import Any

import tensor_stream as tf


def smart_constant_value(pred: Any) -> bool | None:
    """A predicate's value, or None if only a run can tell it."""
    value = tf.get_static_value(pred) if tf.is_tensor(pred) else pred
    return None if value is None else bool(value)


def smart_cond(pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any], name: str | None = None) -> Any:
    """`tf.cond`, but a predicate that is already known builds only its own branch."""
    known = smart_constant_value(pred)
    return tf.cond(pred, true_fn, false_fn, name=name) if known is None else true_fn() if known else false_fn()
