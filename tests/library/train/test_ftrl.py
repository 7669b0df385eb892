import pytest

import tensor_stream as tf


@pytest.mark.parametrize(
    ("rows", "from_tensorflow"),
    [(None, [0.06046, -0.60249, 0.05735, 1.40993]), ([0, 0, 1, 2], [0.09705, -0.60249, 0.05735, 3])],
)
def test_two_steps(reference, rows, from_tensorflow):
    weights = tf.Variable([1.0, -2.0, 0.01, 3.0])
    optimizer = tf.train.FtrlOptimizer(0.5, -0.4, 0.2, 0.3, 0.1, l2_shrinkage_regularization_strength=0.05)
    step = optimizer.minimize(tf.reduce_sum(((tf.gather(weights, rows) if rows else weights) - 0.1) ** 2))
    reference.initialize()
    reference.run(step)
    reference.run(step)
    assert reference.run(weights) == pytest.approx(from_tensorflow, abs=1e-5)
