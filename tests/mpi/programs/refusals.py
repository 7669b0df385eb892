"""For two ranks. Rank 1 is at fault, and both catch the error and go on."""

from contextlib import contextmanager

import numpy as np

import tensor_stream as tf
import ts_mpi as hvd
from harness import run_checks

hvd.init()
AT_FAULT = hvd.rank() == 1
Invalid, Unmet = tf.errors.InvalidArgumentError, tf.errors.FailedPreconditionError


@contextmanager
def raises(kind, *phrases):
    try:
        yield
    except kind as error:
        text = "\n".join([str(error), *getattr(error, "__notes__", ())])
        assert all(phrase in text for phrase in phrases), text
    else:
        raise AssertionError(f"rank {hvd.rank()} got no {kind.__name__}")


def state(session):
    return np.concatenate([np.ravel(value) for value in session.run(tf.global_variables())])


def assert_refused_then_applied(session, fetches, good, bad, kind, *phrases):
    before = state(session)
    with raises(kind, "rank 1 refused", *phrases):
        session.run(fetches, good | bad if AT_FAULT else good)
    np.testing.assert_array_equal(state(session), before)
    session.run(fetches, good)
    assert (state(session) != before).any()
    ours, theirs = session.run(hvd.allgather([state(session)]))
    np.testing.assert_array_equal(ours, theirs)


def classifier():
    x, labels = tf.placeholder(tf.float32, [None, 2], "x"), tf.placeholder(tf.int32, [None])
    weights = tf.Variable(tf.ones([2, 3]))
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=x @ weights))
    train = hvd.DistributedOptimizer(tf.train.AdamOptimizer(0.1)).minimize(loss, tf.train.get_or_create_global_step())
    tf.global_variables_initializer().run()
    return loss, train, {x: [[1, hvd.rank()], [0, 2]], labels: [0, 2]}


def check_bad_examples(session):
    _, train, good = classifier()
    x, labels = good
    later = tf.placeholder(tf.int32, [])
    fetches = [train, tf.gather([1.0, 2.0], later)]
    for bad, *error in [
        ({labels: [0, 7]}, Invalid, "7"),
        ({x: [[1, 2, 3]]}, ValueError, "cannot feed float32 'x:0'"),
        ({labels: [0, 1, 2]}, Invalid, "SparseSoftmaxCrossEntropy"),  # found while planning
        ({later: 9}, Invalid, "9"),  # by a check that is planned after the exchange
    ]:
        assert_refused_then_applied(session, fetches, good | {later: 0}, bad, *error)


def check_failures_after_the_exchange(session):
    def inspect(verdict):
        if verdict:
            raise [StopIteration, KeyError("no such thing")][verdict - 1]

    loss, train, good = classifier()
    later = tf.placeholder(tf.int32, [])
    inspected = tf.py_func(inspect, [later], [])
    looked_up = tf.gather([1.0, 2.0], later + tf.cast(hvd.allreduce(0 * loss), tf.int32))
    for fetches, bad, *error in [
        ([train, tf.gather([1.0, 2.0], later)] if AT_FAULT else train, 9, Invalid, "9"),
        ([train, looked_up], 9, Invalid, "9"),
        ([train, inspected], 1, tf.errors.OutOfRangeError),
        ([train, inspected], 2, tf.errors.UnknownError, "no such thing"),
    ]:
        assert_refused_then_applied(session, fetches, good | {later: 0}, {later: bad}, *error)


def check_a_run_without_collectives_is_a_ranks_own(session):
    loss, train, good = classifier()
    if AT_FAULT:
        with raises(Invalid):
            session.run(loss, dict(zip(good, [np.eye(2), [0, 7]])))
    session.run(train, good)


def check_sparse_steps(session):
    table, rows = tf.Variable(tf.ones([5, 2])), tf.placeholder(tf.int32, [None])
    train = hvd.DistributedOptimizer(tf.train.GradientDescentOptimizer(1.0)).minimize(tf.gather(table, rows) ** 2)
    session.run(table.initializer)
    assert_refused_then_applied(session, train, {rows: [hvd.rank(), 4]}, {rows: [0, 5]}, Invalid, "5")


def check_a_step_that_all_refuse(session):
    x, weight = tf.placeholder(tf.float32, []), tf.Variable(1.0)
    train = weight.assign_sub(tf.check_numerics(hvd.allreduce(x), "the mean"))
    session.run(weight.initializer)
    with raises(Invalid, "the mean"):
        session.run(train, {x: np.nan if AT_FAULT else 0})
    assert session.run(train, {x: hvd.rank()}) == 0.5


def check_models_that_differ(session):
    tf.Variable(tf.zeros([2, 3 + hvd.rank()]), name="wide")
    tf.Variable(0, dtype=tf.int64 if AT_FAULT else tf.int32, name="count")
    if AT_FAULT:
        tf.Variable(0.0, name="extra")
    session.run(tf.global_variables_initializer())
    with raises(
        Unmet,
        "'wide' is float32[2, 3] on rank 0, but float32[2, 4] on rank 1",
        "'count' is int32[] on rank 0, but int64[] on rank 1",
        "'extra' is missing on rank 0, but float32[] on rank 1",
    ):
        session.run(hvd.broadcast_global_variables(0))


def check_plans_that_differ(session):
    first, second = hvd.allreduce(1.0, name="first"), hvd.allreduce(1.0, name="second")
    with raises(Unmet, "rank 0 averages 'first', but rank 1 averages 'second'"):
        session.run(second if AT_FAULT else first)
    with raises(Unmet, "rank 0 is at the end of its run, but rank 1 averages 'second'"):
        session.run([first, second] if AT_FAULT else first)
    with raises(Unmet, "float64[0] on rank 0, but float64[1] on rank 1"):
        session.run(hvd.allreduce(np.zeros(hvd.rank())))
    with raises(Invalid, "root_rank is 2"):
        session.run(hvd.broadcast(1, 2))
    assert session.run(first) == 1


run_checks(globals())
