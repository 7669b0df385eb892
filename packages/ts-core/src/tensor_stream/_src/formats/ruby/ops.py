"""The Ruby gem's ops in terms of ours. Where the gem and TensorFlow disagree about a result, TensorFlow is followed.

Each is called as `build(*inputs, **attrs)`. An input that the gem left out is None.
"""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

import tensor_stream
from tensor_stream import DType, Tensor
from tensor_stream.extend import OP_TYPES, dtypes

from . import safe_yaml

tf: Any = tensor_stream  # the gem shares most of its public names, and its operands are not typed

Build = Callable[..., Any]

RUBY_OPS: dict[str, Build] = {}


def _alike(*operands: Any) -> list[Tensor]:
    """The gem mixes dtypes freely, so all the operands are cast to the widest one."""
    tensors = list(map(tf.convert_to_tensor, operands))
    widest = max((x.dtype for x in tensors), key=lambda dtype: (dtype.is_floating, not dtype.is_bool, dtype.size))
    return [tf.cast(x, widest) for x in tensors]


def _indices(x: Any) -> Any:
    return x if x is None or x.dtype.is_integer else tf.cast(x, dtypes.int32)


def _build(op_type: str, *inputs: Tensor) -> Any:
    """For an op that has more outputs than its function gives."""
    return OP_TYPES[op_type].build_operation(*inputs)


def _softmax_gradient(y: Tensor, grad: Tensor) -> Any:
    return y * (grad - tf.reduce_sum(grad * y, -1, keepdims=True))


def _declare(names: str, *options: str, alike: bool = False) -> None:
    """Ops that are functions of `tf`, spelled "name" or "gem's:ours". Those that are not `alike` take indices after
    their first input. `options` are the attributes to pass on."""

    def build(function: str, *inputs: Any, **attrs: Any) -> Any:
        arguments = _alike(*inputs) if alike else [inputs[0], *map(_indices, inputs[1:])]
        return attrgetter(function)(tf)(
            *arguments, **{key: attrs[key] for key in options if attrs.get(key) is not None}
        )

    for name in names.split():
        RUBY_OPS[name.partition(":")[0]] = partial(build, name.rpartition(":")[2])


_declare("abs acos asin atan ceil cos exp floor log log1p reciprocal round rsqrt sec sigmoid sign sin sqrt square tan")
_declare("tanh negate neg:negate identity stop_gradient relu6:nn.relu6 rank invert_permutation")
_declare("add sub mul div real_div:div floor_div mod floor_mod:mod pow squared_difference max min", alike=True)
_declare("equal not_equal less less_equal greater greater_equal logical_and assert_equal", alike=True)
_declare("maximum minimum bias_add:nn.bias_add", alike=True)
_declare("mat_mul:matmul", "transpose_a", "transpose_b", alike=True)
_declare("conv2d:nn.conv2d", "strides", "padding", alike=True)
_declare("sum:reduce_sum prod:reduce_prod mean:reduce_mean", "keepdims")
_declare("argmax argmin arg_max:argmax arg_min:argmin", "output_type")
_declare("cumprod", "axis", "exclusive", "reverse")
_declare("softmax:nn.softmax log_softmax:nn.log_softmax squeeze", "axis")
_declare("shape size", "out_type")
_declare("reshape tile transpose strided_slice top_k")
_declare("pad", "paddings", "mode")
_declare("slice", "size")
_declare("unstack", "num", "axis")
_declare("dynamic_partition", "num_partitions")
_declare("setdiff1d", "index_dtype", alike=True)
_declare("check_numerics", "message")
_declare("decode_png:image.decode_png decode_jpg:image.decode_jpeg", "channels", "new_shape")
_declare("encode_png:image.encode_png")

