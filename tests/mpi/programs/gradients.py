"""What `apply_gradients` makes of gradients of every provenance. For three ranks."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import tensor_stream as tf
import ts_mpi as hvd
from harness import run_checks
from ts_mpi import transport

hvd.init()
RANK = hvd.rank()
OWN = np.float32([RANK + 1, 2 * RANK])
MEAN, SUM = np.float32([2, 2]), np.float32([6, 6])
REDUCTIONS = ((hvd.Average, MEAN), (hvd.Sum, SUM))


class Model:
    """A variable that starts at one, and whose gradient on this rank is OWN."""

    def __init__(self, session, op, loss=lambda w: w * OWN, **options):
        self.session, self.w = session, tf.Variable([1.0, 1.0])
        self.optimizer = hvd.DistributedOptimizer(tf.train.GradientDescentOptimizer(1.0), op=op, **options)
        loss = tf.reduce_sum(loss(self.w))
        [self.local] = tf.gradients(loss, self.w, name="backward")
        [(self.combined, _)] = self.optimizer.compute_gradients(loss, [self.w])

    def check(self, grad, expected, feeds=None, variable=None, more=()):
        variable = self.w if variable is None else variable
        step = self.optimizer.apply_gradients([(grad, variable), *more])
        self.session.run([each.initializer for each in (variable, self.w, *(v for _, v in more))])
        self.session.run(step, feeds)
        everywhere = self.session.run(hvd.allgather([variable]))
        assert_array_equal(everywhere, [everywhere[0]] * 3)
        assert_allclose(1 - everywhere[0], expected, rtol=1e-5, atol=1e-6)


def check_local_gradients_are_combined_once(session):
    for op, total in REDUCTIONS:
        model = Model(session, op)
        model.check(model.local, total)
        model.check(model.combined, total)
        model.check(hvd.allreduce(model.local, op=hvd.Sum), SUM)
        model.check(model.local / hvd.allreduce(1.0, op=hvd.Sum), total / 3)
        model.check(tf.minimum(model.local, 1.0), total * [1 / 2, 1 / 3])


def check_combined_gradients_may_be_changed(session):
    scale = tf.placeholder(tf.float32, [])
    for op, total in REDUCTIONS:
        model = Model(session, op)
        with tf.name_scope("gradients"), tf.name_scope("clip_grad"):
            clipped = tf.clip_by_norm(model.combined, 1.0)
        model.check(clipped, [0.5**0.5] * 2)
        model.check(clipped, [3, 4], {clipped: [3, 4]})
        model.check(model.combined + 0.5 * model.w, total + 0.5)
        model.check(model.combined * scale, total * 4, {scale: 4})
        model.check(model.combined * scale, total, {scale: RANK})
        model.check(model.combined * (RANK + 1), total * 2)
        model.check(tf.cond(scale > 0, lambda model=model: model.combined, lambda: tf.zeros([2])), total, {scale: 1})
        model.check(model.combined + tf.random_uniform([2], 0, 1e-6), total)


def check_clipping_costs_no_second_exchange(session):
    model, sizes, reduced = Model(session, hvd.Average), [], transport.reduced

    def counted(arrays, average):
        sizes.extend(array.size for array in arrays if array.dtype == np.float32)
        return reduced(arrays, average)

    transport.reduced = counted
    model.check(tf.clip_by_global_norm([model.combined], 1.0)[0][0], [0.5**0.5] * 2)
    transport.reduced = reduced
    assert sizes == [2]


def check_mixtures(session):
    for op, total in REDUCTIONS:
        model, other = Model(session, op), Model(session, op)
        model.check(model.combined + model.local + model.w, 2 * total + 1)
        model.check(model.combined, 2 * total, more=[(model.local, model.w), (None, model.w)])
        (first, second), _ = tf.clip_by_global_norm([model.combined, other.local], 1000.0)
        model.check(first, total, more=[(second, other.w)])
        other.check(second, total, more=[(first, model.w)])
    model = Model(session, hvd.Average)
    model.check(tf.maximum(model.combined, model.local), [7 / 3, 8 / 3])


def check_collectives_in_the_forward_pass(session):
    for op, total in REDUCTIONS:
        for loss, expected in (
            (lambda w: hvd.allreduce(w * OWN), total),
            (lambda w: hvd.allreduce(w) * OWN, total),
            (lambda w: hvd.allgather(w * OWN), total),
            (lambda w: hvd.broadcast(w, 1) * OWN, total / 3),
            (lambda w: w * OWN * hvd.allreduce(OWN), total * 2),
        ):
            model = Model(session, op, loss)
            model.check(model.local, expected)
            model.check(model.combined, expected)


def check_fed_and_stored_gradients(session):
    for op, total in REDUCTIONS:
        model, fed, stored = Model(session, op), tf.placeholder(tf.float32, [2]), tf.Variable([0.0, 0.0])
        for grad in (model.local, model.combined):
            session.run(model.w.initializer)
            model.check(fed, total, {fed: session.run(stored.assign(grad))})
            model.check(stored, total)


def check_sparse_gradients(session):
    scale = tf.placeholder(tf.float32, [])
    for op, total in REDUCTIONS:
        for sparse_as_dense in (False, True):
            rows = np.int32([[], [0], [0, 1, 1]][RANK])
            model = Model(session, op, lambda w, rows=rows: 3 * tf.gather(w, rows), sparse_as_dense=sparse_as_dense)
            model.check(model.local, total)
            model.check(model.combined, total)
            model.check(tf.convert_to_tensor(model.combined) * 2, total * 2)
            model.check(tf.clip_by_global_norm([model.combined], 1000.0)[0][0], total)
        model = Model(session, op, lambda w, rows=rows: 3 * tf.gather(w, rows))
        scaled = tf.IndexedSlices(model.combined.values * scale, model.combined.indices, model.combined.dense_shape)
        model.check(scaled, total, {scale: RANK})
        model.check(tf.IndexedSlices(tf.constant(OWN), tf.constant([0, 1])), total)


def check_scalars(session):
    for op, total in REDUCTIONS:
        model, bias = Model(session, op), tf.Variable(1.0)
        [(grad, _)] = model.optimizer.compute_gradients(bias * OWN[0], [bias])
        model.check(grad / 2, total[0] / 2, variable=bias)
        model.check(tf.gradients(bias * bias, bias)[0], total[0], variable=bias)


run_checks(globals())
