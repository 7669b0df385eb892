import io

import numpy as np
import pytest

import tensor_stream as tf


@pytest.mark.parametrize("bad", [np.nan, -np.inf])
def test_check_numerics(session, bad):
    x = session.feed([1, 2], "float32")
    y = tf.check_numerics(x, "the logits")
    assert session.run(y).tolist() == [1, 2]
    with pytest.raises(tf.errors.InvalidArgumentError, match="the logits: the tensor has NaN or Inf"):
        session.run(y, {x: [1, bad]})


def test_assert_equal(session):
    x = session.feed([1, 2], "int32")
    with tf.control_dependencies([tf.assert_equal(x, [1, 2], message="wrong ids")]):
        y = x + 1
    assert session.run(y).tolist() == [2, 3]
    with pytest.raises(tf.errors.InvalidArgumentError, match="wrong ids"):
        session.run(y, {x: [1, 3]})
    with pytest.raises(tf.errors.InvalidArgumentError, match="not equal: 1 and 2"):
        tf.assert_equal(1, 2)


def test_prints_come_in_the_order_built(session, capsys):
    session.on_host |= {"PrintV2", "Print"}
    x, stream = session.feed(np.arange(10), "int32"), io.StringIO()
    first = tf.print("x is", x * 2, {"name": tf.constant("é")}, output_stream=stream)
    second = tf.print("done", output_stream=stream)
    y = tf.Print(x, [x + 1], "head: ", first_n=1)
    for _ in range(2):
        assert session.run([second, y, first])[1].tolist() == list(range(10))
    assert stream.getvalue() == "x is [0 2 4 ... 14 16 18] {'name': é}\ndone\n" * 2
    assert capsys.readouterr().err == "head: [1 2 3...]\n"


def test_a_breakpoint_sees_the_op_its_inputs_and_its_result(session):
    session.on_host.add("Mul")
    x, seen = session.feed(3.0, "float32"), []
    product = x * 2
    total = product + 1
    assert session.run(total) == 7
    assert product.breakpoint(lambda *arguments: seen.append(arguments)) is product
    assert session.run(total) == 7
    assert seen == [(product.op, [3, 2], 6)]


def test_a_failing_breakpoint_changes_no_variable(session):
    session.on_host.add("AssignAdd")
    v = tf.Variable([1.0, 2.0])
    step = v.assign_add([1.0, 1.0]).breakpoint(lambda *_: 1 / 0)
    session.initialize()
    with pytest.raises(ZeroDivisionError):
        session.run(step)
    assert session.run(v).tolist() == [1, 2]
