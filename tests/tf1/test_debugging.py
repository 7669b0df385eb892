import numpy as np
import pytest

import tensor_stream as tf


@pytest.mark.parametrize("is_static", [True, False])
@pytest.mark.parametrize(
    ("shapes", "fits"),
    [
        ([(2, 3), (5, 2, 7), ()], True),
        ([(2, 3), (2, 1), (1,)], True),
        ([(2, 4), (2, 7), ()], False),
        ([(2, 3), (5, 3, 7), ()], False),
        ([(2, 3), (2,), ()], False),
        ([(1, 2, 3), (2, 7), ()], False),
        ([(2, 3), (2, 7), (2,)], False),
    ],
)
def test_named_sizes_must_agree(reference, is_static, shapes, fits):
    def check():
        inputs = [tf.placeholder_with_default(np.zeros(shape), shape if is_static else None) for shape in shapes]
        reference.run(tf.debugging.assert_shapes(zip(inputs, [("N", 3), (..., "N", None), ()])))

    if fits:
        check()
    else:
        with pytest.raises(ValueError if is_static else tf.errors.InvalidArgumentError, match="must have the shape"):
            check()


def test_a_rank_among_several(reference):
    check = tf.assert_rank_in(x := tf.placeholder(tf.float32), [0, 2])
    reference.run(check, {x: [[1]]})
    with pytest.raises(tf.errors.InvalidArgumentError, match="one of the ranks 0, 2"):
        reference.run(check, {x: [1]})
    with pytest.raises(ValueError, match="one of the ranks 0, 2"):
        tf.assert_rank_in([1], [0, 2])


def test_the_checks_that_need_no_run():
    assert tf.assert_same_float_dtype([tf.constant(1, tf.float64), None]) is tf.float64
    with pytest.raises(ValueError, match="one float dtype"):
        tf.assert_same_float_dtype([tf.constant(1.0)], tf.float64)
    with pytest.raises(ValueError, match="must be a scalar"):
        tf.assert_scalar([1])
    with pytest.raises(TypeError, match="collection"):
        tf.assert_proper_iterable("abc")


def test_a_branchs_tensors_cannot_all_be_checked():
    tf.cond(tf.placeholder(tf.bool, []), lambda: tf.sqrt(2.0), lambda: 1.0)
    with pytest.raises(ValueError, match="find_nans"):
        tf.add_check_numerics_ops()
