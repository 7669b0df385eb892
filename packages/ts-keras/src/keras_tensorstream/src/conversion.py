"""Making tensors of other values, and Keras's rules for the dtype of a result."""

import functools
import operator
from typing import Any

import numpy as np
from keras.src import backend
from keras.src.backend.common import KerasVariable, dtypes, standardize_dtype
from keras.src.backend.config import floatx

import tensor_stream as tf
from tensor_stream.extend import Array

from .eager import call
from .tensor import Tensor, from_numpy
from .tracing import trace_of

_NARROWED = {"float64": "float32", "int64": "int32", "uint64": "uint32"}
_SUPPORTED = {"bool", *dtypes.FLOAT_TYPES, *dtypes.INT_TYPES}
_NAMES = {tf.as_dtype(name).numpy: name for name in _SUPPORTED}  # NumPy is slow to give a dtype's name


def unsupported(what: str) -> ValueError:
    """Not a NotImplementedError, which Keras takes as a sign to go on without building a layer."""
    return ValueError(f"the tensorstream backend does not support {what}")


def supported(dtype: Any) -> str:
    """The name of a dtype that tensors can have. None is `floatx`."""
    name: str = _NAMES.get(dtype) if isinstance(dtype, np.dtype) and dtype in _NAMES else standardize_dtype(dtype)  # type: ignore[assignment]
    if name not in _SUPPORTED:
        raise unsupported(f"complex numbers ({name})" if "complex" in name else f"the dtype {name}")
    return name


def default_dtype(dtype: np.dtype[Any]) -> str:
    """The dtype that NumPy's data get if none is asked for: 64-bit numbers become 32-bit."""
    name = supported("string" if dtype.kind in "OSUT" else dtype)
    return name if name == floatx() else _NARROWED.get(name, name)


def is_tensor(x: Any) -> bool:
    return isinstance(x, Tensor)


def _holds_tensors(x: Any) -> bool:
    if isinstance(x, list | tuple):
        return any(_holds_tensors(item) for item in x if not isinstance(item, int | float))
    return isinstance(x, Tensor | KerasVariable | tf.Tensor | tf.Variable)


def convert_to_tensor(x: Any, dtype: Any = None, sparse: bool | None = None, ragged: bool | None = None) -> Tensor:
    if sparse or ragged:
        raise unsupported("sparse tensors" if sparse else "ragged tensors")
    if isinstance(x, KerasVariable):
        x = x.value
    elif isinstance(x, tf.DeviceArray):
        x = Tensor(x)
    elif isinstance(x, tf.Tensor | tf.Variable):
        from .graph_mode import from_graph

        x = from_graph(x)
    elif isinstance(x, list | tuple) and _holds_tensors(x):
        x = backend.ops.numpy.stack(x if dtype is None else [convert_to_tensor(item, dtype) for item in x])
    if not isinstance(x, Tensor):
        return from_numpy(as_array(x, dtype))
    if dtype is None or (name := supported(dtype)) == _NAMES[x.dtype]:
        return x
    result: Tensor = call(tf.cast, x, name)
    return result


def as_array(x: Any, dtype: Any = None) -> Array:
    """A NumPy array for what is not a tensor yet."""
    if hasattr(x, "tocsr"):
        raise unsupported("sparse tensors; convert the matrix with its `toarray`")
    array = np.asarray(x)
    if array.dtype.kind == "O" and any(item is None for item in array.flat):
        raise ValueError(f"None cannot be a tensor's value, in {x!r}. For a size that is open, use keras.ops.shape")
    if array.dtype.kind == "c":
        supported(array.dtype)
    if dtype is None:
        dtype = floatx() if array.dtype.kind == "f" and not hasattr(x, "dtype") else default_dtype(array.dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        return array.astype(supported(dtype), copy=False)


def convert_to_numpy(x: Any) -> Array:
    if isinstance(x, list | tuple):
        return np.array([convert_to_numpy(item) for item in x])
    return np.array(x)


def cast(x: Any, dtype: Any) -> Tensor:
    return convert_to_tensor(x, supported(dtype))


@functools.lru_cache(1024)
def _result_type(kinds: tuple[Any, ...], default: str) -> str:
    """Keras's promotion, except that what the user made 64-bit stays so."""
    name: str = dtypes.result_type(*kinds)
    return next((wide for wide, narrow in _NARROWED.items() if narrow == name and wide in kinds), name)


def result_type(*operands: Any) -> str:
    """For tensors and Python's numbers, whose types `int` and `float` may stand for them."""
    kinds = [
        _NAMES[x.dtype] if isinstance(x, Tensor) else x if isinstance(x, type | str) else type(x) for x in operands
    ]
    return _result_type(tuple(kinds), floatx())


def promote(*values: Any, at_least: Any = None) -> list[Tensor]:
    """Tensors of one dtype. A Python number does not widen the others. `at_least` is a dtype, `int` or `float`."""
    operands = [x if type(x) in (bool, int, float) else convert_to_tensor(x) for x in values]
    dtype = result_type(*operands, at_least) if at_least else result_type(*operands)
    return [convert_to_tensor(x, dtype) for x in operands]


def as_float(x: Any) -> Tensor:
    return promote(x, at_least=float)[0]


def widened(x: Any) -> Tensor:
    """As float32 or float64, for sums and other intermediate results that a half type cannot hold."""
    return promote(x, at_least="float32")[0]


def as_size(size: Any) -> Any:
    """An `int`, or an int32 scalar if it is not known until the step runs."""
    if isinstance(size, KerasVariable | tf.Tensor):
        size = convert_to_tensor(size)
    if not isinstance(size, Tensor):
        if size is None:
            raise ValueError("a size is None. For the size of an axis that is open, use keras.ops.shape")
        return operator.index(size)
    if not trace_of([size]):
        return int(size)
    known = tf.get_static_value(size.node)
    return cast(size, "int32") if known is None else int(known)


def as_sizes(sizes: Any) -> list[Any]:
    """`as_size` of each of a sequence, or of a lone size."""
    if isinstance(sizes, KerasVariable | tf.Tensor):
        sizes = convert_to_tensor(sizes)
    if isinstance(sizes, Tensor) and not trace_of([sizes]):
        sizes = sizes.numpy()
    is_lone = not hasattr(sizes, "__iter__") or getattr(sizes, "ndim", 1) == 0
    return [as_size(size) for size in ([sizes] if is_lone else sizes)]


def shape(x: Any) -> tuple[Any, ...]:
    """Each size as an `int`, or as a scalar tensor if it is open."""
    x = convert_to_tensor(x)
    if None not in x.shape:
        return tuple(x.shape)
    sizes = call(tf.shape, x)
    return tuple(sizes[axis] if size is None else size for axis, size in enumerate(x.shape))
