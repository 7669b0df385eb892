"""Memory stays flat, comes back, and runs out cleanly. benchmarks/endurance.py has the long versions."""

import gc

import numpy as np
import pytest

import tensor_stream as tf
from opencl_support import finish, first_target, start
from tensor_stream._src.runtime.snapshots import restore_state
from ts_opencl.runtime import replay
from with_graphs import build
from workloads import WORKLOADS

MIB = 2**20


@pytest.fixture
def heap():
    return first_target().driver.heap


@pytest.fixture
def taken(heap):
    """Gives the bytes on the device since the test began. Meanwhile only reference counts free anything."""
    gc.collect()
    gc.disable()
    first_target().driver._make_room()
    before = heap.in_use
    yield lambda: heap.in_use - before
    gc.enable()


def counter():
    """A step with a variable, a constant, a branch, a loop and its gradient."""
    x, weights = tf.placeholder(tf.float32, [None]), tf.Variable(np.ones(8, "float32"))
    _, y = tf.while_loop(lambda n, y: n < 3, lambda n, y: (n + 1, y * weights), (0, x))
    loss = tf.cond(x[0] > 0, lambda: tf.reduce_sum(y * np.arange(8, dtype="float32")), lambda: y[0])
    return x, tf.train.GradientDescentOptimizer(1e-6).minimize(loss)


def test_steps_take_no_memory(taken):
    (x, step), session = counter(), tf.Session(evaluator="opencl")
    session.run(tf.global_variables_initializer())

    def after(steps):
        for _ in range(steps):
            session.run(step, {x: np.ones(8)})
        return taken(), len(gc.get_objects())

    (first_bytes, first_objects), (last_bytes, last_objects) = after(5), after(100)
    assert last_bytes == first_bytes
    assert last_objects - first_objects < 30


def test_a_session_that_is_closed_or_dropped_leaves_nothing(taken):
    (x, step), initializer, objects = counter(), tf.global_variables_initializer(), []
    for number in range(12):
        session = tf.Session(evaluator="opencl", profile_enabled=number % 4 == 1)
        for fetch in (initializer, step, step):
            session.run(fetch, {x: np.ones(8)})
        assert taken() > 0
        if number % 2:
            session.close()
        else:
            del session
        assert taken() == 0
        if number % 4 == 3:
            gc.collect()
            objects.append(len(gc.get_objects()))
    assert objects[2] - objects[1] < 10


def test_batch_sizes_share_their_programs(opencl, monkeypatch):
    compiled, compile_segment = [], replay.compile_segment
    monkeypatch.setattr(replay, "compile_segment", lambda *all: compiled.append(compile_segment(*all)) or compiled[-1])
    images, labels, fetches = build(tf, WORKLOADS["mlp"])
    for size in range(1, 201, 3):
        opencl.explain(fetches, {images: np.ones((size, 784), "float32"), labels: np.ones((size, 10), "float32")})
    assert len(compiled) <= 6  # for one example, for few and for many, and for sizes that equal a layer's by chance


def test_plans_keep_neither_initial_values_nor_replaced_ones(opencl, taken):
    v, new = tf.Variable(np.ones(MIB, "float32")), tf.placeholder(tf.float32, [MIB])
    first = v[0] * 2
    opencl.initialize()
    assert taken() == 4 * MIB
    assert [opencl.run(first) for _ in range(2)] == [2, 2]
    opencl.run(v.assign(new).op, {new: np.zeros(MIB)})
    assert taken() < 5 * MIB
    assert opencl.run(first) == 0


def test_plans_share_a_constant(opencl, taken):
    at = tf.placeholder(tf.int32, [None])
    rows = tf.gather(tf.constant(np.arange(MIB, dtype="float32")), at)
    for size in (5, 5, 6, 6, 7, 7):
        assert opencl.run(rows, {at: range(size)}).tolist() == list(range(size))
    assert 4 * MIB <= taken() < 5 * MIB


def test_idle_plans_give_way_when_memory_is_short(opencl, heap, taken, monkeypatch):
    monkeypatch.setattr(heap, "capacity", heap.in_use + 9 * MIB)
    x = tf.placeholder(tf.float32, [None])
    for factor, size in enumerate((MIB, 3 * MIB // 4, MIB), 2):
        assert opencl.run(x * factor, {x: np.ones(size)}).sum() == factor * size
        assert taken() == 8 * size


def test_a_variable_that_does_not_fit_is_named(opencl, heap, monkeypatch):
    v = tf.Variable(np.ones(MIB, "float32"), name="table")
    restore_state(opencl, {v.op: np.full(MIB, 2, "float32")}, None)
    monkeypatch.setattr(heap, "largest", MIB)
    for fetch in (v[0] * 2, v.initializer):
        with pytest.raises(tf.errors.ResourceExhaustedError, match=r"'table.*4,194,304 bytes: its largest buffer has"):
            opencl.run(fetch)
    monkeypatch.undo()
    assert opencl.run(v[0] * 2) == 4


def test_running_out_of_memory_changes_nothing():
    program = """
        x, steps = tf.placeholder(tf.float32, [None, 1]), tf.Variable(0.0)
        square = tf.matmul(x, x, transpose_b=True, name="square")
        many = [tf.add(square, float(n), name=f"part{n}") for n in range(5)]
        step = [many, steps.assign_add(1)]
        session.run(steps.initializer)
        for size, reason in [(9000, "324,000,000 bytes: its largest"), (8000, "of its 1,073,741,824 are in use")]:
            with pytest.raises(tf.errors.ResourceExhaustedError, match=f"AddV2 'part.'.* cannot allocate.*{reason}"):
                session.run(step, {x: np.ones((size, 1))})
        assert session.run(steps) == 0
        parts, count = session.run(step, {x: np.ones((3, 1))})
        assert (np.sum(parts), count) == (135, 1)
    """
    finish(start(program, POCL_MEMORY_LIMIT=1, OCL_ICD_VENDORS="pocl.icd"))


def test_a_tensor_that_kernels_cannot_index_is_left_to_the_host(opencl):
    x = opencl.feed(np.ones((2**16, 1), "uint8"))
    with pytest.warns(RuntimeWarning, match="holds at most 2,146,435,072 elements"):
        placement = opencl.explain(tf.reduce_max(x * tf.transpose(x)), opencl.feeds).placement
    assert placement["mul"] == placement["Max"] == "/ts:reference:0"


def test_an_intermediate_that_kernels_cannot_index_is_refused(opencl):
    padding = [[0, 0], [2**15, 2**15], [2**15, 2**15], [0, 0]]
    y = tf.nn.conv2d(opencl.feed(np.ones((1, 4, 4, 1), "float32")), tf.ones([2, 2, 1, 1]), 2**14, padding)
    with pytest.raises(tf.errors.ResourceExhaustedError, match=r"Conv2D 'Conv2D': it needs 4,29.* elements in one"):
        opencl.run(y)