RUBY_OPS |= {
    "no_op": lambda *inputs, **_: tf.group(*inputs),
    "flow_group": lambda *inputs, **_: tf.group(*inputs),
    "placeholder": lambda dtype, shape=None, **_: tf.placeholder(dtype, shape),
    "cast": lambda x, dtype, **_: tf.cast(x, dtype),
    "add_n": lambda *terms, **_: tf.add_n(_alike(*terms)),
    "stack": lambda *parts, axis=0, **_: tf.stack(_alike(*parts), axis),
    "concat": lambda axis, *parts, **_: tf.concat(_alike(*parts), axis),
    "range": lambda *bounds, **_: tf.range(*bounds),
    "eye": lambda rows, columns, dtype, **_: tf.eye(rows, columns, dtype=dtype),
    "expand_dims": lambda x, axis=None, **_: tf.expand_dims(x, 0 if axis is None else axis),
    "gather": lambda x, indices, axis=0, **_: tf.gather(x, _indices(indices), axis=axis),
    "where": lambda condition, x, y, **_: tf.where(condition, *_alike(x, y)),
    "shape_n": lambda *inputs, **_: tf.shape_n(inputs),
    "broadcast_gradient_args": lambda a, b, **_: tf.broadcast_gradient_args(_indices(a), _indices(b)),
    "flow_dynamic_stitch": lambda *xs, n, **_: tf.dynamic_stitch(list(map(_indices, xs[:n])), _alike(*xs[n:])),
    "print": lambda x, *data, message=None, **_: tf.Print(x, data, message),
    "zeros_like": lambda x, data_type=None, **_: tf.zeros_like(x, data_type),
    "ones_like": lambda x, data_type=None, **_: tf.ones_like(x, data_type),
    "zeros": lambda sizes=None, *, dtype, shape=None, **_: tf.zeros(_sizes(sizes, shape), dtype),
    "ones": lambda sizes=None, *, dtype, shape=None, **_: tf.ones(_sizes(sizes, shape), dtype),
    "fill": lambda sizes, value, shape=None, **_: tf.fill(_sizes(sizes, shape), value),
    "softmax_cross_entropy_with_logits_v2": lambda *xs, **_: _build("SoftmaxCrossEntropyWithLogits", *_alike(*xs)),
    "sparse_softmax_cross_entropy_with_logits": lambda logits, labels, **_: _build(
        "SparseSoftmaxCrossEntropyWithLogits", logits, _indices(labels)
    ),
    # These take the activation's input, where TensorFlow's take its result.
    "sigmoid_grad": lambda x, grad, **_: grad * tf.sigmoid(x) * tf.sigmoid(-x),
    "tanh_grad": lambda x, **_: 1 - tf.tanh(x) ** 2,
    "softmax_grad": lambda x, grad, **_: _softmax_gradient(tf.nn.softmax(x), grad),
    "bias_add_grad": lambda grad, **_: tf.reduce_sum(grad, tf.range(tf.rank(grad) - 1)),
    "conv2d_backprop_input": lambda *xs, strides, padding, **_: tf.nn.conv2d_backprop_input(*xs, strides, padding),
    "conv2d_backprop_filter": lambda *xs, strides, padding, **_: tf.nn.conv2d_backprop_filter(*xs, strides, padding),
}


def _op(*names: str) -> Callable[[Build], None]:
    return lambda build: RUBY_OPS.update(dict.fromkeys(names, build))


def _sizes(given: Tensor | None, recorded: Any) -> Any:
    """An initializer has no input for its shape, which is that of its variable."""
    if given is None and recorded is None:
        raise ValueError("the file does not record its shape")
    return recorded if given is None else tf.reshape(_indices(given), [-1])


