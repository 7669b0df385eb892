import threading

import pytest

import tensor_stream as tf


def started(*targets):
    threads = [threading.Thread(target=target, name=f"worker {number}") for number, target in enumerate(targets)]
    for thread in threads:
        thread.start()
    return threads


def test_threads_share_a_session(reference):
    count, coordinator = tf.Variable(0), tf.train.Coordinator()
    step = count.assign_add(1)
    reference.initialize()
    coordinator.join(started(*[lambda: [reference.run(step) for _ in range(20)]] * 3))
    assert reference.run(count) == 60
    assert not coordinator.should_stop()


def test_the_first_failure_stops_the_others_and_is_raised():
    coordinator = tf.train.Coordinator()

    def fail():
        with coordinator.stop_on_exception():
            raise KeyError("first")

    def fail_later():
        coordinator.wait_for_stop()
        coordinator.request_stop(ValueError("second"))

    with pytest.raises(KeyError, match="first"):
        coordinator.join(started(fail_later, fail))
    coordinator.clear_stop()
    coordinator.request_stop(tf.errors.OutOfRangeError(None, None, "the data has ended"))
    coordinator.join()
    assert coordinator.should_stop()


def test_a_thread_that_does_not_stop_is_named():
    coordinator, release = tf.train.Coordinator(), threading.Event()
    coordinator.register_thread(*started(release.wait))
    coordinator.request_stop()
    try:
        with pytest.raises(RuntimeError, match="still running: worker 0"):
            coordinator.join(stop_grace_period_secs=0.01)
    finally:
        release.set()
