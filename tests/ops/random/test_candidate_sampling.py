import numpy as np
import pytest

import tensor_stream as tf
from support import normal

CLASSES = np.arange(6)
SAMPLERS = {
    "uniform": (tf.nn.uniform_candidate_sampler, {}, np.ones(6)),
    "log-uniform": (tf.nn.log_uniform_candidate_sampler, {}, np.log((CLASSES + 2) / (CLASSES + 1))),
    "unigrams": (
        tf.nn.fixed_unigram_candidate_sampler,
        {"unigrams": [9, 1, 0, 4, 1], "distortion": 0.5, "num_reserved_ids": 1},
        np.array([0, 3, 1, 0, 2, 1]),
    ),
}


@pytest.mark.parametrize("name", SAMPLERS)
def test_classes_come_as_often_as_expected(name):
    sampler, options, weights = SAMPLERS[name]
    drawn, expected, for_drawn = tf.Session().run(sampler([CLASSES], 6, 20000, False, 6, seed=1, **options))
    np.testing.assert_allclose(expected[0], 20000 * weights / weights.sum(), rtol=1e-6)
    np.testing.assert_allclose(np.bincount(drawn), expected[0], rtol=0.1)
    np.testing.assert_array_equal(for_drawn, expected[0, drawn])


def test_unique_classes_repeat_with_a_seed_and_change_with_each_run():
    candidates = tf.nn.log_uniform_candidate_sampler([CLASSES], 6, 4, True, 6, seed=1)
    session = tf.Session()
    drawn, expected, _ = map(np.array, zip(*(session.run(candidates) for _ in range(50))))
    assert all(len(set(row)) == 4 for row in drawn)
    np.testing.assert_array_equal(tf.Session().run(candidates.sampled_candidates), drawn[0])
    assert len(np.unique(drawn, axis=0)) > 20
    # Either four draws were enough, or a class is expected as often as one of all the draws hits it.
    chances = SAMPLERS["log-uniform"][2] / np.log(7)
    possible = np.array([4 * chances, *(1 - (1 - chances) ** draws for draws in range(5, 99))])
    assert np.isclose(expected, possible).all(2).any(1).all()


def test_impossible_draws_are_refused():
    with pytest.raises(ValueError, match="cannot draw 7 different classes out of 6"):
        tf.nn.uniform_candidate_sampler([[0]], 1, 7, True, 6)
    with pytest.raises(tf.errors.InvalidArgumentError, match="enough of them must be positive"):
        tf.Session().run(tf.nn.fixed_unigram_candidate_sampler([[0]], 1, 2, True, 2, unigrams=[1, 0]))
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"outside the range \[0, 6\)"):
        tf.Session().run(tf.nn.uniform_candidate_sampler([[6]], 1, 2, True, 6))


@pytest.mark.parametrize("loss", [tf.nn.nce_loss, tf.nn.sampled_softmax_loss])
def test_a_sampled_loss_teaches_the_full_softmax(loss):
    tf.set_random_seed(1)
    inputs, labels = normal(20, 16), np.arange(20)
    weights, biases = tf.Variable(tf.zeros([20, 16])), tf.Variable(tf.zeros([20]))
    train = tf.train.AdagradOptimizer(0.5).minimize(loss(weights, biases, labels[:, None], inputs, 5, 20))
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    for _ in range(400):
        session.run(train)
    assert session.run(tf.argmax(tf.matmul(inputs, weights, transpose_b=True) + biases, 1)).tolist() == list(labels)
