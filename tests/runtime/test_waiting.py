"""Runs that wait in a program's own functions, that time out, or that are interrupted."""

import itertools
import os
import queue
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensor_stream as tf


class Gate:
    """A py_func that waits until it is opened."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()
        self.tensor = tf.reshape(tf.py_func(self._wait, [], tf.float32), [])

    def _wait(self):
        self.reached.set()
        assert self.opened.wait(60)
        return np.float32(0)


def test_other_threads_run_while_one_waits_and_its_reads_keep_their_values(session):
    table = tf.Variable(tf.ones([3, 2]))
    before, gate = tf.transpose(table), Gate()
    late = table.assign_add(tf.transpose(before) + gate.tensor)
    write = tf.scatter_add(table, [0], [[5, 5]]).op
    session.initialize()
    session.on_host = {"PyFunc", "Reshape"}
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(session.run, late)
        assert gate.reached.wait(60)
        session.run(write)
        gate.opened.set()
    assert waiting.result()[:, 0].tolist() == [7, 2, 2]


def test_no_update_is_lost_around_a_wait():
    count, session = tf.Variable(0), tf.Session()
    step = tf.group(count.assign_add(1), tf.py_func(lambda: time.sleep(0.001), [], []), count.assign_add(1))
    session.run(count.initializer)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(session.run, [step] * 100))
    assert session.run(count) == 200


def test_a_generator_may_wait_for_a_thread_that_uses_the_session():
    made, x, session = queue.Queue(), tf.placeholder(tf.float32, []), tf.Session()
    asked = threading.Event()

    def elements():
        asked.set()
        yield made.get(timeout=60)

    element = tf.data.Dataset.from_generator(elements, tf.float32, []).make_one_shot_iterator().get_next()
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(session.run, element)
        assert asked.wait(60)
        made.put(session.run(x * 2, {x: 1}))
    assert waiting.result() == 2


@pytest.mark.large
@pytest.mark.parametrize("is_counted", [True, False])
def test_a_timeout_ends_a_loop_and_changes_nothing(session, is_counted):
    steps = tf.Variable(0)
    test = (lambda i, x: i < 4_000_000) if is_counted else (lambda i, x: x[0] < 2)
    step = [steps.assign_add(1), tf.while_loop(test, lambda i, x: (i + 1, tf.sin(x)), [0, tf.ones([3000])])]
    session.initialize()
    with pytest.raises(tf.errors.DeadlineExceededError):
        tf.Session.run(session, step, options=tf.RunOptions(timeout_in_ms=30))
    assert session.run(steps) == 0


def test_a_sessions_timeout_ends_the_wait_for_an_element_and_loses_none():
    made, session = queue.Queue(), tf.Session(config=tf.ConfigProto(operation_timeout_in_ms=50))
    element = (
        tf.data.Dataset.from_generator(lambda: iter(made.get, None), tf.int32, []).make_one_shot_iterator().get_next()
    )
    with pytest.raises(tf.errors.DeadlineExceededError):
        session.run(element)
    made.put(7)
    assert session.run(element, options=tf.RunOptions(timeout_in_ms=60_000)) == 7


def test_ctrl_c_at_any_moment_leaves_a_step_on_the_host_whole_and_loses_no_batch():
    element = tf.data.Dataset.range(10**6).make_one_shot_iterator().get_next()
    tables, last = [tf.Variable(tf.zeros([3], tf.int64)) for _ in range(2)], tf.Variable(-1, dtype=tf.int64)
    step, session = tf.group(*(tf.scatter_add(x, [1], [1]) for x in tables), last.assign(element)), tf.Session()
    session.run(tf.global_variables_initializer())
    session.run(step)
    for moment in itertools.count():
        events = itertools.count()
        sys.setprofile(lambda *_, at=moment, events=events: next(events) == at and signal.raise_signal(signal.SIGINT))
        try:
            session.run(step)
            sys.setprofile(None)
            break
        except KeyboardInterrupt:
            sys.setprofile(None)
        first, second, latest = session.run([*tables, last])
        assert first[1] == second[1] == latest + 1, moment
    assert moment > 50


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_workers_share_only_seeded_streams(tmp_path):
    draws, session = [tf.random_uniform([4]), tf.random_uniform([4], seed=1)], tf.Session(evaluator="reference")
    session.run(draws)
    for worker in "ab":
        if not (child := os.fork()):
            try:
                np.save(tmp_path / worker, session.run(draws))
            finally:
                os._exit(0)
        os.waitpid(child, 0)
    assert (np.load(tmp_path / "a.npy") == np.load(tmp_path / "b.npy")).all(1).tolist() == [False, True]
