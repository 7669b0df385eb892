import numpy as np
import pytest

import tensor_stream as tf
from support import assert_close, normal


@pytest.fixture
def session(session):
    session.on_host = {"PyFunc"}
    return session


def test_a_function_is_called_once_a_run_whatever_shape_it_gives(session):
    calls = []

    def positives(x):
        calls.append(x)
        return x[x > 0], np.int32(len(calls))

    x = tf.placeholder(tf.float32, [None])
    kept, count = tf.py_func(positives, [x * 2], [tf.float32, tf.int32])
    for number, size in enumerate((3, 9, 0, 3), 1):
        value = normal(size)
        got = session.run([kept + 1, count], {x: value})
        assert_close(got[0], value[value > 0] * 2 + 1)
        assert got[1] == number == len(calls)


def test_strings_and_declared_shapes(session):
    upper = tf.py_func(lambda text: text.decode().upper(), ["é"], tf.string)
    twice = tf.py_func(lambda x: x * 2, [session.feed([1.0, 2], "float32")], tf.float32)
    twice.set_shape([2])
    assert session.run(upper) == "É".encode()
    assert session.run(twice + 1).tolist() == [3, 5]


@pytest.mark.parametrize(
    ("function", "kind", "message"),
    [
        (lambda: np.float64(1), tf.errors.InvalidArgumentError, r"gave float64\[\] instead of float32"),
        (lambda: (1, 2), tf.errors.InvalidArgumentError, "gave 2 values instead of 1"),
        (lambda: int("x"), tf.errors.InvalidArgumentError, "ValueError: invalid literal"),
        (lambda: next(iter(())), tf.errors.OutOfRangeError, "StopIteration"),
        (lambda: 1 / 0, tf.errors.UnknownError, "ZeroDivisionError"),
    ],
)
def test_a_failed_call_names_its_op_and_changes_no_variable(session, function, kind, message):
    steps = tf.Variable(0)
    fetches = [steps.assign_add(1), tf.py_func(function, [], tf.float32, name="mine")]
    session.initialize()
    with pytest.raises(kind, match=f"PyFunc 'mine'.*{message}"):
        session.run(fetches)
    assert session.run(steps) == 0
