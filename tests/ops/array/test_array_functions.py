"""Masks, coordinates, segments, diagonals and contractions."""

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, assert_close, integers, normal

pytestmark = pytest.mark.large  # Oclgrind meets the primitives beneath these composites in other tests

X, CUBE = normal(3, 4), normal(2, 3, 4)


def check(session, *pairs):
    """Each pair is a tensor and its expected value."""
    tensors, expected = zip(*pairs)
    for tensor, got, wanted in zip(tensors, session.run(tensors), expected):
        assert tensor.shape.is_compatible_with(np.shape(wanted))
        assert_close(got, wanted, tensor.dtype.as_numpy_dtype)


def test_masks(session):
    labels, mask = session.feed([0, 2, -1, 3], "int32"), X[:, 0] > X[:, 0].min()
    check(
        session,
        (tf.one_hot(labels, 3), [[1, 0, 0], [0, 0, 1], [0, 0, 0], [0, 0, 0]]),
        (tf.one_hot(labels, 2, 5, -1, axis=0), [[5, -1, -1, -1], [-1, -1, -1, -1]]),
        (tf.one_hot(session.feed([255], "uint8"), 600), np.eye(600)[[255]]),
        (tf.sequence_mask(labels), np.arange(3) < np.array([[0], [2], [-1], [3]])),
        (tf.boolean_mask(session.feed(CUBE), session.feed(mask), axis=1), CUBE[:, mask]),
        (tf.where_v2(session.feed(mask[:, None]), X, 0), X * mask[:, None]),
    )


def test_rearranging(session):
    x, cube, blocks = session.feed(X), session.feed(CUBE), session.feed(np.arange(8).reshape(1, 2, 4, 1), "int32")
    check(
        session,
        (tf.reverse(cube, [0, -1]), CUBE[::-1, :, ::-1]),
        (tf.reverse_sequence(x, [4, 0, 2], 1), [X[0, ::-1], X[1], X[2, [1, 0, 2, 3]]]),
        (tf.roll(x, [4, -1], [0, 1]), np.roll(X, [4, -1], [0, 1])),
        (tf.repeat(x, 2), np.repeat(X, 2)),
        (tf.repeat(x, [2, 0, 9, 1], axis=1), np.repeat(X, [2, 0, 9, 1], axis=1)),
        *zip(tf.meshgrid(x[0], x[:, 0]), np.meshgrid(X[0], X[:, 0])),
        (tf.linspace(x[0], 2.0, 5, axis=-1), np.linspace(X[0], 2, 5, axis=-1)),
        (tf.space_to_depth(blocks, 2), [[[[0, 1, 4, 5], [2, 3, 6, 7]]]]),
        (
            tf.depth_to_space(tf.reshape(blocks, [1, 8, 1, 1]), 2, data_format="NCHW"),
            [[[[0, 2], [4, 6]], [[1, 3], [5, 7]]]],
        ),
    )


def test_diagonals(session):
    x, cube = session.feed(X), session.feed(CUBE)
    check(
        session,
        (tf.linalg.band_part(cube, 1, 0), np.tril(np.triu(CUBE, -1))),
        *((tf.linalg.diag(x[0], k=k), np.diag(X[0], k)) for k in (0, 1, -2)),
        *((tf.linalg.diag_part(cube, k=k), np.diagonal(CUBE, k, 1, 2)) for k in (0, 2, -1)),
        (tf.linalg.set_diag(x, tf.zeros([3])), X * (1 - np.eye(3, 4))),
        (tf.trace(cube), np.trace(CUBE, 0, 1, 2)),
        (tf.diag_part(tf.diag(x)), X),
        (tf.matrix_transpose(cube), CUBE.mT),
        (tf.linalg.matvec(cube, X[0]), CUBE @ X[0]),
    )


EQUATIONS = {
    "ii": [(3, 3)],
    "iji->ji": [(2, 3, 2)],
    "i,j": [(2,), (3,)],
    "bij,bkj->bki": [(2, 3, 4), (2, 5, 4)],
    "...ij,...jk": [(2, 1, 3, 4), (5, 4, 2)],
    "ij,kl,jk->il": [(2, 3), (4, 5), (3, 4)],
    "ab,cd->c": [(2, 3), (4, 1)],
    "ij,jk": [(2, 0), (0, 2)],
}


