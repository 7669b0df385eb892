import tracemalloc

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, assert_close, normal
from ts_opencl.runtime.arrays import Heap


def momentum(grad, s, nesterov=False):
    s["momentum"] = 0.5 * s["momentum"] + grad
    return grad + 0.5 * s["momentum"] if nesterov else s["momentum"]


def adagrad(grad, s):
    s["accumulator"] = s["accumulator"] + grad**2
    return grad / np.sqrt(s["accumulator"])


def adadelta(grad, s):
    s["accum"] = 0.5 * s["accum"] + 0.5 * grad**2
    step = np.sqrt((s["accum_update"] + 0.25) / (s["accum"] + 0.25)) * grad
    s["accum_update"] = 0.5 * s["accum_update"] + 0.5 * step**2
    return step


def rms_prop(grad, s):
    s["rms"] = 0.75 * s["rms"] + 0.25 * grad**2
    if "mg" in s:
        s["mg"] = 0.75 * s["mg"] + 0.25 * grad
    s["momentum"] = 0.5 * s["momentum"] + RATE * grad / np.sqrt(s["rms"] - s.get("mg", 0) ** 2 + 0.25)
    return s["momentum"] / RATE


RATE = 0.125
OPTIMIZERS = {
    "descent": (lambda: tf.train.GradientDescentOptimizer(RATE), lambda grad, s: grad, {}),
    "momentum": (lambda: tf.train.MomentumOptimizer(RATE, 0.5), momentum, {"momentum": 0}),
    "nesterov": (
        lambda: tf.train.MomentumOptimizer(RATE, 0.5, use_nesterov=True),
        lambda grad, s: momentum(grad, s, nesterov=True),
        {"momentum": 0},
    ),
    "adagrad": (lambda: tf.train.AdagradOptimizer(RATE, 0.5), adagrad, {"accumulator": 0.5}),
    "adadelta": (lambda: tf.train.AdadeltaOptimizer(RATE, 0.5, 0.25), adadelta, {"accum": 0, "accum_update": 0}),
    "rms": (lambda: tf.train.RMSPropOptimizer(RATE, 0.75, 0.5, 0.25), rms_prop, {"rms": 1, "momentum": 0}),
    "centered": (
        lambda: tf.train.RMSPropOptimizer(RATE, 0.75, 0.5, 0.25, centered=True),
        rms_prop,
        {"rms": 1, "mg": 0, "momentum": 0},
    ),
}


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_dense_and_sparse_steps_follow_the_formula(session, name):
    make, step, initial = OPTIMIZERS[name]
    dense, table, ids = tf.Variable(normal(5, 3)), tf.Variable(normal(5, 3)), tf.placeholder(tf.int32, [4])
    optimizer = make()
    train = optimizer.minimize(tf.reduce_sum(dense**2) + tf.reduce_sum(tf.gather(table, ids) ** 2))
    session.initialize()
    expected = {
        v: {"": normal(5, 3).astype(float)} | {k: np.full((5, 3), x, float) for k, x in initial.items()}
        for v in (dense, table)
    }
    for batch in ([1, 3, 1, 1], [0, 0, 3, 2], [3, 1, 2, 2]):
        session.run(train, {ids: batch})
        for variable, uses in ((dense, np.ones(5)), (table, np.bincount(batch, minlength=5))):
            rows = {key: array[uses > 0] for key, array in expected[variable].items()}
            rows[""] = rows[""] - RATE * step(2 * rows[""] * uses[uses > 0, None], rows)
            for key, array in expected[variable].items():
                array[uses > 0] = rows[key]
    assert optimizer.get_slot_names() == sorted(initial)
    for variable, state in expected.items():
        got = session.run([optimizer.get_slot(variable, key) if key else variable for key in state])
        assert_all_close(got, list(state.values()), "float32")


def test_scatter(session):
    v, names = tf.Variable(np.arange(8, dtype="int16").reshape(4, 2)), session.feed([3, 0, 3], "int64")
    rows = session.feed([[10, 20], [30, 40], [50, 60]], "int16")
    session.initialize()
    before = v + 0
    assert_all_close(
        session.run([tf.scatter_add(v, names, rows), before]),
        np.int16([[[30, 41], [2, 3], [4, 5], [66, 87]], np.arange(8).reshape(4, 2)]),
    )
    session.run([tf.scatter_update(v, names, rows).op, tf.scatter_sub(v, [1], 2).op])
    assert session.run(v).tolist() == [[30, 40], [0, 1], [4, 5], [50, 60]]


def test_variables_may_scatter_into_each_other(session):
    a, b = tf.Variable([1.0, 2.0]), tf.Variable([3.0, 4.0])
    old_a, old_b = a.read_value(), b.read_value()
    session.initialize()
    got = session.run([tf.scatter_update(a, [1, 0], old_b).op, tf.scatter_update(b, [1, 0], old_a).op, a, b, old_a])
    assert [array.tolist() for array in got[2:]] == [[4, 3], [2, 1], [1, 2]]


