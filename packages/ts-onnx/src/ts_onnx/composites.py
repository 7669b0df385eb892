"""ONNX's shape ops, for where their arguments are known only in a run. Planning turns each into one of core's."""

import math
from collections.abc import Callable
from itertools import zip_longest
from typing import Any

import tensor_stream as tf
from tensor_stream.extend import OP_TYPES, OpDef, Spec

Dims = tuple[Any, ...]


def _reshaping(op_type: str, argument: str, new_shape: Callable[[Dims | None, Dims], Dims | None]) -> OpDef:
    def shape_rule(x: Spec, **known: Any) -> Spec:
        return Spec(x.dtype, None if known[argument] is None else new_shape(x.shape, known[argument]))

    definition = OpDef(op_type, shape_rule, known={1: argument})
    definition.rewrite(lambda x, **known: OP_TYPES["Reshape"](x, shape=shape_rule(x, **known).shape))
    definition.gradient(lambda op, grad: tf.reshape(grad, tf.shape(op.inputs[0])))
    return definition


def _resolved(source: Dims | None, shape: Dims) -> Dims:
    """A size of 0 is copied from the input, and one of -1 is what remains."""

    def copied(axis: int) -> Any:
        if source is not None and axis >= len(source):
            raise ValueError(f"the shape {shape} copies axis {axis} of an input of rank {len(source)}")
        return None if source is None else source[axis]

    sizes = [copied(axis) if size == 0 else size for axis, size in enumerate(shape)]
    given = [size for size in sizes if size != -1]
    if len(sizes) - len(given) > 1:
        raise ValueError(f"only one size may be -1, but the shape is {shape}")
    is_known = source is not None and None not in source and None not in given
    rest = math.prod(source or ()) // (math.prod(given) or 1) if is_known and -1 in sizes else None
    return tuple(rest if size == -1 else size for size in sizes)


def _axes(axes: Dims, rank: int) -> set[int]:
    found = {int(axis) % rank for axis in axes if -rank <= axis < rank}
    if len(found) < len(axes):
        raise ValueError(f"{axes} are not different axes of a tensor of rank {rank}")
    return found


def _squeezed(source: Dims | None, axes: Dims) -> Dims | None:
    if source is None or None in axes:
        return None if source is None else (None,) * (len(source) - len(axes))
    gone = _axes(axes, len(source))
    return tuple(size for axis, size in enumerate(source) if axis not in gone)


def _unsqueezed(source: Dims | None, axes: Dims) -> Dims | None:
    if source is None or None in axes:
        return None if source is None else (None,) * (len(source) + len(axes))
    rank, sizes = len(source) + len(axes), iter(source)
    new = _axes(axes, rank)
    return tuple(1 if axis in new else next(sizes) for axis in range(rank))


RESHAPE = _reshaping("OnnxReshape", "shape", _resolved)
SQUEEZE = _reshaping("OnnxSqueeze", "axes", _squeezed)
UNSQUEEZE = _reshaping("OnnxUnsqueeze", "axes", _unsqueezed)

# Unlike BroadcastTo, it lets the shape broadcast against the input too.
EXPAND = OpDef("OnnxExpand", known={1: "shape"})


@EXPAND.shape_rule
def _expanded(x: Spec, shape: Dims | None) -> Spec:
    if x.shape is None or shape is None:
        return Spec(x.dtype, None)
    pairs = list(zip_longest(reversed(x.shape), reversed(shape), fillvalue=1))[::-1]
    return Spec(x.dtype, tuple(own if asked == 1 or (asked is None and own != 1) else asked for own, asked in pairs))


EXPAND.rewrite(lambda x, shape: OP_TYPES["BroadcastTo"](x, shape=_expanded(x, shape).shape))


@EXPAND.gradient
def _expand_gradient(op: tf.Operation, grad: tf.Tensor) -> tf.Tensor:
    own = tf.shape(op.inputs[0])
    return tf.reshape(tf.reduce_sum(grad, tf.broadcast_gradient_args(own, tf.shape(grad))[0]), own)
