import numpy as np
import pytest

import tensor_stream as tf
from support import FLOATS, CheckedSession, assert_all_close
from tensor_stream._src.ops.random.distributions import RANDOM_UNIFORM
from tensor_stream.backend import planner


@pytest.mark.parametrize("dtype", FLOATS)
def test_evaluators_draw_the_same_numbers(opencl, reference, dtype):
    tf.set_random_seed(7)
    draws = [make([3, 7], dtype=dtype) for make in (tf.random_uniform, tf.random_normal, tf.truncated_normal)]
    for _ in range(2):
        got, expected = opencl.run(draws), reference.run(draws)
        np.testing.assert_array_equal(got[0], expected[0])
        assert_all_close(got, expected)


def test_seeds(session):
    unseeded, own_seed = tf.random_uniform([4]), tf.random_uniform([4], seed=0)
    tf.set_random_seed(1)
    draws = [unseeded, own_seed, tf.random_uniform([4]), tf.random_uniform([4])]
    first, second = np.array(session.run(draws)), np.array(session.run(draws))
    with CheckedSession(session.evaluator) as other:
        repeated = np.array(other.run(draws))
    assert len(np.unique([first, second])) == 32
    assert (repeated == first).all(1).tolist() == [False, True, True, True]


@pytest.mark.large
def test_distributions(session):
    tf.set_random_seed(0)
    shape = [200_000]
    draws = [tf.random_uniform(shape, -1, 3), tf.random_normal(shape, 1, 2), tf.truncated_normal(shape)]
    uniform, normal, truncated = session.run(draws)
    assert -1 <= uniform.min() < uniform.max() < 3
    assert 1.99 < np.abs(truncated).max() <= 2
    quantiles = [np.quantile(sample, [0.1, 0.5, 0.75]) for sample in (uniform, normal, truncated)]
    np.testing.assert_allclose(quantiles, [[-0.6, 1, 2], [-1.563, 1, 2.349], [-1.184, 0, 0.639]], atol=0.02)


def test_dropout_and_its_gradient_share_one_mask(session):
    x = session.feed(np.ones((20, 50), "float32"))
    y = tf.nn.dropout(x, session.feed(0.8, "float32"), seed=1)
    value, grad = session.run([y, *tf.gradients(y, x)])
    np.testing.assert_array_equal(value, grad)
    np.testing.assert_allclose(np.unique(value), [0, 1.25], rtol=1e-6)
    assert 0.76 < (value > 0).mean() < 0.84


def test_dropout_with_a_noise_shape(session):
    value = session.run(
        tf.nn.dropout(session.feed(np.ones((30, 4), "float32")), rate=0.5, noise_shape=[None, 1], seed=1)
    )
    assert {tuple(row) for row in value} == {(0,) * 4, (2,) * 4}


def test_the_least_random_number_does_not_draw_a_hopeless_class(reference, monkeypatch):
    monkeypatch.setattr(
        RANDOM_UNIFORM, "_rewrite", lambda shape, dtype, **_: planner().constant(np.zeros(shape), dtype)
    )
    assert reference.run(tf.multinomial([[-30.0, 0]], 1)) == 1


def test_poisson_counts_have_their_mean_as_their_variance(reference):
    counts = reference.run(tf.random.poisson([0.5, 40], [20000], tf.int32, seed=1))
    assert counts.dtype == np.int32
    np.testing.assert_allclose([counts.mean(0), counts.var(0)], [[0.5, 40]] * 2, rtol=0.05)


def test_a_noisy_schedule_scatters_round_the_plain_one(reference):
    tf.set_random_seed(1)
    noisy, plain = (decay(1.0, 0, 10) for decay in (tf.train.noisy_linear_cosine_decay, tf.train.linear_cosine_decay))
    rates = np.array([reference.run(noisy) for _ in range(200)])
    np.testing.assert_allclose([rates.mean(), rates.std()], [reference.run(plain), 1], atol=0.25)
