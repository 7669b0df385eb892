import pytest

import tensor_stream as tf


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda x: tf.Assert(x[0] > 0, ["too low", x * 2], summarize=2), r"failed: \[too low\] \[-2.0 4.0...\]"),
        (lambda x: tf.assert_positive(x, message="sizes"), r"sizes: .* do not satisfy >: \[-1.0 2.0 3.0\]"),
        (lambda x: tf.assert_near(x, abs(x), data=["signs"]), r"not near each other: \[signs\]"),
        (lambda x: tf.ensure_shape(x, [4]), r"\(3,\) and \(4,\) must be equal"),
        (lambda x: tf.segment_sum(x, tf.to_int32(4 - x)), "must be sorted"),
    ],
)
def test_a_failure_shows_its_data(build, message):
    x = tf.placeholder(tf.float32, [None])
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        tf.Session().run(build(x), {x: [-1, 2, 3]})


def test_only_an_assertion_that_fails_stops_the_run(session):
    x = session.feed([1, 2], "float32")
    checks = [tf.assert_less_equal(x, 2), tf.assert_non_negative(x - 1), tf.assert_rank_at_least(x, 1)]
    with tf.control_dependencies([*checks, tf.assert_near(x, x + 1e-7), tf.Assert(x[0] > 0, ["text", x])]):
        assert session.run(x + 1).tolist() == [2, 3]
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[1.0 7.0\] \[2.0\]"):
        session.run(checks[0], {x: [1, 7]})


def test_a_rank_is_checked_as_soon_as_it_is_known(reference):
    with pytest.raises(ValueError, match="must have rank 2"):
        tf.assert_rank([1], 2)
    x = tf.placeholder(tf.int32)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"must have rank 2: \[1\]"):
        reference.run(tf.assert_rank(x, 2), {x: [7]})
