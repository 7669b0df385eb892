import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, assert_close, normal

nan, inf = np.nan, np.inf


@pytest.mark.parametrize(
    "shapes", [((2, 1, 3, 1, 2), (4, 1, 2, 1)), ((5, 1), (1, 19)), ((), (1030,)), ((1, 3), (0, 1))]
)
def test_broadcasting(session, shapes):
    a, b = (normal(*shape) for shape in shapes)
    x, y = session.feed(a), session.feed(b)
    z, for_x = session.run([x * y, *tf.gradients(x * y, x)])
    assert_close(z, a * b)
    assert_close((for_x * a).sum(), (a * b).sum(dtype=float), "float32")


def test_saturated_activations_stay_finite(session):
    x = session.feed([-inf, -200, 0, 200, inf], "float32")
    got = session.run([tf.sigmoid(x), tf.tanh(x), *tf.gradients(tf.sigmoid(x), x)])
    assert [part.tolist() for part in got] == [[0, 0, 0.5, 1, 1], [-1, -1, 0, 1, 1], [0, 0, 0.25, 0, 0]]


def test_integer_division_rounds_down_and_survives_overflow(session):
    x, y = session.feed([7, -7, 7, -7, -(2**31)], "int32"), session.feed([2, 2, -2, -2, -1], "int32")
    assert session.run(x // y).tolist() == [3, -4, -4, 3, -(2**31)]
    assert session.run(x / y).tolist() == [3.5, -3.5, -3.5, 3.5, 2**31]


def test_logic(session):
    a, b = normal(19) > 0, normal(19, seed=1) > 0
    x, y = session.feed(a), session.feed(b)
    assert_all_close(session.run([x & y, x | y, ~x, tf.equal(x, y), True ^ x]), [a & b, a | b, ~a, a == b, ~a])
