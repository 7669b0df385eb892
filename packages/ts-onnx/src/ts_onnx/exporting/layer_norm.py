"""Layer normalisation, which programs spell out and runtimes have one kernel for."""

from collections.abc import Callable

import numpy as np

import tensor_stream as tf

from .building import Value, node
from .patterns import Either, Matcher, Named

_MEAN = Named("mean", ("Mean", "x", "axes"))
_OTHER_MEAN = Named("other mean", ("Mean", "x", "other axes"))
_CENTRED = ("Sub", "x", _OTHER_MEAN)
_SQUARES = Either(
    ("Square", _CENTRED), ("Mul", _CENTRED, _CENTRED), ("Pow", _CENTRED, 2), ("SquaredDifference", "x", _OTHER_MEAN)
)
_PLAIN_VARIANCE = Named("variance", ("Mean", _SQUARES, "variance axes"))
_MOMENTS_VARIANCE = ("Maximum", ("Sub", _PLAIN_VARIANCE, ("Square", ("Mean", _CENTRED, "_"))), 0)
_PADDED = ("AddV2", Either(_PLAIN_VARIANCE, _MOMENTS_VARIANCE), "epsilon")
_RECIPROCAL = Either(("Rsqrt", _PADDED), ("RealDiv", 1, ("Sqrt", _PADDED)))
_STANDARD = Either(("Mul", ("Sub", "x", _MEAN), _RECIPROCAL), ("RealDiv", ("Sub", "x", _MEAN), ("Sqrt", _PADDED)))
_SCALED = Either(("Mul", _STANDARD, "scale"), ("RealDiv", ("Mul", ("Sub", "x", _MEAN), "scale"), ("Sqrt", _PADDED)))
_FACTOR = Named("factor", ("Mul", _RECIPROCAL, "scale"))
_LAYER_NORM = Either(
    ("AddV2", _SCALED, "bias"),
    ("AddV2", ("Mul", "x", _FACTOR), ("Sub", "bias", ("Mul", "factor", _MEAN))),  # as tf.nn.batch_normalization has it
    _SCALED,
    _STANDARD,
)


def layer_norm(y: tf.Tensor, matcher: Matcher, value_of: Callable[[tf.Tensor], Value]) -> Value | None:
    """A LayerNormalization node for `y`, if it is one over the last axis with constant parameters."""
    found = matcher.match(_LAYER_NORM, y) if y.op.type in ("AddV2", "Mul", "RealDiv") else None
    if found is None or not y.shape.ndims or (size := y.shape.as_list()[-1]) is None:
        return None
    wanted = [name for name in ("axes", "other axes", "variance axes", "epsilon", "scale", "bias") if name in found]
    if any(found[name] not in matcher.constants for name in wanted):
        return None
    arrays = {name: matcher.constants[found[name]].known(name) for name in wanted}
    last = [[-1], [y.shape.ndims - 1]]
    is_over_last_axis = all(arrays[name].ravel().tolist() in last for name in wanted[:3])
    keeps_axis = all(found[name].op.get_attr("keep_dims") for name in ("mean", "other mean", "variance"))
    is_by_feature = all(arrays[name].shape == (size,) for name in wanted[4:])
    if not (is_over_last_axis and keeps_axis and is_by_feature) or arrays["epsilon"].ndim or y.dtype is tf.float64:
        return None
    scale, bias = (value_of(found[name]) if name in found else None for name in ("scale", "bias"))
    parameters = [scale or np.ones(size, y.dtype.numpy), *filter(None, [bias])]
    return node("LayerNormalization", value_of(found["x"]), *parameters, axis=-1, epsilon=float(arrays["epsilon"]))
