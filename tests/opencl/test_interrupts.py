"""Ctrl-C."""

import inspect
import itertools
import signal
import sys

import numpy as np
import pytest

import tensor_stream as tf


def interrupted(action, moment):
    """Presses Ctrl-C at the `moment`th call or return, which is where Python looks for signals, if there is one."""
    events = itertools.count()

    def press(frame, event, _):
        if (
            event in ("call", "c_return")
            and not frame.f_code.co_flags & inspect.CO_GENERATOR
            and next(events) == moment
        ):
            signal.raise_signal(signal.SIGINT)

    try:
        sys.setprofile(press)
        action()
        sys.setprofile(None)
        assert next(events) <= moment, "Ctrl-C was lost"
        return False
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize("homes", [("opencl", "opencl"), ("opencl", "reference"), ("reference", "reference")])
def test_ctrl_c_at_any_moment_leaves_all_of_a_step_or_none(homes):
    amount, x = tf.placeholder(tf.float32, []), tf.placeholder(tf.float32, [None])
    with tf.device(f"/ts:{homes[0]}:0"):
        first, second = tf.Variable(tf.zeros([3])), tf.Variable(tf.zeros([3]))
        step = [first.assign_add(x * amount), second.assign(tf.cumsum(first)[::-1] * 0 + first)]
    with tf.device(f"/ts:{homes[1]}:0"):
        third = tf.Variable(tf.zeros([3]))
        step.append(third.assign_add(x * amount))
    with tf.device("/ts:reference:0"):
        seen_from_the_host = [v * 1 for v in (first, second, third)]
    session, total = tf.Session(evaluator="opencl"), 0
    session.run(tf.global_variables_initializer())
    for _ in range(2):
        session.run(step, {amount: 0, x: np.ones(3)})
    for moment in itertools.count():
        was_interrupted = interrupted(lambda: session.run(step, {amount: 1, x: np.ones(3)}), moment)
        values = np.unique(session.run([*seen_from_the_host, first, second, third]))
        assert values.tolist() in ([total], [total + 1]), moment
        total = values[0] + 2
        assert np.unique(session.run(step, {amount: 2, x: np.ones(3)})).tolist() == [total], moment
        session.run(seen_from_the_host)
        if not was_interrupted:
            break
    assert moment > 30