def test_a_bad_index_changes_no_row(session):
    table, other, ids = tf.Variable(normal(4, 2)), tf.Variable(1.0), tf.placeholder(tf.int64, [2])
    train = tf.train.AdagradOptimizer(1.0).minimize(other * tf.reduce_sum(tf.nn.embedding_lookup(table, ids)))
    session.initialize()
    before = session.run(tf.global_variables())
    for bad in (4, -1, 2**32):
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"GatherV2.*outside the range \[0, 4\)"):
            session.run(train, {ids: [1, bad]})
    assert_all_close(session.run(tf.global_variables()), before)


def test_a_sparse_gradient_can_be_fetched_and_used(session):
    table = tf.Variable(normal(4, 2))
    (grad,) = tf.gradients([tf.gather(table, [[3], [3]]), 2 * tf.gather(table, 0)], table)
    session.initialize()
    sparse, dense = session.run([grad, grad * 1])
    assert (sorted(sparse.indices), sparse.values.shape, sparse.dense_shape.tolist()) == ([0, 3, 3], (3, 2), [4, 2])
    assert_close(dense, np.float32([[2, 2], [0, 0], [0, 0], [2, 2]]))


@pytest.mark.large
@pytest.mark.parametrize("name", ["descent", "adagrad"])
def test_a_sparse_step_touches_only_its_rows(session, monkeypatch, planned, name):
    table, ids = tf.Variable(tf.ones([200_000, 64])), session.feed([7, 150_000, 7], "int32")
    train = OPTIMIZERS[name][0]().minimize(tf.reduce_sum(tf.nn.embedding_lookup(table, ids) ** 2))
    session.initialize()
    device_bytes, allocate = [], Heap.allocate
    monkeypatch.setattr(Heap, "allocate", lambda self, size: device_bytes.append(size) or allocate(self, size))
    session.run(train)
    tracemalloc.start()
    session.run(train)
    _, host_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert host_bytes + sum(device_bytes) < 200_000
    nodes = [node for segment in planned[-1].work.segments for node, _ in segment.steps]
    assert {node.type for node in nodes if node.outputs[0].size > 1000} == {"FinalPut"}
    assert np.flatnonzero(session.run(table)[:, 0] != 1).tolist() == [7, 150_000]


@pytest.mark.large
def test_sparse_gradients_repeat_exactly(session):
    table, ids = session.feed(normal(50, 8)), np.random.default_rng(0).integers(0, 50, 30_000)
    grad = tf.convert_to_tensor(tf.gradients(tf.gather(table, ids), table, normal(30_000, 8))[0])
    expected = np.zeros((50, 8))
    np.add.at(expected, ids, normal(30_000, 8))
    results = [session.run(grad) for _ in range(4)]
    assert len({result.tobytes() for result in results}) == 1
    assert_close(results[0], expected, "float32")


def test_slots_are_named_within_the_variable_scope():
    v, w = tf.Variable(1.0, name="v"), tf.Variable(1.0, name="w")
    with tf.variable_scope("opt"):
        train = tf.train.MomentumOptimizer(0.1, 0.5).minimize(v * w, var_list=[[v], (w,)])
    assert [slot.name for slot in tf.global_variables("opt")] == ["opt/v/Momentum:0", "opt/w/Momentum:0"]
    assert tf.get_collection(tf.GraphKeys.TRAIN_OP) == [train]


def test_a_sparse_gradient_can_be_fed_to_adam(session):
    v = tf.Variable(tf.zeros([3, 1]))
    grad = tf.IndexedSlices(tf.placeholder(tf.float32, [None, 1]), tf.placeholder(tf.int32, [None]))
    train = tf.train.AdamOptimizer(0.5).apply_gradients([(grad, v)])
    session.initialize()
    assert_close(session.run([train, v], {grad: ([[4.0]], [1])})[1], np.float32([[0], [-0.5], [0]]))


def test_adam_in_float64_takes_tensorflows_steps(reference):
    v = tf.Variable(1.0, dtype=tf.float64)
    train = tf.train.AdamOptimizer(0.1).minimize(v * v)
    reference.initialize()
    for _ in range(3):
        reference.run(train)
    assert reference.run(v) == pytest.approx(0.70158733, abs=5e-9)


def test_settings_that_are_float64_keep_all_their_digits(reference):
    v, (rate, beta1, beta2, epsilon) = tf.Variable(1.0, dtype=tf.float64), np.float64([0.1, 0.9, 0.999, 1e-8])
    train = tf.train.AdamOptimizer(rate, beta1, beta2, epsilon).minimize(v * v)
    reference.initialize()
    x, mean, square = 1.0, 0, 0
    for step in (1, 2, 3):
        reference.run(train)
        mean, square = beta1 * mean + (1 - beta1) * 2 * x, beta2 * square + (1 - beta2) * 4 * x * x
        x -= rate * np.sqrt(1 - beta2**step) / (1 - beta1**step) * mean / (np.sqrt(square) + epsilon)
    assert_close(reference.run(v), x)
