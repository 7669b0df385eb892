import pytest

import tensor_stream as tf


@pytest.mark.parametrize(("curve", "from_tensorflow"), [("ROC", [0.91667, 0.72917]), ("PR", [0.97421, 0.88505])])
def test_the_area_accumulates(reference, curve, from_tensorflow):
    scores = tf.placeholder(tf.float32)
    area, update = tf.metrics.auc([0, 1, 1, 0, 1], scores, [1.0, 2, 1, 1, 3], curve=curve)
    reference.run(tf.local_variables_initializer())
    areas = [reference.run(update, {scores: batch}) for batch in ([0.1, 0.9, 0.3, 0.5, 0.6], [0, 1, 0.2, 0.7, 0.4])]
    assert areas == pytest.approx(from_tensorflow, abs=1e-5)
    with pytest.raises(tf.errors.InvalidArgumentError, match="predictions must be in"):
        reference.run(update, {scores: [0, 0, 0, 0, 2]})
    assert reference.run(area) == areas[-1]
