"""Gradients that follow from decompositions. Each op is defined for one test alone."""

import math

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, assert_close, normal
from tensor_stream import backend, extend
from tensor_stream._src.ir.op_def import DEFINITIONS
from tensor_stream.extend import OP_TYPES, OpDef, Spec


@pytest.fixture(autouse=True)
def forget_the_op():
    yield
    DEFINITIONS.pop("Trial", None)


def op_of(decomposition, shape_rule=None, **options):
    definition = OpDef("Trial", shape_rule, **options)
    definition.decomposition(decomposition)
    definition.gradient(extend.gradient_from_decomposition)
    return definition


def call(op_type, *inputs, **attrs):
    return OP_TYPES[op_type](*inputs, **attrs)


def shifted(x):
    rows, columns = x.shape
    kept = call("Crop", x, shape=(rows - 1, columns), starts=(rows - 1, 0), steps=(-1, 1))
    return call("Embed", kept * kept, shape=x.shape, starts=(1, columns - 1), steps=(1, -1))


def sorted_rows(x):
    flat = call("Reshape", x, shape=(x.size,))
    order = call("SortOrder", call("Max", x, axes=(0,), keep_dims=False), k=3, descending=True)
    return call("Take", call("Reshape", flat * flat, shape=x.shape), order, axis=1)


def doubled(x):
    both = call("ConcatV2", x, call("Sin", x), axis=0)
    return call("Prod", call("Reshape", both, shape=(2, *x.shape)), axes=(0,), keep_dims=False)


def gram(x):
    square = call("MatMul", x, x, transpose_a=False, transpose_b=True)
    return call("MatMul", call("Transpose", square, perm=(1, 0)), x, transpose_a=True, transpose_b=False)


def weighted(x):
    weights = call("Cast", call("Iota", size=x.shape[0], dtype=tf.int32), DstT=x.dtype)
    return x * x * call("BroadcastTo", call("Reshape", weights, shape=(x.shape[0], 1)), shape=x.shape)


DECOMPOSITIONS = {
    "select": lambda x: call("SelectV2", x > 0, x * x, call("Exp", x) - 1),
    "sizes": lambda x: (x.shape[0] * x) ** 2 / x.size * (1 / (x.shape[0] + 0.5)),
    "sum": lambda x: x * call("Sum", x, axes=(0,), keep_dims=True) / x.shape[0],
    "running": lambda x: call("Cumsum", call("Cumprod", call("Snapshot", x), axis=1), axis=0),
    "composites": lambda x: call("Erf", call("Softmax", x)),
    **{function.__name__: function for function in (shifted, sorted_rows, doubled, gram, weighted)},
}


@pytest.mark.parametrize("name", DECOMPOSITIONS)
@pytest.mark.parametrize("rows", [4, None])
def test_two_orders_agree_with_finite_differences(reference, name, rows):
    x, point, direction = tf.placeholder(tf.float64, [rows, 3]), *normal(2, 4, 3, dtype="float64")
    y = op_of(DECOMPOSITIONS[name]).build(x)
    for seed in (1, 2):
        loss = tf.reduce_sum(y * normal(4, 3, dtype="float64", seed=seed))
        y = tf.convert_to_tensor(tf.gradients(loss, x)[0])
        above, below = (reference.run(loss, {x: point + step * direction}) for step in (1e-6, -1e-6))
        assert np.sum(reference.run(y, {x: point}) * direction) == pytest.approx((above - below) / 2e-6, 1e-6, 1e-8)


def test_binary_broadcasts_and_keeps_its_operands_apart(session):
    definition, function = extend.binary("Trial", "trial", "`x * y * y`.")
    definition.decomposition(lambda x, y: x * y * y)
    a, b = normal(4, 3), normal(3)
    x, y = session.feed(a), session.feed(b)
    assert_all_close(session.run(tf.gradients(function(x, y), [x, y])), [a * 0 + b * b, 2 * a.sum(0) * b])
    assert_close(session.run(tf.gradients(function(x, x), x)[0]), 3 * a * a)
    assert_close(session.run(tf.gradients(function(x, 2 * x), x)[0]), 12 * a * a)


def test_unary_needs_no_shape_and_works_in_a_loop(reference):
    definition, function = extend.unary("Trial", "trial", "`x * x`.")
    definition.decomposition(lambda x: x * x)
    x = tf.placeholder(tf.float32)
    y = tf.while_loop(lambda _: True, function, [x], maximum_iterations=2)
    assert reference.run(tf.gradients(y, x), {x: 2}) == [32]


@pytest.mark.parametrize("is_static", [True, False])
def test_inputs_that_decide_the_shape_and_unused_outputs(reference, is_static):
    def shape_rule(x, shape, power):
        return [Spec(x.dtype, shape)] * 2

    def decomposition(x, shape, power):
        return [call("BroadcastTo", y, shape=shape) for y in (x, x**power / shape[0])]

    x, shape = tf.constant(2.0), tf.constant([4, 3]) if is_static else tf.placeholder_with_default([4, 3], [2])
    op = op_of(decomposition, shape_rule, known={1: "shape"}).build_operation(x, shape, power=3)
    assert reference.run(tf.gradients(op.outputs[1], x)) == [36]


@pytest.mark.parametrize(
    ("decomposition", "shape", "problem"),
    [
        (None, [2], "no decomposition"),
        (lambda x: x if x.shape[0] == 1 else -x, [None], "size that is not known"),
        (lambda x: x if x.shape[0] > 1 else -x, [None], "size that is not known"),
        (lambda x: x / math.sqrt(x.size), [None], "size that is not known"),
        (lambda x: x / x.shape[0], None, "rank is unknown"),
        (lambda x: x * backend.planner().draw(False), [2], r"planner\(\).draw"),
    ],
)
def test_what_cannot_be_traced_asks_for_a_rule(decomposition, shape, problem):
    x = tf.placeholder(tf.float32, shape)
    with pytest.raises(LookupError, match=f"Trial 'Trial' needs a gradient rule: .*{problem}"):
        tf.gradients(op_of(decomposition).build(x), x)
