import numpy as np
import pytest
from scipy import special, stats

import tensor_stream as tf
from support import assert_all_close, normal

D = tf.distributions
A, B = normal(2, 3, dtype="float64"), normal(2, 3, dtype="float64", seed=1)


def test_normal(reference):
    scale, values = np.exp(B[0]), normal(4, 1, 1, dtype="float64")
    ours, theirs = D.Normal(reference.feed(A), scale), stats.norm(A, scale)
    got = [ours.log_prob(values), ours.prob(values), ours.cdf(values), ours.entropy(), ours.mean(), ours.variance()]
    expected = [theirs.logpdf(values), theirs.pdf(values), theirs.cdf(values), theirs.entropy(), A, theirs.var()]
    assert_all_close(reference.run(got), expected)
    grid = np.linspace(-60, 60, 6001).reshape(-1, 1, 1)
    integral = 0.02 * (theirs.pdf(grid) * (theirs.logpdf(grid) - stats.norm(B, 2).logpdf(grid))).sum(0)
    np.testing.assert_allclose(reference.run(D.kl_divergence(ours, D.Normal(B, np.float64(2)))), integral, 1e-9)


def test_categorical(reference):
    p, q = special.softmax(A, 1), special.softmax(B, 1)
    ours = D.Categorical(reference.feed(A))
    got = [ours.prob([2, 0]), ours.prob([[0], [1], [2]]), ours.entropy(), ours.kl_divergence(D.Categorical(probs=q))]
    assert_all_close(
        reference.run(got), [p[[0, 1], [2, 0]], p.T, stats.entropy(p, axis=1), stats.entropy(p, q, axis=1)]
    )
    assert reference.run(ours.mode()).tolist() == A.argmax(1).tolist()


def test_bernoulli(reference):
    p, q = (special.expit([-x, x]) for x in (A, B))
    ours = D.Bernoulli(reference.feed(A))
    got = [ours.prob([[[0]], [[1]]]), ours.entropy(), ours.kl_divergence(D.Bernoulli(probs=q[1]))]
    assert_all_close(reference.run(got), [p, stats.entropy(p), stats.entropy(p, q)])


def test_draws(reference):
    tf.set_random_seed(0)
    loc, probs = reference.feed([1, -2], "float32"), np.float32([[0.2, 0.8, 0], [0.5, 0, 0.5]])
    kinds = D.Normal(loc, 0.5), D.Categorical(probs=probs), D.Bernoulli(probs=probs)
    assert [kind.sample(1).shape.as_list() for kind in kinds] == [[1, None], [1, 2], [1, 2, 3]]
    assert [kind.sample().shape.as_list() for kind in kinds] == [[None], [2], [2, 3]]
    reals, classes, bits = reference.run([kind.sample([4000]) for kind in kinds])
    np.testing.assert_allclose([reals.mean(0), reals.std(0)], [[1, -2], [0.5, 0.5]], atol=0.03)
    np.testing.assert_allclose([np.eye(3)[classes].mean(0), bits.mean(0)], [probs, probs], atol=0.03)
    assert classes.dtype == bits.dtype == np.int32
    assert reference.run(tf.gradients(kinds[0].sample(3), loc)[0]).tolist() == [3, 3]


def test_refusals():
    with pytest.raises(ValueError, match="either logits or probs"):
        D.Categorical()
    with pytest.raises(ValueError, match="validate_args=True is not supported"):
        D.Normal(0.0, 1.0, validate_args=True)
    with pytest.raises(NotImplementedError, match="Normal from Bernoulli"):
        D.kl_divergence(D.Normal(0.0, 1.0), D.Bernoulli(0.0))
