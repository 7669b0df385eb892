import gc
import weakref

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_close, normal


@pytest.mark.parametrize("evaluator", ["reference", "opencl"])
def test_a_result_is_fed_again_with_no_transfer(evaluator):
    x, session = tf.placeholder(tf.float32, [None, 3]), tf.Session(evaluator=evaluator, profile_enabled=True)
    doubled, value = x * 2, tf.DeviceArray(normal(4, 3))
    assert value.device is None
    for _ in range(3):
        value = session.run(doubled, {x: value}, on_device=True)
        assert all(entry.ops for entry in session.profile.entries)
    assert (value.shape, value.dtype, value.device) == ((4, 3), tf.float32, f"/ts:{evaluator}:0")
    assert_close(np.asarray(value), normal(4, 3) * 8)
    assert_close(np.from_dlpack(value), normal(4, 3) * 8)
    assert_close(tf.Session(evaluator="reference").run(doubled, {x: value}), normal(4, 3) * 16)


@pytest.mark.parametrize("evaluator", ["reference", "opencl"])
def test_it_never_changes(evaluator):
    table, fed, x = tf.Variable(np.ones((3, 2), "float32")), np.ones(2, "float32"), tf.placeholder(tf.float32, [2])
    session = tf.Session(evaluator=evaluator)
    session.run(table.initializer)
    kept = session.run([table, tf.transpose(table), x, tf.constant(1.0)], {x: fed}, on_device=True)
    session.run(tf.scatter_add(table, [0], [[1, 1]]).op)
    fed[:] = kept[0].numpy()[:] = 5
    assert all((each.numpy() == 1).all() for each in kept)


def test_its_memory_is_freed_with_it():
    x, session = tf.placeholder(tf.float32, [None]), tf.Session(evaluator="opencl")
    value = session.run(x + 1, {x: [1, 2]}, on_device=True)
    session.run(x * 3, {x: value})
    (memory,) = map(weakref.ref, value._datum.copies.values())
    gc.disable()
    try:
        del value
        assert memory() is None
    finally:
        gc.enable()


def test_a_wrong_shape_is_refused_and_another_dtype_is_converted():
    x, session = tf.placeholder(tf.float32, [2]), tf.Session()
    assert session.run(x, {x: tf.DeviceArray([1, 2])}).tolist() == [1, 2]
    with pytest.raises(ValueError, match=r"the value's is \(3,\)"):
        session.run(x, {x: tf.DeviceArray([1.0, 2, 3])})
