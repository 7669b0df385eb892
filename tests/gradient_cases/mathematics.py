import numpy as np

import tensor_stream as tf

from . import real

X, CUBE = real(3, 4), real(2, 3, 4)
UNIT = 0.5 + 0.4 * np.tanh(X)
SQUARES = real(2, 3, 3) + 3 * np.eye(3)
IMAGES = real(1, 2, 4, 1)

OF_UNIT = [tf.expm1, tf.sinh, tf.cosh, tf.asinh, tf.atanh, tf.erf, tf.erfc, tf.lgamma, tf.digamma, tf.log_sigmoid]
OF_TWO = [tf.atan2, tf.div_no_nan, tf.math.multiply_no_nan, tf.math.xdivy, tf.math.xlogy]

CASES = {
    **{function.__name__: (function, UNIT) for function in OF_UNIT},
    **{function.__name__: (function, real(4), UNIT) for function in OF_TWO},
    "acosh": (tf.acosh, UNIT + 1.5),
    "placeholder_with_default": (lambda x: tf.placeholder_with_default(x, None), X),
    "reverse": (lambda x: tf.reverse(x, [0, -1]), CUBE),
    "reverse_sequence": (lambda x: tf.reverse_sequence(x, [2, 0, 3, 1], 1, 2), CUBE),
    "roll": (lambda x: tf.roll(x, [1, -6], [0, 2]), CUBE),
    "reduce_logsumexp": (lambda x: tf.reduce_logsumexp(x, 1), CUBE),
    "einsum": (lambda a, b: tf.einsum("...ij,...kj->...ki", a, b), real(2, 1, 2, 3), real(2, 2, 3)),
    "einsum of diagonals": (lambda a, b: tf.einsum("iij,kl->ik", a, b), real(2, 2, 3), real(3, 2)),
    "lgamma below zero": (tf.lgamma, UNIT - 2),
    "ensure_shape": (lambda x: tf.ensure_shape(x, [None, 4]), X),
    "gather_nd": (lambda x: tf.gather_nd(x, [[1, 2], [0, 0], [1, 2]]), CUBE),
    "tensor_scatter_nd_update": (lambda x, y: tf.tensor_scatter_nd_update(x, [[2], [0]], y), X, real(2, 4)),
    "unsorted_segment_max": (lambda x: tf.unsorted_segment_max(x, [1, 0, 1], 2), X),
    "unsorted_segment_min": (lambda x: tf.unsorted_segment_min(x, [0, -1, 0], 1), X),
    "sort": (lambda x: tf.sort(x, 0), X),
    "band_part": (lambda x: tf.linalg.band_part(x, 1, 0), X),
    "space_to_depth": (lambda x: tf.space_to_depth(x, 2), IMAGES),
    "resize_nearest_neighbor": (lambda x: tf.image.resize_nearest_neighbor(x, [5, 3]), IMAGES),
    "inv": (lambda a: [tf.linalg.inv(a), tf.linalg.inv(a, adjoint=True)], SQUARES),
    "det": (lambda a: [tf.linalg.det(a) / 30, tf.linalg.slogdet(a)[1]], SQUARES),
    "solve": (lambda a, b: [tf.linalg.solve(a, b), tf.linalg.solve(a, b, adjoint=True)], SQUARES, real(3, 2)),
    "svd of a wide matrix": (lambda x: [tf.square(factor) for factor in tf.svd(x)], X),
    "svd of a tall matrix": (lambda x: [tf.square(factor) for factor in tf.svd(x)], X.T),
    "singular values": (lambda x: tf.svd(x, compute_uv=False), CUBE),
    "qr": (lambda x: list(map(tf.square, tf.qr(x))), X.T),
    "eigh": (lambda x: [*map(tf.square, tf.linalg.eigh(x / 3)), tf.linalg.eigvalsh(x)], SQUARES),
    "matrix functions": (lambda x: [tf.linalg.expm(x / 4), tf.linalg.sqrtm(x)], SQUARES),
    "tridiagonal systems": (tf.linalg.tridiagonal_solve, X + 4 * np.eye(3, 1, -1), X.T),
    "cholesky": (lambda x: tf.cholesky(tf.matmul(x, x, transpose_b=True)), SQUARES),
}

# These give float32, which is too coarse for finite differences. test_image_functions.py checks them exactly.
NOT_DIFFERENTIABLE = {f"Resize{method}{grad}" for method in ("Bilinear", "Bicubic", "Area") for grad in ("", "Grad")}
