"""Window functions, and others that are built on the rest."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from keras.src import backend
from keras.src.backend.common.backend_utils import vectorize_impl

from ...conversion import as_float, cast, convert_to_tensor, widened
from ...tensor import Tensor
from .arithmetic import cosh, sin
from .logic import where
from .reductions import mean

# The midpoint rule converges geometrically on a periodic integrand. These suffice wherever float32 holds the result.
_COSINES = np.cos((np.arange(32) + 0.5) * math.pi / 64)


def bartlett(x: Any) -> Tensor:
    return cast(np.bartlett(int(x)), None)


def kaiser(x: Any, beta: float) -> Tensor:
    return cast(np.kaiser(int(x), float(beta)), None)


def sinc(x: Any) -> Any:
    x = as_float(x)
    angle = where(x == 0, 1, x) * math.pi
    return where(x == 0, 1, sin(angle) / angle)


def i0(x: Any) -> Tensor:
    """The mean of `cosh(x cos t)` over a quarter turn."""
    wide = widened(x)
    return cast(mean(cosh(wide[..., None] * cast(_COSINES, wide.dtype)), -1), as_float(x).dtype)


def slogdet(x: Any) -> Any:
    return backend.ops.linalg.slogdet(convert_to_tensor(x))


def _mapped(function: Callable[..., Any], in_axes: tuple[int | None, ...]) -> Callable[..., Any]:
    def apply(*args: Any) -> Any:
        rows = [None if axis is None else x for x, axis in zip(args, in_axes)]
        return backend.ops.core.map(lambda row: function(*(x if r is None else r for x, r in zip(args, row))), rows)

    return apply


def vectorize(pyfunc: Callable[..., Any], *, excluded: Any = None, signature: str | None = None) -> Any:
    return vectorize_impl(pyfunc, _mapped, excluded=excluded, signature=signature)
