"""What Python and NumPy had in TensorFlow 1's time. A program cannot have those releases, as we need newer ones."""

import collections
import collections.abc
import functools
import inspect
import sys
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np

_NUMPY = {
    **{kind.__name__: kind for kind in (int, float, complex, object, str)},
    **dict.fromkeys(("Inf", "Infinity", "infty", "PINF"), np.inf),
    **dict.fromkeys(("NaN", "NAN"), np.nan),
    "NINF": -np.inf,
    "alltrue": np.all,
    "asscalar": lambda array: array.item(),
    "bool8": np.bool_,
    "cumproduct": np.cumprod,
    "float_": np.float64,
    "mat": np.asmatrix,
    "product": np.prod,
    "round_": np.round,
    "row_stack": np.vstack,
    "sometrue": np.any,
    "string_": np.bytes_,
    "trapz": np.trapezoid,
    "unicode_": np.str_,
}
_COLLECTIONS = (
    "Callable Hashable Iterable Iterator Mapping MutableMapping MutableSequence MutableSet Sequence Set Sized"
)
_OURS = "tensor_stream", "ts_", "keras_tensorstream"
_ArgSpec = collections.namedtuple("_ArgSpec", "args varargs keywords defaults")


def _is_library(frame: FrameType) -> bool:
    name, file = frame.f_globals.get("__name__", ""), frame.f_code.co_filename
    return name.startswith(_OURS) or "site-packages" in file or "dist-packages" in file


def _lenient(convert: Callable[..., Any]) -> Callable[..., Any]:
    """Ragged rows gave an array of objects, and `copy=False` was only a wish. Libraries still get today's errors."""

    @functools.wraps(convert)
    def lenient(*args: Any, **kwargs: Any) -> Any:
        try:
            return convert(*args, **kwargs)
        except ValueError as error:
            if _is_library(sys._getframe(1)):
                raise
            if kwargs.get("copy") is False:
                return lenient(*args, **kwargs | {"copy": None})
            if "inhomogeneous" not in str(error) or args[1:] or "dtype" in kwargs:
                raise
            return convert(*args, dtype=object, **kwargs)

    return lenient


def restore_old_behaviour() -> None:
    """Give the removed names back to their modules, and make `np.array` as lenient as it was, in this process."""
    vars(np).update(array=_lenient(np.array), asarray=_lenient(np.asarray))
    for module, names in [
        (np, _NUMPY),
        (collections, {name: getattr(collections.abc, name) for name in _COLLECTIONS.split()}),
        (inspect, {"getargspec": lambda function: _ArgSpec(*inspect.getfullargspec(function)[:4])}),
        (time, {"clock": time.perf_counter}),
    ]:
        for name, value in names.items():
            vars(module).setdefault(name, value)
