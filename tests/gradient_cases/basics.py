import numpy as np

import tensor_stream as tf

from . import real

X, ROW, CUBE = real(3, 4), real(4), real(2, 3, 4)
UNIT = 0.5 + 0.4 * np.tanh(X)
WITH_ZEROS = X * [[1, 0, 1, 1], [0, 1, 0, 1], [0, 0, 1, 0]]
IMAGES, FILTER, OUTPUTS = real(2, 5, 4, 2), real(2, 3, 2, 3), real(2, 3, 2, 3, seed=1)
WINDOW = {"strides": 2, "padding": "SAME"}

OF_UNIT = [tf.asin, tf.acos, tf.log, tf.log1p, tf.sqrt, tf.rsqrt, tf.reciprocal, tf.tan, tf.sec]
OF_ONE = [
    *(tf.negative, tf.abs, tf.sign, tf.square, tf.exp, tf.sin, tf.cos, tf.atan, tf.tanh, tf.sigmoid, tf.identity),
    *(tf.nn.relu, tf.nn.softmax, tf.nn.log_softmax, tf.nn.l2_normalize),
]
OF_TWO = [tf.add, tf.subtract, tf.multiply, tf.realdiv, tf.mod, tf.squared_difference, tf.maximum, tf.minimum]
REDUCTIONS = [tf.reduce_sum, tf.reduce_mean, tf.reduce_prod, tf.reduce_max, tf.reduce_min]

# All ops of two operands share a rule, which gives these no gradient.
NOT_DIFFERENTIABLE = {
    *("Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual"),
    *("LogicalAnd", "LogicalOr", "LogicalXor", "FloorDiv", "RightShift"),
    "CTCLoss",  # only once; tests/tf1/test_recorded.py compares that gradient with TensorFlow's
}


def in_each_order(function):
    return lambda x: [function(x, 1, exclusive, reverse) for exclusive in (False, True) for reverse in (False, True)]


def along_several_axes(function):
    return lambda x: [function(x), function(x, [0, -1]), function(x, 1, keepdims=True)]


def each_transposition(a, b):
    return [tf.matmul(a, b, flip_a, flip_b) for flip_a in (False, True) for flip_b in (False, True)]


def sparse_products(values, b):
    a = tf.SparseTensor([[0, 1], [2, 0], [0, 2]], values, [3, 3])
    return tf.stack([tf.sparse_tensor_dense_matmul(a, b, x, y) for x in (False, True) for y in (False, True)])


CASES = {
    **{function.__name__: (function, UNIT) for function in OF_UNIT},
    **{function.__name__: (function, X) for function in OF_ONE},
    **{function.__name__: (function, real(3, 1), ROW) for function in OF_TWO},
    **{function.__name__: (along_several_axes(function), CUBE) for function in REDUCTIONS},
    "pow": (tf.pow, UNIT, ROW),
    "add_n": (lambda x, y: tf.add_n([x, y, x]), X, UNIT),
    "cast": (lambda x: tf.cast(x, tf.float64), X.astype("float32")),
    "relu6": (lambda x: tf.nn.relu6(x * 8), X),
    "bias_add": (lambda x, a, b: [tf.nn.bias_add(x, a), tf.nn.bias_add(x, b, "NCW")], CUBE, ROW, real(3)),
    "clip_by_norm": (lambda x, limit: tf.clip_by_norm(x, limit, axes=0), X, np.float64(1.5)),
    "cumsum": (in_each_order(tf.cumsum), X),
    "cumprod": (in_each_order(tf.cumprod), real(2, 7)),
    "cumprod of zeros": (in_each_order(tf.cumprod), WITH_ZEROS),
    "reduce_prod of zeros": (lambda x: tf.reduce_prod(x, 1), WITH_ZEROS),
    "shapes": (lambda x: [tf.reshape(x, [-1, 2]), tf.squeeze(tf.expand_dims(x, 1)), tf.transpose(x, [1, -1, 0])], CUBE),
    "repeats": (lambda x: [tf.tile(x, [2, 3]), tf.broadcast_to(x, [2, 3, 4]), tf.fill([2, 3], x[0, 0])], X),
    "concat": (lambda x, y: tf.concat([x, y, x], -1), X, real(3, 2)),
    "stack": (lambda x: tf.stack(tf.unstack(x, axis=1)[:2], -1), CUBE),
    "split": (lambda x: [tf.split(x, 2, 1)[0], *tf.split(x, [1, -1])], X),
    "slices": (lambda x: [tf.slice(x, [1, 0, 1], [1, -1, 2]), x[::-1, None, 1, 3:0:-2]], CUBE),
    "pad": (lambda x: [tf.pad(x, [[2, 1], [0, 3]], mode) for mode in ("CONSTANT", "REFLECT", "SYMMETRIC")], X),
    "pad with a value": (lambda x, value: tf.pad(x, [[2, 1]], constant_values=value), ROW, real()),
    "gather": (lambda x: [tf.gather(x, [[1, 0], [1, 1]], axis=axis) for axis in range(3)], CUBE),
    "gather in batches": (lambda x: tf.gather(x, [[1, 1], [3, 0]], axis=2, batch_dims=1), CUBE),
    "sparse matmul": (sparse_products, X[0, :3], X[:, :3]),
    "segment sum": (lambda x: tf.unsorted_segment_sum(x, [2, -1, 2], 4), X),
    "embedding_lookup": (lambda a, b: tf.nn.embedding_lookup([a, b], [[5, 0], [5, 2]], max_norm=1.5), X, UNIT),
    "top_k": (lambda x: tf.nn.top_k(x, 2).values, CUBE),
    "where": (lambda x, y: [tf.where(x > 0, x, y), tf.where([True, False, True], x, y)], X, UNIT),
    "dynamic_partition": (lambda x: tf.dynamic_partition(x, [2, 0, 2], 3), X),
    "dynamic_stitch": (lambda x, row: tf.dynamic_stitch([[2, 0, 1], 0], [x, row]), X, ROW),
    "setdiff1d": (lambda x: tf.setdiff1d(x, x[1:2]).out, ROW),
    "matmul": (each_transposition, real(3, 3), real(3, 3, seed=1)),
    "matmul of stacks": (each_transposition, real(2, 1, 3, 3), real(2, 3, 3)),
    "conv2d": (lambda x, w: tf.nn.conv2d(x, w, **WINDOW), IMAGES, FILTER),
    "conv2d_backprop_input": (lambda w, g: tf.nn.conv2d_backprop_input(IMAGES.shape, w, g, **WINDOW), FILTER, OUTPUTS),
    "conv2d_backprop_filter": (
        lambda x, g: tf.nn.conv2d_backprop_filter(x, FILTER.shape, g, **WINDOW),
        IMAGES,
        OUTPUTS,
    ),
    # The gradient for the logits holds only where the labels add up to one.
    "cross-entropy": (lambda a, b: tf.nn.softmax_cross_entropy_with_logits_v2(tf.nn.softmax(a), b), UNIT, X),
    "sparse cross-entropy": (lambda x: tf.nn.sparse_softmax_cross_entropy_with_logits(labels=[3, 0, 1], logits=x), X),
    "sigmoid cross-entropy": (tf.nn.sigmoid_cross_entropy_with_logits, UNIT, WITH_ZEROS),
    "cond": (lambda x: [tf.cond(x[0] * sign > 0, lambda: x * x, lambda: tf.exp(x)) for sign in (1, -1)], ROW),
    "check_numerics": (lambda x: tf.check_numerics(x, "x"), X),
    "Print": (lambda x: tf.Print(x, [], first_n=0), X),
}
