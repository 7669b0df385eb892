import numpy as np
import pytest

import tensor_stream as tf
from support import assert_close, normal


def test_writes_to_slices_take_effect_in_order(session):
    expected, variable = normal(4, 5), tf.Variable(normal(4, 5))
    expected[0, 0] = np.nan
    writes = [variable[0, 0].assign(np.nan)]
    for key in (1, np.s_[::-2, 1:3], np.s_[..., None, -1], np.s_[2:2]):
        expected[key] = value = normal(*expected[key].shape, seed=1)
        writes.append(tf.assign(variable[key], value))
    expected[3, 2:] = 7
    writes.append(variable[session.feed(3), 2:].assign(7))
    session.initialize()
    assert_close(session.run(writes)[-1], expected)
    assert_close(session.run(variable), expected)


@pytest.mark.parametrize("values", [[False, True], [1, 2], [b"a", b"b"]])
def test_a_loop_writes_slices_of_any_dtype(reference, values):
    variable = tf.Variable([values[0]] * 3)

    def body(at):
        with tf.control_dependencies([variable[at].assign(values[1])]):
            return at + 1

    reference.initialize()
    assert reference.run([tf.while_loop(lambda at: at < 2, body, [0]), variable])[1].tolist() == [
        values[1],
        *values[::-1],
    ]


def test_what_does_not_fit_is_refused(reference):
    variable = tf.Variable([1.0, 2.0, 3.0])
    with pytest.raises(ValueError, match=r"\(3,\)"):
        variable[:2].assign([1, 2, 3])
    with pytest.raises(TypeError, match="only a variable"):
        tf.assign((variable + 1)[0], 1)
    with pytest.raises(ValueError, match="validate_shape=False is not supported"):
        tf.assign(variable, [1], validate_shape=False)
    assert reference.run(tf.assign(variable, [4, 5, 6], validate_shape=False)).tolist() == [4, 5, 6]


def test_a_mask_as_an_index(reference):
    array, rows = normal(3, 4), np.array([True, False, True])
    x = reference.feed(array)
    positive, chosen = reference.run([x[x > 0], x[rows]])
    assert_close(positive, array[array > 0])
    assert_close(chosen, array[rows])