def test_einsum(session):
    arrays = {equation: [normal(*shape) for shape in shapes] for equation, shapes in EQUATIONS.items()}
    check(session, *((tf.einsum(e, *map(session.feed, xs)), np.einsum(e, *xs)) for e, xs in arrays.items()))


def test_tensordot_with_and_without_a_static_rank(session):
    cube, x = session.feed(CUBE), session.feed(X)
    unranked = tf.placeholder_with_default(cube, None)
    pairings = [0, 2, ([-1], [1]), ([2, 1], [1, 0])]
    check(
        session,
        *((tf.tensordot(a, x, axes), np.tensordot(CUBE, X, axes)) for a in (cube, unranked) for axes in pairings),
    )
    assert tf.tensordot(cube, x, [[2], [1]]).shape.as_list() == [None, 3, None]


def test_coordinates(session):
    cube, at = session.feed(CUBE), session.feed([[1, 2], [0, 0], [1, 2]], "int64")
    added, replaced = np.zeros_like(CUBE), CUBE.copy()
    added[0, 0], added[1, 2], replaced[0, 0], replaced[1, 2] = X[1], X[0] + X[2], X[1], X[2]
    variable = tf.Variable(CUBE)
    session.initialize()
    check(
        session,
        (tf.gather_nd(cube, at), CUBE[[1, 0, 1], [2, 0, 2]]),
        (tf.gather_nd(cube, [[2, 3], [0, 1]], batch_dims=1), CUBE[[0, 1], [2, 0], [3, 1]]),
        (tf.scatter_nd(at, X, [2, 3, 4]), added),
        (tf.sparse_to_dense([[0, 1], [1, 0]], [2, 2], 1.0, -1.0), [[-1, 1], [1, -1]]),
        (tf.scatter_nd_update(variable, at, X), replaced),
        (tf.scatter_nd_add(variable, at, X), replaced + added),
    )


def test_each_coordinate_is_checked_on_its_own_axis(reference):
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"coordinate is outside the range \[0, 4\)"):
        reference.run(tf.gather_nd(X, reference.feed([[0, 4]], "int32")))


def test_segments(reference):
    x, ids = reference.feed([[1, -2], [3, -4], [-5, 6]], "float32"), reference.feed([0, 0, 2], "int32")
    top = np.finfo("float32").max
    check(
        reference,
        (tf.segment_sum(x, ids), [[4, -6], [0, 0], [-5, 6]]),
        (tf.segment_mean(x, ids), [[2, -3], [0, 0], [-5, 6]]),
        (tf.segment_max(x, ids), [[3, -2], [0, 0], [-5, 6]]),
        (tf.unsorted_segment_mean(x, [1, -1, 1], 2), [[0, 0], [-2, 2]]),
    )
    assert reference.run(tf.unsorted_segment_min(x, [1, -1, 1], 2)).tolist() == [[top, top], [-5, -2]]


def test_sorting_and_counting(reference):
    values = integers(0, 6, 20)
    x, distinct = reference.feed(values), list(dict.fromkeys(values))
    found, counts = tf.unique_with_counts(x), np.bincount(values)
    check(
        reference,
        (tf.sort(reference.feed(X), 0, "DESCENDING"), -np.sort(-X, 0)),
        (tf.argsort(x), np.argsort(values, stable=True)),
        *(
            (tf.searchsorted(tf.sort(x), x[:n], side), np.searchsorted(np.sort(values), values[:n], side))
            for n, side in ((3, "left"), (20, "right"))
        ),
        *zip(found, [distinct, list(map(distinct.index, values)), counts[distinct]]),
        (tf.bincount(x, maxlength=4), counts[:4]),
        (tf.histogram_fixed_width(x, [1, 5], 2), [counts[:3].sum(), counts[3:].sum()]),
        (tf.confusion_matrix([1, 1, 0], reference.feed([1, 1, 1], "int32")), [[0, 1], [0, 2]]),
    )


