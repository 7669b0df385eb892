"""float16 and bfloat16 are computed in float32, and each result is rounded once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tensor_stream.backend import Array

# These only move or select elements, or hand them to the user's own function.
WITHOUT_ARITHMETIC = frozenset(
    {"Cast", "Snapshot", "Iota", "Reshape", "Transpose", "BroadcastTo", "Crop", "Embed", "ConcatV2", "SelectV2"}
    | {"Take", "Put", "FinalPut", "Callback"}
)


def in_float32(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """The kernel for nodes whose first input has a half type."""

    def widened(*arrays: Array, **attrs: Any) -> Any:
        half = arrays[0].dtype
        result = kernel(*(x.astype(np.float32) if x.dtype == half else x for x in arrays), **attrs)
        return result.astype(half) if result.dtype.kind == "f" else result

    return widened
