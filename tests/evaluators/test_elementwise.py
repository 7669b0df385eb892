import numpy as np
import pytest

import tensor_stream as tf
from support import FLOATS, INTEGERS, assert_all_close, assert_close, integers, normal

nan, inf = np.nan, np.inf


@pytest.mark.parametrize("dtype", FLOATS)
def test_functions_of_floats(session, dtype):
    value = np.abs(normal(3, 7, dtype=dtype)) + 0.25
    cases = {tf.exp: np.exp, tf.log: np.log, tf.sqrt: np.sqrt, tf.sin: np.sin, tf.cos: np.cos, tf.tanh: np.tanh}
    cases |= {tf.floor: np.floor, tf.sigmoid: lambda x: 1 / (1 + np.exp(-x))}
    cases[lambda x: x**1.5 / x] = np.sqrt
    x = session.feed(value)
    assert_all_close(session.run([op(x) for op in cases]), [f(value.astype(float)) for f in cases.values()], dtype)


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
def test_arithmetic_and_comparisons(session, dtype):
    a, b = integers(-100, 100, 3, 11, dtype=dtype), integers(1, 9, 11, dtype=dtype)
    cases = {tf.add: np.add, tf.subtract: np.subtract, tf.multiply: np.multiply, tf.floor_div: np.floor_divide}
    cases |= {tf.maximum: np.maximum, tf.minimum: np.minimum, tf.less: np.less, tf.greater_equal: np.greater_equal}
    cases |= {tf.equal: np.equal, tf.not_equal: np.not_equal, tf.greater: np.greater, tf.less_equal: np.less_equal}
    x, y = session.feed(a), session.feed(b)
    assert_all_close(session.run([op(x, y) for op in cases]), [formula(a, b) for formula in cases.values()])


@pytest.mark.parametrize(
    "shapes", [((2, 1, 3, 1, 2), (4, 1, 2, 1)), ((5, 1), (1, 19)), ((), (1030,)), ((1, 3), (0, 1))]
)
def test_broadcasting(session, shapes):
    a, b = (normal(*shape) for shape in shapes)
    x, y = session.feed(a), session.feed(b)
    z, for_x = session.run([x * y, *tf.gradients(x * y, x)])
    assert_close(z, a * b)
    assert_close((for_x * a).sum(), (a * b).sum(dtype=float), "float32")


@pytest.mark.parametrize("source", ["float32", "float16", "int8", "uint64", "bool"])
def test_casts(session, source):
    value = np.array([0, 1, 2.7, 100.2, 0.4, 3, 4, 5, 6]).astype(source)
    x, targets = session.feed(value), [*FLOATS, *INTEGERS, "bool"]
    assert_all_close(session.run([tf.cast(x, dtype) for dtype in targets]), [value.astype(dtype) for dtype in targets])


def test_nan_is_never_hidden(session):
    x = session.feed([nan, -1, 2] * 4, "float32")
    for result in session.run([tf.nn.relu(x), tf.maximum(0.0, x), tf.minimum(x, 0.0), tf.sign(x)]):
        assert np.isnan(result).tolist() == [True, False, False] * 4
    assert np.isnan(session.run([tf.reduce_max(x), tf.reduce_min(x)])).all()


def test_saturated_activations_stay_finite(session):
    x = session.feed([-inf, -200, 0, 200, inf], "float32")
    got = session.run([tf.sigmoid(x), tf.tanh(x), *tf.gradients(tf.sigmoid(x), x)])
    assert [part.tolist() for part in got] == [[0, 0, 0.5, 1, 1], [-1, -1, 0, 1, 1], [0, 0, 0.25, 0, 0]]


def test_integer_division_rounds_down_and_survives_overflow(session):
    x, y = session.feed([7, -7, 7, -7, -(2**31)], "int32"), session.feed([2, 2, -2, -2, -1], "int32")
    assert session.run(x // y).tolist() == [3, -4, -4, 3, -(2**31)]
    assert session.run(x / y).tolist() == [3.5, -3.5, -3.5, 3.5, 2**31]


def test_integer_powers(session):
    x, y = session.feed([2, -3, 7, 0], "int32"), session.feed([3, 3, 11, 0], "int32")
    assert session.run(x**y).tolist() == [8, -27, 7**11, 1]
    with pytest.raises(tf.errors.InvalidArgumentError, match="negative power"):
        session.run(x**y, {y: [1, 1, -1, 1]})


def test_logic(session):
    a, b = normal(19) > 0, normal(19, seed=1) > 0
    x, y = session.feed(a), session.feed(b)
    assert_all_close(session.run([x & y, x | y, ~x, tf.equal(x, y), True ^ x]), [a & b, a | b, ~a, a == b, ~a])
