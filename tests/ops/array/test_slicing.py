import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, assert_close, integers, normal

KEYS = [
    np.s_[1],
    np.s_[-1, 2, 3],
    np.s_[::-1],
    np.s_[:, 3:0:-2, 1::3],
    np.s_[..., None, -2],
    np.s_[None, -100:100, ..., ::-7],
    np.s_[2:1],
    np.s_[()],
]


def test_indexing_follows_numpy(session):
    values = [normal(3, 4, 5), integers(0, 256, 3, 4, 5, dtype="uint8"), normal(3, 4, 5) > 0]
    got = session.run([x[key] for x in map(session.feed, values) for key in KEYS])
    assert_all_close(got, [value[key] for value in values for key in KEYS])


def test_the_gradient_of_a_slice_lies_among_zeros(session):
    value = normal(3, 4, 5)
    x, grads, expected = session.feed(value), [], []
    for key in KEYS:
        weights = normal(*value[key].shape)
        grads += tf.gradients(x[key], x, tf.constant(weights))
        expected.append(np.zeros_like(value))
        expected[-1][key] = weights
    assert_all_close(session.run(grads), expected)


def test_bounds_can_be_fed(session):
    value = normal(4, 5)
    x, at = session.feed(value), session.feed(2, "int32")
    parts = [x[at], x[:, at:], x[::-at], tf.slice(x, [at, 1], [-1, at])]
    for i in (2, 3):
        assert_all_close(session.run(parts, {at: i}), [value[i], value[:, i:], value[::-i], value[i:, 1 : 1 + i]])
    with pytest.raises(tf.errors.InvalidArgumentError, match="out of range"):
        session.run(parts[0], {at: 4})


def test_padding_follows_numpy(session):
    value, margins = normal(3, 4, 2), [[2, 0], [1, 3], [0, 1]]
    x, modes = session.feed(value), ["constant", "reflect", "symmetric"]
    got = session.run([*(tf.pad(x, margins, mode) for mode in modes), tf.pad(x[:0], margins, constant_values=7)])
    assert_all_close(got, [*(np.pad(value, margins, mode) for mode in modes), np.full((2, 8, 3), 7, "float32")])


def test_a_mirror_image_adds_its_gradient_to_the_original(session):
    x, margins, weights = session.feed(normal(3, 4)), [[2, 1], [3, 3]], normal(6, 10)
    grads, expected = [], []
    for mode in ("reflect", "symmetric"):
        grads += tf.gradients(tf.pad(x, margins, mode), x, weights)
        origins = np.pad(np.arange(12).reshape(3, 4), margins, mode)
        expected.append(np.bincount(origins.ravel(), weights.ravel()).reshape(3, 4))
    assert_all_close(session.run(grads), expected, "float32")


def test_splitting_and_its_gradient(session):
    value = normal(4, 6)
    x = session.feed(value)
    equal, uneven = tf.split(x, 3, -1), tf.split(x, [1, 0, -1])
    assert [part.shape.as_list() for part in uneven] == [[1, 6], [0, 6], [None, 6]]
    *parts, grad = session.run([*equal, *uneven, *tf.gradients(equal[1], x)])
    assert_all_close(parts, [*np.split(value, 3, -1), *np.split(value, [1, 1])])
    assert_close(grad, np.tile([0, 0, 1, 1, 0, 0], (4, 1)), "float32")


def test_axes_may_be_negative_or_numpy_integers(session):
    value = normal(2, 3, 4)
    x = session.feed(value)
    moved = tf.transpose(x, [-1, 0, -2])
    got = session.run([moved, *tf.gradients(moved, x, moved), tf.stack([x, x], np.int64(1))])
    assert_all_close(got, [value.transpose(2, 0, 1), value, np.stack([value, value], 1)])


def test_strings(reference):
    words = tf.constant(["a", "b", "c"])
    got = reference.run([words[::-2], tf.pad(words, [[1, 0]], constant_values="z"), tf.split(words + "!", 3)[1]])
    assert [part.tolist() for part in got] == [[b"c", b"a"], [b"z", b"a", b"b", b"c"], [b"b!"]]


def test_known_sizes_stay_known():
    sizes = tf.shape(tf.placeholder(tf.float32, [None, 3, 4]))
    assert tf.zeros(tf.unstack(sizes)[::-1]).shape.as_list() == [4, 3, None]
    assert tf.zeros(sizes[1]).shape.as_list() == [3]
    assert tf.tile(tf.zeros(sizes), [0, 2, 1]).shape.as_list() == [0, 6, 4]


@pytest.mark.parametrize(
    ("build", "problem"),
    [
        (lambda x: x[:, 3], "out of range"),
        (lambda x: x[0, 0, 0], "too many indices"),
        (lambda x: x[::0], "cannot be zero"),
        (lambda x: tf.slice(x, [0, 2], [1, 2]), "does not fit"),
        (lambda x: tf.pad(x, [[0, 0], [3, 0]], "REFLECT"), "too short"),
        (lambda x: tf.pad(x, [[0, 0], [1, 0]], constant_values=[1, 2, 3, 4]), "rank 0"),
        (lambda x: tf.split(x, 2, 1), "equal pieces"),
        (lambda x: tf.split(x, [1, 1], 1), "do not make up"),
        (lambda x: tf.squeeze(x, axis=0, squeeze_dims=1), "give only one"),
    ],
)
def test_mistakes_are_refused_as_they_are_built(build, problem):
    with pytest.raises(ValueError, match=problem):
        build(tf.placeholder(tf.float32, [None, 3]))


def test_arrays_of_no_axes_serve_as_integers(reference):
    rows, one = np.arange(12).reshape(4, 3), np.array(1)
    x = reference.feed(rows)
    fetches = x[one], x[one : np.array(3), ::one], x[[slice(2), one]], tf.gather(x, [2], axis=one, batch_dims=None)
    for got, expected in zip(reference.run(fetches), (rows[1], rows[1:3], rows[:2, 1], rows[:, [2]]), strict=True):
        np.testing.assert_array_equal(got, expected)
    with pytest.raises(TypeError, match="an index must be"):
        x[np.array(1.0)]
