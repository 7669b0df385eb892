"""Labels, predictions and weights line up in the same way whether or not the graph knows their ranks."""

import itertools

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_close, normal

LABELS, SCORES, WEIGHTS = np.float32([[1, 0, 1], [1, 1, 0], [1, 2, 5]])


def shapeless(value):
    return tf.placeholder_with_default(value, None)


def forms(row):
    """A row and a column, each with and without a static shape."""
    return [wrap(value) for value in (row, row[:, None]) for wrap in (tf.constant, shapeless)]


def updated(session, pairs):
    session.run(tf.local_variables_initializer())
    return np.array(session.run([update for _, update in pairs]))


@pytest.mark.parametrize(
    ("metric", "expected"),
    [(tf.metrics.accuracy, 1 / 8), (tf.metrics.mean_absolute_error, 7 / 8), (tf.metrics.precision, 1 / 3)],
)
def test_metrics_take_rows_and_columns_alike(reference, metric, expected):
    pairs = [metric(*each) for each in itertools.product(*map(forms, (LABELS, SCORES, WEIGHTS)))]
    assert_close(updated(reference, pairs), np.full(64, expected, "float32"))


def test_a_metrics_weights_go_with_the_first_axis(session):
    values, weights = np.float32([[1, 2], [30, 40]]), np.float32([1, 0])
    pairs = [tf.metrics.mean(x, w) for x in (values, shapeless(values)) for w in forms(weights)]
    pairs.append(tf.metrics.mean(shapeless(values), shapeless(2.0)))
    assert updated(session, pairs).tolist() == [1.5] * 8 + [18.25]


def test_sparse_cross_entropy_takes_rows_and_columns_alike(reference):
    logits, labels = normal(3, 4), np.array([2, 0, 1])
    each = np.log(np.exp(logits).sum(1)) - logits[range(3), labels]
    inputs = itertools.product(forms(labels), (logits, shapeless(logits)), forms(WEIGHTS))
    losses = [tf.losses.sparse_softmax_cross_entropy(*arguments) for arguments in inputs]
    assert_close(reference.run(tf.stack(losses)), np.full(32, (each * WEIGHTS).mean()))


@pytest.mark.parametrize(
    "function",
    [
        tf.losses.mean_squared_error,
        tf.losses.log_loss,
        tf.losses.sigmoid_cross_entropy,
        tf.nn.sigmoid_cross_entropy_with_logits,
        tf.nn.log_poisson_loss,
        tf.contrib.metrics.accuracy,
    ],
)
@pytest.mark.parametrize(("static", "fed"), [(None, (3,)), (None, (1, 3)), ([None, None], (1, 3))])
def test_a_column_is_not_broadcast_against_a_row(reference, function, static, fed):
    labels, scores = tf.placeholder(tf.float32, static), tf.placeholder(tf.float32, [None, 1])
    result = function(labels, scores)
    assert np.size(reference.run(result, {labels: LABELS[:, None], scores: SCORES[:, None]})) <= 3
    with pytest.raises(tf.errors.InvalidArgumentError, match="must have the same shape"):
        reference.run(result, {labels: LABELS.reshape(fed), scores: SCORES[:, None]})


@pytest.mark.parametrize(("losses", "weights"), [(shapeless, tf.constant), (tf.constant, shapeless)])
def test_a_losss_weights_of_another_rank_are_refused_in_the_run(reference, losses, weights):
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"rank of the values.*\[3\] \[3 3\]"):
        reference.run(tf.losses.compute_weighted_loss(losses(normal(3, 3)), weights(WEIGHTS)))


def test_labels_are_not_flattened_to_fit(reference):
    labels = np.zeros((2, 3), "int32")
    with pytest.raises(ValueError, match="shape of the logits"):
        tf.losses.sparse_softmax_cross_entropy(labels, normal(6, 4))
    with pytest.raises(tf.errors.InvalidArgumentError, match="shape of the logits"):
        reference.run(tf.losses.sparse_softmax_cross_entropy(shapeless(labels), normal(3, 2, 4)))
    with pytest.raises(ValueError, match=r"\(2, 3\).*\(3, 2\)"):
        tf.confusion_matrix(labels, labels.T)
