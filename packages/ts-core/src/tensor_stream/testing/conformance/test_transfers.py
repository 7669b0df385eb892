"""Arrays on their way to and from the device, and who owns them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tensor_stream as tf

from ...backend import Device, DType, dtypes
from .case import widened
from .inputs import EVERY_DTYPE, ordinary, varied

X = ordinary(dtypes.float32, 3, 4)


@pytest.mark.parametrize("dtype", EVERY_DTYPE, ids=lambda dtype: dtype.name)
def test_a_round_trip_keeps_every_bit(device: Device, dtype: DType) -> None:
    if dtype not in device.dtypes:
        pytest.skip("the device lacks a dtype")
    for array in (varied(dtype, 3, 37), ordinary(dtype), ordinary(dtype, 1, 1)):
        sent = array.copy()
        sent.flags.writeable = False  # as the graph's constants are
        held = device.evaluator.to_device(sent, device)
        back = device.evaluator.to_host(held, device)
        assert isinstance(back, np.ndarray), f"to_host gave {type(back)}"
        assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.shape, array.tobytes())
        assert back.flags.c_contiguous, "to_host must give a C-ordered array, as it may be another device's feed"
        back[...] = back == 0
        assert device.evaluator.to_host(held, device).tobytes() == array.tobytes(), "to_host must give a new array"


def test_variables_hold_every_dtype(session: tf.Session) -> None:
    """Those that the device lacks live on the host."""
    arrays = [varied(dtype, 3, 37) for dtype in EVERY_DTYPE] + [np.array([b"text", b""], object)]
    variables = [tf.Variable(array) for array in arrays]
    session.run(tf.global_variables_initializer())
    for got, array in zip(session.run(variables), arrays):
        assert got.dtype == array.dtype
        assert_array_equal(widened(got), widened(array), strict=True)


def test_fed_arrays_are_neither_changed_nor_kept(session: tf.Session) -> None:
    x, v = tf.placeholder(tf.float32, [3, 4]), tf.Variable(X)
    fed = X.copy()
    session.run(tf.assign(v, x), {x: fed})
    fed[0] = 0
    session.run(tf.scatter_update(v, [1], X[2:]).op)
    assert_array_equal(session.run(v), X[[0, 2, 2]])
    assert_array_equal(fed[1:], X[1:])


def test_a_feed_is_read_afresh_at_each_run(session: tf.Session) -> None:
    x = tf.placeholder(tf.float32, [3, 4])
    doubled, fed = x + x, X.copy()
    for _ in range(2):
        assert_array_equal(session.run(doubled, {x: fed}), 2 * fed)
        fed += 1
    for strided in (np.asfortranarray(X), X[::-1], np.broadcast_to(X[0], (3, 4))):
        assert_array_equal(session.run(doubled, {x: strided}), 2 * strided)


def test_fetched_arrays_belong_to_the_caller(session: tf.Session) -> None:
    x, v = tf.placeholder(tf.float32, [3, 4]), tf.Variable(X)
    session.run(v.initializer)
    y = -x
    fetches = [v, tf.reshape(v, [-1]), tf.transpose(x), y, tf.reshape(y, [-1]), tf.broadcast_to(x[0], [2, 4])]
    feeds = [X.copy(), X + 1]
    fetched = [array for fed in feeds for array in session.run(fetches, {x: fed})]
    expected = [a for fed in (X, X + 1) for a in (X, X.ravel(), fed.T, -fed, -fed.ravel(), fed[[0, 0]])]
    for got, wanted in zip(fetched, expected):
        assert_array_equal(got, wanted, "it shares memory with another result, or a later run changed it")
        assert got.flags.c_contiguous, "a fetched array must be C-ordered, as it may be another device's feed"
        got[...] = 0
    assert_array_equal([*feeds, session.run(v)], [X, X + 1, X], "a result shares memory with a feed or a variable")


def test_values_cross_to_the_host_and_back(session: tf.Session) -> None:
    x, v = tf.placeholder(tf.float32, [None, 4]), tf.Variable(X)
    session.run(v.initializer)
    early = tf.transpose(x + v)
    on_host = tf.py_func(lambda a, b: a - b.T, [early, v.read_value()], tf.float32)
    late = tf.assign(v, tf.transpose(on_host * early))
    assert_array_equal(session.run(late, {x: X}), X * (2 * X))
    assert_array_equal(session.run(v), X * (2 * X))


def test_a_value_outlives_the_stage_that_made_it(session: tf.Session) -> None:
    x = tf.placeholder(tf.float32, [3])
    doubled = x * 2
    count = tf.reduce_sum(tf.cast(doubled > 3, tf.int32))
    tiled = tf.tile(doubled, [count]) + tf.reduce_sum(tf.ones([count]))
    for fed, expected in [([1, 2, 3], [4, 6, 8] * 2), ([0, 0, 5], [1, 1, 11]), ([0, 0, 0], [])]:
        assert session.run(tiled, {x: fed}).tolist() == expected
