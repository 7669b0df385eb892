"""For three ranks."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import tensor_stream as tf
import ts_mpi as hvd
from harness import run_checks
from ts_mpi import transport

hvd.init()
hvd.init()
RANK = hvd.rank()


def check_numbers(session):
    assert (hvd.size(), hvd.local_size(), hvd.local_rank()) == (3, 3, RANK)


def check_allreduce(session):
    for dtype in (tf.bfloat16.numpy, "float16", "float32", "float64", "int8", "int32", "int64", "uint8"):
        x = np.array([[RANK, 2 * RANK + 1]], dtype)
        results = session.run([hvd.allreduce(x), hvd.allreduce(x, op=hvd.Sum), hvd.allreduce(x, average=False)])
        assert_array_equal(np.array(results), np.array([[[1, 3]], [[3, 9]], [[3, 9]]], dtype), strict=True)
    assert session.run(hvd.allreduce(np.float16(60_000))) == 60_000
    brain = np.full([1], RANK + 0.5, tf.bfloat16.numpy)
    moved = session.run([hvd.allgather(brain), hvd.broadcast(brain, 1)])
    assert [(each.dtype, each.tolist()) for each in moved] == [(brain.dtype, [0.5, 1.5, 2.5]), (brain.dtype, [1.5])]
    assert session.run(hvd.allreduce(np.int8(100))) == 100
    assert session.run(hvd.allreduce(np.zeros([0, 2])) + 1).shape == (0, 2)


def check_allgather(session):
    x = tf.placeholder(tf.int32, [None, 2])
    gathered = hvd.allgather(x)
    assert gathered.shape.as_list() == [None, 2]
    for counts in ([0, 1, 2], [3, 0, 1], [0, 0, 0], [0, 1, 2]):
        result = session.run(gathered + 1, {x: np.full([counts[RANK], 2], RANK)})
        assert_array_equal(result, np.repeat([[1, 1], [2, 2], [3, 3]], counts, 0))
    assert session.run(hvd.allgather([f"é{RANK}"])).tolist() == [f"é{rank}".encode() for rank in range(3)]


def check_broadcast(session):
    results = session.run([hvd.broadcast(x, 2) for x in ([RANK, 7], RANK == 2, f"from {RANK}")])
    assert [results[0].tolist(), *results[1:]] == [[2, 7], True, b"from 2"]


def check_gradients(session):
    """Each rank's loss has the weight RANK + 1, and the weights add up to 6. All but a sum take their mean."""
    x = tf.constant(np.full(RANK + 1, 1.0))
    y = tf.constant([1.0, 2.0])
    (averaged,) = tf.gradients((RANK + 1) * hvd.allreduce(y) ** 2, y)
    grads = [
        averaged,
        *tf.gradients(averaged, y),
        *tf.gradients((RANK + 1) * hvd.allreduce(y, op=hvd.Sum), y),
        *tf.gradients((RANK + 1) * hvd.broadcast(y, 1), y),
        *tf.gradients((RANK + 1) * hvd.allgather(x) * np.arange(6.0), x),
    ]
    expected = [[4, 8], [4, 4], [6, 6], [2 * (RANK == 1)] * 2, [[0], [2, 4], [6, 8, 10]][RANK]]
    for got, wanted in zip(session.run(grads), expected, strict=True):
        assert_allclose(got, wanted)


def check_sparse_gradients(session):
    table = tf.Variable(tf.zeros([4]))
    loss = tf.reduce_sum(tf.gather(table, np.array([[], [1], [1, 3]][RANK], np.int32)))
    descent = tf.train.GradientDescentOptimizer(3.0)
    for options, factor in (({}, 1), ({"sparse_as_dense": True}, 1), ({"op": hvd.Sum}, 3)):
        session.run(table.initializer)
        session.run(hvd.DistributedOptimizer(descent, **options).minimize(loss))
        assert_allclose(session.run(table), factor * np.array([0, -2, 0, -1]))


def check_many_gradients_in_several_buckets(session):
    transport.BUCKET_BYTES = 40
    variables = [tf.Variable(np.zeros(size, ("float32", "float64")[size % 2])) for size in range(9)]
    loss = sum(tf.cast(tf.reduce_sum(x * np.arange(int(x.shape[0]))), tf.float32) for x in variables) * RANK
    pairs = hvd.DistributedOptimizer(tf.train.AdamOptimizer()).compute_gradients(loss)
    assert [op.type for op in session.graph.get_operations()].count("MpiAllreduce") == 1
    for size, grad in enumerate(session.run([grad for grad, _ in pairs])):
        assert_array_equal(grad, np.arange(size))


def check_branches_and_loops(session):
    together = tf.placeholder(tf.bool, [])
    value = tf.cond(together, lambda: hvd.allreduce(float(RANK)), lambda: tf.constant(-1.0))
    if RANK == 0:
        assert session.run(value, {together: False}) == -1
    assert session.run(value, {together: True}) == 1
    _, total = tf.while_loop(lambda i, x: i < 3, lambda i, x: (i + 1, hvd.allreduce(x, op=hvd.Sum)), [0, RANK])
    assert session.run(total) == 27


def check_eager_execution(session):
    with tf.Graph().as_default():
        tf.enable_eager_execution()
        assert hvd.allgather([hvd.allreduce(float(RANK))]).numpy().tolist() == [1, 1, 1]
        x, optimizer = tf.Variable(0.0), hvd.DistributedOptimizer(tf.train.GradientDescentOptimizer(1.0))
        optimizer.apply_gradients([(2 * grad, x) for grad, _ in optimizer.compute_gradients(x * RANK, [x])])
        assert x.numpy() == -2


def check_random_streams_differ_after_a_resume(session):
    unseeded = tf.random_uniform([1], dtype=tf.float64)
    tf.set_random_seed(5 + RANK)
    draws = [hvd.allgather(x) for x in (unseeded, tf.random_uniform([1], dtype=tf.float64))]
    variable, saver = tf.Variable(0.0), tf.train.Saver()
    session.run(variable.initializer)
    before = session.run(draws)
    if RANK == 0:
        saver.save(session, "./random")
    with tf.Session() as resumed:
        resumed.run(variable.initializer)
        if RANK == 0:
            saver.restore(resumed, "./random")
        resumed.run(hvd.broadcast_global_variables(0))
        assert all(len(set(each)) == 3 for each in before + resumed.run(draws))
        saver.restore(resumed, "./random")
        assert len(set(resumed.run(draws[1]))) == 3


def check_a_saved_graph_serves_every_rank(session):
    x = tf.placeholder(tf.float32, [None], "x")
    tf.identity(tf.gradients(hvd.allgather(x) * [1, 2, 3] + hvd.allreduce(x), x)[0], "grad")
    saved = session.run(hvd.broadcast(session.graph.as_graph_def().SerializeToString(), 0))
    with tf.Graph().as_default(), tf.Session() as other:
        tf.import_graph_def(tf.GraphDef.FromString(saved), name="")
        assert other.run("grad:0", {"x:0": [0]}) == [(RANK + 1) + 3]


run_checks(globals())