@_op("const")
def _read_const(value: Any, dtype: DType, shape: Any = None, **_: Any) -> Any:
    if dtype is dtypes.string:
        is_listed = shape and isinstance(value, str) and value.startswith("---")  # the older form, as YAML of its own
        return tf.constant(safe_yaml.parse(value.encode()) if is_listed else value, dtype)
    # The older form packs an array, and Ruby writes the bytes as text if it can.
    if isinstance(value, bytes) or (isinstance(value, str) and shape):
        value = np.frombuffer(tf.compat.as_bytes(value), dtype.numpy.newbyteorder("<")).reshape(shape or ())
    array = np.array(value)
    is_mislabelled = array.size and not dtype.is_floating and not np.array_equal(array, array.astype(dtype.numpy))
    array = array.astype(np.float32 if is_mislabelled else dtype.numpy)
    return tf.fill(shape, array) if shape and not array.ndim else tf.constant(array, shape=shape or None)


@_op("index")
def _read_index(x: Any, position: Any, **_: Any) -> Any:
    return x[int(tf.get_static_value(position))] if isinstance(x, list) else x[_indices(position)]


@_op("split")
def _read_split(x: Tensor, sizes: Any, axis: Tensor, **_: Any) -> Any:
    return tf.split(x, sizes if sizes.shape.ndims else int(tf.get_static_value(sizes)), axis)


@_op("case")
def _read_case(predicates: Tensor, default: Tensor, *branches: Tensor, exclusive: bool = False, **_: Any) -> Any:
    flat, (default, *results) = tf.reshape(predicates, [-1]), _alike(default, *branches)
    return tf.case([(flat[at], result) for at, result in enumerate(results)], default, exclusive)


@_op("case_grad")
def _read_case_grad(index: Any, predicates: Tensor, result: Tensor, grad: Tensor, **_: Any) -> Any:
    """The gradient for one branch of a `case`. The default has a negative index."""
    flat, at = tf.reshape(predicates, [-1]), int(tf.get_static_value(index))
    return grad * tf.cast(flat[at] if at >= 0 else ~tf.reduce_any(flat), grad.dtype)


@_op("random_uniform")
def _read_random_uniform(
    sizes: Any = None, *, dtype: DType, shape: Any = None, minval: Any = 0, maxval: Any = 1, **attrs: Any
) -> Any:
    return tf.random_uniform(_sizes(sizes, shape), minval, maxval, dtype, attrs.get("seed"))


@_op("glorot_uniform")
def _read_glorot_uniform(dtype: DType, shape: Any = None, seed: int | None = None, **_: Any) -> Any:
    return tf.glorot_uniform_initializer(seed=seed)(_sizes(None, shape), dtype)


def _normal(draw: Build, sizes: Any = None, *, dtype: DType, shape: Any = None, **attrs: Any) -> Any:
    return draw(_sizes(sizes, shape), attrs.get("mean", 0), attrs.get("stddev", 1), dtype, attrs.get("seed"))


def _apply(op_type: str, *inputs: Any, **attrs: Any) -> Any:
    definition = OP_TYPES[op_type]
    if not all(isinstance(x, tf.Variable) for x in inputs[: definition.variables]):
        raise TypeError("only a variable can be written")
    variables = [x.op.outputs[0] for x in inputs[: definition.variables]]
    options: dict[str, Any] = {"use_nesterov": bool(attrs.get("use_nesterov"))} if op_type == "ApplyMomentum" else {}
    return definition.build(*variables, *(tf.cast(x, variables[0].dtype) for x in inputs[len(variables) :]), **options)


RUBY_OPS |= {"random_standard_normal": partial(_normal, tf.random_normal)}
RUBY_OPS |= {"truncated_normal": partial(_normal, tf.truncated_normal)}
for _name in ("gradient_descent", "momentum", "adam", "adagrad", "adadelta", "rms_prop", "centered_rms_prop"):
    RUBY_OPS[f"apply_{_name}"] = partial(_apply, "Apply" + _name.title().replace("_", "").replace("Rms", "RMS"))
for _name in ("assign", "assign_add", "assign_sub"):
    RUBY_OPS[_name] = partial(lambda write, target, x, **_: getattr(tf, write)(target, tf.cast(x, target.dtype)), _name)
