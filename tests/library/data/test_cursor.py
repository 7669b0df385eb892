"""Iterators under Ctrl-C and threads."""

import gc
import itertools
import os
import queue
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import tensor_stream as tf
from tensor_stream._src.library.data.cursor import Cursor
from tensor_stream._src.ops.basic.undo import commit, undone_if_interrupted
from tensor_stream._src.runtime.interrupts import interrupts_held

Dataset = tf.data.Dataset


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)
    time.sleep(0.15)  # long enough for the caller to notice


def raise_interrupt():
    raise KeyboardInterrupt


def once_at(number, act):
    """The identity, but for calling `act` when it first meets `number`."""
    pending = [act]

    def function(x):
        if x == number and pending:
            pending.pop()()
        return x

    return function


class Counting:
    """Unlike a generator, it can go on after an exception."""

    def __init__(self, function):
        self.function, self.count = function, 0

    def __iter__(self):
        return self

    def __next__(self):
        if self.function(self.count) == 9:
            raise StopIteration
        self.count += 1
        return self.count


def through(function):
    return lambda x: tf.reshape(tf.py_func(function, [x], tf.int64), [])


def despite_interrupts(session, fetches):
    found, interrupts = [], 0
    while True:
        try:
            found.append(np.array(undone_if_interrupted(lambda: session.run(fetches))).tolist())
        except KeyboardInterrupt:
            interrupts += 1
        except tf.errors.OutOfRangeError:
            return found, interrupts


@pytest.mark.parametrize("act", [press_ctrl_c, raise_interrupt])
@pytest.mark.parametrize(
    "make",
    [
        lambda f: Dataset.from_generator(lambda: Counting(f), tf.int64, []).batch(4),
        lambda f: Dataset.range(9).map(through(f)).take(8).skip(1).shuffle(3, seed=1).cache().repeat(2).batch(4),
        lambda f: Dataset.range(9).filter(lambda x: through(f)(x) > 1).padded_batch(3),
        lambda f: Dataset.zip((Dataset.range(9), Dataset.range(9).map(through(f)))).batch(2).batch(2, True),
        lambda f: Dataset.range(2).concatenate(Dataset.range(9).map(through(f))).batch(20),
    ],
)
def test_an_interrupt_in_a_pipeline_drops_nothing(reference, make, act):
    calm, interrupted = (make(f).make_one_shot_iterator().get_next() for f in (np.int64, once_at(5, act)))
    assert despite_interrupts(reference, interrupted) == (despite_interrupts(reference, calm)[0], 1)


def test_ctrl_c_ends_the_wait_for_a_generator_and_not_the_generator(reference):
    released = threading.Event()

    def generate():
        yield 0
        signal.raise_signal(signal.SIGINT)
        assert released.wait(30)
        yield from (1, 2)

    batch = Dataset.from_generator(generate, tf.int32, []).batch(2).make_one_shot_iterator().get_next()
    with pytest.raises(KeyboardInterrupt):
        reference.run(batch)
    released.set()
    assert despite_interrupts(reference, batch) == ([[0, 1], [2]], 0)


def test_a_generator_that_raises_an_interrupt_does_not_seem_to_have_finished(reference):
    numbers = Dataset.from_generator(lambda: (raise_interrupt() for _ in range(2)), tf.int32)
    number = numbers.make_one_shot_iterator().get_next()
    with pytest.raises(KeyboardInterrupt):
        reference.run(number)
    with pytest.raises(tf.errors.DataLossError, match="ended the generator"):
        reference.run(number)


def test_a_run_that_is_interrupted_later_gives_its_elements_back(reference):
    iterator = Dataset.range(6).make_one_shot_iterator()
    first, second = iterator.get_next(), iterator.get_next()
    pair = first, through(once_at(3, raise_interrupt))(second)
    assert despite_interrupts(reference, pair) == ([[0, 1], [2, 3], [4, 5]], 1)


@pytest.mark.skipif(os.name == "nt", reason="a process cannot send itself SIGINT")
@pytest.mark.parametrize("may_take_long", [False, True])
def test_ctrl_c_at_any_moment(may_take_long):
    cursor, random = Cursor(itertools.count, may_take_long), np.random.default_rng(0)
    found = []

    def step():
        number = cursor.take()
        with interrupts_held():
            found.append(number)
            commit()

    for _ in range(100):
        timer = threading.Timer(random.uniform(0, 0.001), os.kill, [os.getpid(), signal.SIGINT])
        with suppress(KeyboardInterrupt):
            timer.start()
            while True:
                undone_if_interrupted(step)
    assert found == list(range(len(found))) != []


@pytest.mark.parametrize("may_take_long", [False, True])
def test_each_element_goes_to_one_thread(may_take_long):
    def slowly():
        for number in range(300):
            time.sleep(0)  # lets another thread in
            yield number

    cursor = Cursor(slowly, may_take_long)
    with ThreadPoolExecutor(4) as threads:
        shares = list(threads.map(lambda _: list(iter(cursor.take, None)), range(4)))
    assert sorted(itertools.chain(*shares)) == list(range(300))


def test_threads_share_an_iterator(reference):
    number = Dataset.from_generator(lambda: range(60), tf.int32, []).make_one_shot_iterator().get_next()
    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(lambda _: reference.run(number), range(60))) == list(range(60))


def test_a_waiting_generator_holds_up_no_other_iterator():
    made = queue.Queue()
    fed, feeder = Cursor(lambda: iter(made.get, None), True), Cursor(lambda: iter([7]), True)
    with ThreadPoolExecutor(1) as threads:
        waiting = threads.submit(fed.take)
        made.put(feeder.take())
        assert waiting.result(30) == 7


def test_a_pipeline_that_reads_itself_fails_instead_of_waiting():
    cursor = Cursor(lambda: iter(cursor.take, None), True)
    with pytest.raises(ValueError, match="its own iterator"):
        cursor.take()


def test_a_generator_keeps_to_one_thread_which_ends_with_its_iterator():
    threads, closed = [], []

    def generate():
        try:
            while True:
                threads.append(threading.current_thread())
                yield 0
        finally:
            closed.append(True)

    iterator = Dataset.from_generator(generate, tf.int32).make_initializable_iterator()
    with tf.Session(evaluator="reference") as session:
        session.run(iterator.initializer)
        session.run([iterator.get_next(), iterator.get_next()])
        session.run(iterator.initializer)
    gc.collect()
    threads[0].join(30)
    assert (threads, closed, threads[0].is_alive()) == ([threads[0]] * 2, [True], False)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_goes_on_from_the_same_place():
    cursor = Cursor(lambda: itertools.count(5), True)
    assert cursor.take() == 5
    if not (child := os.fork()):
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(30)
            os._exit(cursor.take())
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == cursor.take() == 6
