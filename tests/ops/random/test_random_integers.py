import numpy as np
import pytest

import tensor_stream as tf


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_integers_are_drawn_evenly_from_any_range(session, dtype):
    limits, count = np.iinfo(dtype), 2000
    narrow = tf.random_uniform([count], -2, 3, dtype, seed=1)
    widest = tf.random_uniform([count], limits.min, limits.max, dtype, seed=2)
    few, many = session.run([narrow, widest])
    assert few.dtype == many.dtype == dtype
    assert set(few) == {-2, -1, 0, 1, 2}
    for tally in (np.bincount(few + 2), np.histogram(many / 1, 5, (float(limits.min), float(limits.max)))[0]):
        assert np.abs(tally - count / 5).max() < 4 * np.sqrt(count * 0.2 * 0.8)  # four deviations


def test_evaluators_draw_the_same_integers(opencl, reference):
    drawn = tf.random_uniform([3, 7], -(2**40), 2**40, tf.int64, seed=3)
    first, second = ([session.run(drawn).tolist() for _ in range(2)] for session in (opencl, reference))
    assert first == second
    assert first[0] != first[1]


def test_the_range_must_not_be_empty_unless_the_result_is(session):
    limit = session.feed(4, "int32")
    drawn, nothing = (tf.random_uniform([count], 3, limit, tf.int32) for count in (2, 0))
    assert session.run(drawn).tolist() == [3, 3]
    assert session.run(nothing, {limit: 3}).shape == (0,)
    with pytest.raises(tf.errors.InvalidArgumentError, match="less than maxval"):
        session.run(drawn, {limit: 3})


@pytest.mark.parametrize(("maxval", "dtype", "problem"), [(None, "int32", "need a maxval"), (9, "uint8", "or int64")])
def test_mistakes(maxval, dtype, problem):
    with pytest.raises(ValueError, match=problem):
        tf.random_uniform([2], 0, maxval, dtype)