def test_clipping(session):
    a, b = session.feed([3, 0], "float32"), tf.IndexedSlices(tf.constant([[4.0]]), tf.constant([1]))
    (dense, nothing, sparse), norm = tf.clip_by_global_norm([a, None, b], 1)
    assert nothing is None
    assert sparse.indices is b.indices
    check(
        session,
        (norm, 5),
        (dense, [0.6, 0]),
        (sparse.values, [[0.8]]),
        (tf.clip_by_global_norm([a * 0], 1)[0][0], [0, 0]),
        (tf.clip_by_global_norm([a + np.inf], 1)[0][0], [np.nan, np.nan]),
        (tf.clip_by_value(a, 1, [2, 9]), [2, 1]),
        (tf.saturate_cast(a * 1e20 - 5.5, tf.int32), [2**31 - 128, -5]),
    )


def test_linear_systems(reference):
    matrix = X @ X.T + np.eye(3, dtype="float32")
    a, (s, u, v) = reference.feed(matrix), tf.svd(reference.feed(CUBE))
    check(
        reference,
        (u @ tf.linalg.diag(s) @ tf.linalg.transpose(v), CUBE),
        (tf.linalg.inv(a) @ a, np.eye(3)),
        (tf.linalg.logdet(a), np.linalg.slogdet(matrix).logabsdet),
        (tf.linalg.det(a), np.linalg.det(matrix)),
        (a @ tf.cholesky_solve(tf.cholesky(a), X), X),
    )
    with pytest.raises(tf.errors.InvalidArgumentError, match="Singular"):
        reference.run(tf.linalg.inv(a * 0))


@pytest.mark.parametrize("shape", [(1, 6000), (6000, 1)], ids=["by search", "by comparison"])
def test_multinomial_follows_the_probabilities(session, shape):
    logits = session.feed([[-np.inf, 100, -np.inf, 100 + np.log(3), np.nan]] * shape[0], "float32")
    draws = session.run(tf.multinomial(logits, shape[1], seed=1))
    assert (draws.shape, draws.dtype) == (shape, np.int64)
    assert set(draws.flat) == {1, 3}
    assert abs(np.mean(draws == 3) - 0.75) < 0.02


def test_shuffles_and_crops_reach_every_outcome(reference):
    outcomes = [tf.random_shuffle(tf.range(3), seed=1), tf.random_crop(tf.range(4), [2], seed=1)]
    shuffles, crops = ({tuple(x) for x in column} for column in zip(*(reference.run(outcomes) for _ in range(60))))
    assert len(shuffles) == 6
    assert all(sorted(order) == [0, 1, 2] for order in shuffles)
    assert crops == {(0, 1), (1, 2), (2, 3)}


def test_a_default_is_not_computed_when_its_placeholder_is_fed(reference):
    x = tf.placeholder_with_default(tf.placeholder(tf.float32, [2]), [None])
    assert_all_close(reference.run([x, tf.placeholder_with_default(2.0, [])], {x: [1]}), [[1], 2], "float32")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: tf.einsum("ij,jk", X, X), "'j' has the sizes 4 and 3"),
        (lambda: tf.einsum("ij->k", X), "must name axes"),
        (lambda: tf.einsum("i1", X), "not an equation"),
        (lambda: tf.gather_nd(X, [[0, 0, 0]]), "too few axes"),
        (lambda: tf.reverse(X, 1), "must be a list"),
        (lambda: tf.boolean_mask(X, [True, False]), "must be equal"),
        (lambda: tf.clip_by_value(X, CUBE, 1), "would change the shape"),
        (lambda: tf.norm(X, 2, (0, 1)), "supported norms"),
        (lambda: tf.linalg.inv(X), "must be square"),
        (lambda: tf.linalg.diag(X, k=(0, 1)), "not supported"),
        (lambda: tf.depth_to_space(CUBE[None], 3), "not a multiple of 9"),
    ],
)
def test_bad_arguments_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()
