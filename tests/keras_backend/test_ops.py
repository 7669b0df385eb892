"""Each op, both eager and within a step whose batch size is open."""

import numpy as np
import pytest

from keras_support import keras, ops
from keras_tensorstream.src.steps import Step
from support import normal

X = normal(4, 3, 5)


def eager_and_compiled(function, x):
    step = Step(function)
    results = [function(ops.convert_to_tensor(x)), step(x)]
    assert step._openness.name == "ALL"
    return list(map(np.asarray, results))


LIKE_NUMPY = {
    "index arrays apart": lambda m, x: x[[0, -1], :, [1, 2]],
    "index arrays together": lambda m, x: x[:, [[0], [2]], [1, -2]],
    "mask": lambda m, x: x[x > 0],
    "slices": lambda m, x: x[::-2, None, ..., -1],
    "take_along_axis": lambda m, x: m.take_along_axis(x, m.argsort(x, 0), 0),
    "quantile": lambda m, x: m.quantile(x, [0.1, 0.8], axis=(0, 2), keepdims=True),
    "pad": lambda m, x: m.pad(x, [(5, 1), (0, 0), (2, 7)], "reflect"),
    "repeat": lambda m, x: m.repeat(x, 2, 0),
    "roll": lambda m, x: m.roll(x, 3),
    "diagonal": lambda m, x: m.diagonal(x, -1, 0, 2),
    "triu": lambda m, x: m.triu(m.transpose(x), 1),
    "einsum": lambda m, x: m.einsum("bij,cij->bc", x, x),
    "matmul": lambda m, x: m.matmul(x, X[0].T),
    "kron": lambda m, x: m.kron(x[:, 0], x[0]),
    "std": lambda m, x: m.std(x, (0, 1)),
    "bits": lambda m, x: ((x * 1000).astype("int32") ^ -77) >> 2,
    "bincount": lambda m, x: m.bincount(m.ravel(abs(x) * 2).astype("int32")),
    "norm": lambda m, x: m.linalg.norm(x, 1, (0, 2)),
    "methods": lambda m, x: x.transpose(2, 0, 1).max(0).mean(axis=0) + x.argmin(),
    "logaddexp": lambda m, x: m.logaddexp(x * 200, -np.inf),
}


@pytest.mark.parametrize("name", LIKE_NUMPY)
def test_an_op_agrees_with_numpy(name):
    for result in eager_and_compiled(lambda x: LIKE_NUMPY[name](ops, x), X):
        np.testing.assert_allclose(result, LIKE_NUMPY[name](np, X), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("length", [7, 67, 360])
def test_the_fourier_transform(length):
    x = normal(2, length)
    for real, imaginary in eager_and_compiled(ops.rfft, x):
        np.testing.assert_allclose(real + 1j * imaginary, np.fft.rfft(x), atol=1e-4)


def test_loops_and_branches_carry_the_variables_that_they_assign():
    positives = keras.Variable(0)

    def step(total, x):
        ops.cond(x > 0, lambda: positives.assign_add(1), lambda: None)
        return total + x, total

    for sums in eager_and_compiled(lambda x: ops.scan(step, 0.0, x, reverse=True)[1], np.array([1.0, -2.0, 4.0])):
        assert sums.tolist() == [2, 4, 0]
    assert int(positives) == 4


@pytest.mark.parametrize(("index", "expected"), [(-1, 0), (0, 0), (1, 2), (2, 4), (3, 6), (4, 7), (9, 7)])
def test_a_switch_traces_each_branch_at_most_twice(index, expected):
    traced = []
    branches = [*(lambda x, at=at: traced.append(at) or x * at for at in range(4)), lambda x: 7]
    results = eager_and_compiled(lambda x: ops.switch(x[0], branches, x[1]), np.array([index, 2]))
    assert results == [expected] * 2
    assert traced.count(0) <= 3  # and once eagerly


def test_an_elastic_transform_whose_smoothness_is_computed():
    def warped(x):
        return ops.image.elastic_transform(x, 2.0, ops.mean(x) * 0 + 0.9, seed=1)

    images = normal(2, 5, 6, 1)
    for result in eager_and_compiled(warped, images):
        np.testing.assert_allclose(result, ops.image.elastic_transform(images, 2.0, 0.9, seed=1), atol=1e-5)


def test_a_loop_whose_count_depends_on_the_data():
    def halved(x):
        return ops.while_loop(lambda y: ops.max(y) > 1, lambda y: y / 2, x)

    assert [each.tolist() for each in eager_and_compiled(halved, np.array([8.0, 2.0]))] == [[1, 0.25]] * 2


def test_gradients_nest_and_follow_a_custom_rule():
    @ops.custom_gradient
    def rounded(x):
        return ops.round(x), lambda upstream: upstream * 3

    x = np.array([1.2, 2.0])
    for second in eager_and_compiled(ops.grad(ops.grad(lambda x: x**3)), x):
        np.testing.assert_allclose(second, 6 * x, rtol=1e-6)
    for first in eager_and_compiled(ops.grad(lambda x: rounded(x) ** 2), x):
        assert first.tolist() == [6, 12]


def test_the_moments_of_a_batch_have_gradients():
    def cost(x):
        mean, variance = ops.moments(x, [0, 1])
        return mean + 2 * variance

    for gradient in eager_and_compiled(ops.grad(cost), X):
        np.testing.assert_allclose(gradient, (1 + 4 * (X - X.mean((0, 1)))) / 12, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "arguments", "mean", "variance"),
    [
        ("uniform", (1, 4), 2.5, 0.75),
        ("normal", (1, 2), 1, 4),
        ("truncated_normal", (0, 1), 0, 0.7737),
        ("randint", (-1, 3), 0.5, 1.25),
        ("gamma", (0.5,), 0.5, 0.5),
        ("beta", (2, 3), 0.4, 0.04),
        ("binomial", (1000, 0.2), 200, 160),
    ],
)
def test_a_distributions_moments(name, arguments, mean, variance):
    draws = np.asarray(getattr(keras.random, name)([10_000], *arguments, seed=1))
    assert draws.mean() == pytest.approx(mean, abs=0.04 * variance**0.5)
    assert draws.var() == pytest.approx(variance, rel=0.12)


@pytest.mark.parametrize(
    ("named", "attempt"),
    [
        ("float8", lambda: ops.cast(X, "float8_e5m2")),
        ("complex", lambda: ops.abs(np.array([1j]))),
        ("sparse", lambda: ops.one_hot([1], 2, sparse=True)),
        ("ragged", lambda: ops.convert_to_tensor([[1], [2, 3]], ragged=True)),
    ],
)
def test_what_is_not_supported_is_named(named, attempt):
    with pytest.raises(ValueError, match=named):
        attempt()


def test_a_tensor_shares_no_memory_with_numpy():
    source = np.ones(2, "float32")
    x = ops.convert_to_tensor(source)
    source[0] = x.numpy()[1] = 5
    assert np.from_dlpack(x).tolist() == [1, 1]
    assert np.sum(x, dtype=int) == 2
