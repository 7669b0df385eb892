import numpy as np

import tensor_stream as tf
from tensor_stream.ops import nonfinite

from . import real

X, CUBE = real(3, 4), real(2, 3, 4)
UNIT = 0.5 + 0.4 * np.tanh(X)

OF_UNIT = [tf.expm1, tf.sinh, tf.cosh, tf.asinh, tf.atanh, tf.erf, tf.erfc]
OF_TWO = [tf.div_no_nan, nonfinite.multiply_no_nan, nonfinite.xdivy, nonfinite.xlogy]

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
}
