"""Threads and forks."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensor_stream as tf
from opencl_support import finish, start


@pytest.fixture
def switching():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


@pytest.mark.parametrize("count", [1, 3, 8])
def test_eight_threads_get_their_own_answers(switching, count):
    """Their plans share kernel objects and scratch memory, within a session and between sessions."""
    x, scale, total = tf.placeholder(tf.float32, [None, 4]), tf.placeholder(tf.float32, []), tf.Variable(0.0)
    fetches = [x * scale - x[::-1], total.assign_add(scale)]
    sessions = [tf.Session(evaluator="opencl") for _ in range(count)]
    for session in sessions:
        session.run(total.initializer)

    def work(thread):
        for step in range(60):
            data = np.arange(4 * (5 + step % 3)).reshape(-1, 4) + 100 * thread + step
            got, _ = sessions[thread % count].run(fetches, {x: data, scale: thread})
            np.testing.assert_array_equal(got, data * thread - data[::-1])

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(work, range(8)))
    assert [session.run(total) for session in sessions] == [60 * sum(range(n, 8, count)) for n in range(count)]


def test_a_forked_child_is_told_to_spawn():
    program = """
        import os, signal, threading, warnings
        x, v = tf.placeholder(tf.float32, [None]), tf.Variable(1.0)
        y = x * v
        session.run(v.initializer)
        session.run(y, {x: [1, 2]})
        has_begun, may_end = threading.Event(), threading.Event()
        slow = tf.py_func(lambda: has_begun.set() or may_end.wait(), [], tf.bool)
        threading.Thread(target=session.run, args=[slow]).start()
        has_begun.wait()
        with warnings.catch_warnings(action="ignore"):  # Python's own, about threads
            child = os.fork()
        if child == 0:
            signal.alarm(60)
            large = {x: np.ones(10**6)}
            for each in [(session, y, {x: [1, 2]}), (session, v, {}), (tf.Session(), x + 1, large)]:
                with pytest.raises(tf.errors.FailedPreconditionError, match="get_context..spawn"):
                    tf.Session.run(*each)
            session.close()
            assert tf.Session().run(x + 1, {x: [1, 2]}).tolist() == [2, 3]
            assert tf.Session(evaluator="reference").run(x + 1, large).sum() == 2e6
        else:
            may_end.set()
            assert os.waitpid(child, 0)[1] == 0
            assert session.run(y, {x: [3, 4]}).tolist() == [3, 4]
    """
    assert finish(start(program)) == ""
