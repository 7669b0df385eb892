import subprocess
import sys

import numpy as np
import pytest

import tensor_stream as tf
from support import FLOATS, normal
from tensor_stream.testing import check_gradients


def with_gradient_of(value, other):
    return other + tf.stop_gradient(value - other)


@pytest.mark.parametrize("dtype", FLOATS)
def test_it_tells_right_gradients_from_wrong(session, dtype):
    def layer(x, w):
        return [tf.tanh(tf.matmul(x, w)), tf.reduce_sum(tf.sin(x))]

    arrays = normal(4, 3, dtype=dtype), normal(3, 2, dtype=dtype)
    check_gradients(layer, *arrays, evaluator=session.evaluator)
    with pytest.raises(AssertionError, match="order 1 for input 1 gives a slope"):
        check_gradients(lambda x, w: layer(x, with_gradient_of(w, 2 * w)), *arrays, evaluator=session.evaluator)


def test_it_finds_a_small_error_in_one_element():
    slopes = np.ones(1000)
    slopes[17] = 1.001
    with pytest.raises(AssertionError, match="order 1 for input 0"):
        check_gradients(lambda x: with_gradient_of(x, x * slopes), normal(1000, dtype="float64"))


def test_it_finds_an_error_of_the_second_order():
    def square(x):
        return with_gradient_of(x * x, 2 * x * tf.stop_gradient(x))

    check_gradients(square, normal(3), order=1)
    with pytest.raises(AssertionError, match="order 2 for input 0 is None"):
        check_gradients(square, normal(3))


def test_a_gradient_that_is_not_a_number_fails():
    with pytest.raises(AssertionError, match="nan"):
        check_gradients(tf.sqrt, [-1.0])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "function",
    [
        lambda x, unused, axis: 3 * x,
        lambda x, unused, axis: x * x * x,
        lambda x, unused, axis: tf.reduce_sum(tf.nn.softmax(x)),
        lambda x, unused, axis: [tf.reduce_sum(x * x, axis), tf.shape(x)],
        lambda x, unused, axis: tf.exp(x) * tf.Variable(2, dtype=x.dtype),
    ],
)
def test_it_accepts_zero_gradients_integers_and_variables(function, dtype):
    check_gradients(function, np.zeros((2, 3), dtype), np.ones((), dtype), 1, order=3)


def test_it_leaves_the_default_graph_alone_and_takes_empty_arrays(graph):
    check_gradients(tf.sin, np.zeros((0, 2)))
    assert graph.get_operations() == []


def test_it_refuses_to_check_nothing():
    with pytest.raises(ValueError, match="no input is a float"):
        check_gradients(tf.square, [1, 2])
    with pytest.raises(ValueError, match="no output is a float"):
        check_gradients(tf.shape, [1.0])
    with pytest.raises(ValueError, match="at least 1"):
        check_gradients(tf.square, [1.0], order=0)


def test_importing_needs_neither_pytest_nor_pillow():
    program = "import sys; sys.modules.update(pytest=None, PIL=None); import tensor_stream.testing, ts_reference"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
