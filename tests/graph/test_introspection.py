"""What programs ask of tensors, graphs and sessions."""

import json

import pytest
from tensorboard.compat.proto.types_pb2 import DataType

import tensor_stream as tf
from tensor_stream._src.graph import dtypes
from tensor_stream._src.tf1.inner import control_flow_ops
from tensor_stream._src.tf1.inner.timeline import Timeline


def test_tensors_print_as_in_tensorflow():
    with tf.device("/device:CPU:0"):
        pinned = tf.placeholder(tf.int32, name="y")
    assert str(tf.placeholder(tf.float32, [None, 3], "x")) == 'Tensor("x:0", shape=(?, 3), dtype=float32)'
    assert str(pinned) == 'Tensor("y:0", dtype=int32, device=/device:CPU:0)'
    with tf.Graph().as_default():
        tf.enable_eager_execution()
        assert str(tf.constant([1, 2])) == "tf.Tensor([1 2], shape=(2,), dtype=int32)"


def test_dtypes_have_tensorflows_numbers():
    for dtype in dtypes.ALL:
        assert tf.as_dtype(DataType.Name(dtype.as_datatype_enum).removeprefix("DT_").lower()) is dtype
    assert tf.constant(2, dtype=1).dtype is tf.float32
    with pytest.raises(TypeError, match="True is not a tensor dtype"):
        tf.as_dtype(True)


def test_consumers():
    x = tf.placeholder(tf.float32)
    square, negated = x * x, -x
    assert (x.consumers(), square.consumers()) == ([square.op, negated.op], [])


def test_static_values():
    x = tf.placeholder(tf.float32, [None, 3])
    assert tf.get_static_value(tf.constant([[1.5, 2]])).tolist() == [[1.5, 2]]
    known = [tf.shape(x)[1], tf.shape(x), x, tf.Variable(1), tf.constant("a"), 4]
    assert list(map(tf.get_static_value, known)) == [3, None, None, None, b"a", 4]


def test_init_scope_leaves_dependencies_and_keeps_names():
    with tf.control_dependencies([tf.no_op()]), tf.op_scope([], None, "outer"), tf.init_scope():
        op = tf.no_op("inner")
    assert (op.name, op.control_inputs) == ("outer/inner", [])


def test_with_dependencies(reference):
    count = tf.Variable(1)
    after = control_flow_ops.with_dependencies([count.assign_add(1), tf.tables_initializer()], count)
    reference.initialize()
    assert (reference.run(after), after.name, control_flow_ops.cond) == (2, "control_dependency:0", tf.cond)


def test_a_callable():
    x, y = tf.placeholder(tf.int32, name="x"), tf.placeholder(tf.int32)
    call = tf.Session(evaluator="reference").make_callable({"difference": x - y}, ["x:0", y])
    assert call(5, 3) == {"difference": 2}
    with pytest.raises(TypeError, match="got 1 values"):
        call(5)


def test_a_sessions_devices_can_be_named():
    session = tf.Session(config=tf.ConfigProto(device_count={"GPU": 0}))
    x = tf.placeholder(tf.float32, [])
    for device in session.list_devices():
        with tf.device(device.name):
            y = -x
        assert device.physical_device_desc.startswith(session.explain(y, {x: 1}).placement[y.op.name])
    assert {device.device_type for device in session.list_devices()} == {"CPU"}


def test_a_timeline():
    x, metadata = tf.placeholder(tf.float32), tf.RunMetadata()
    options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE)
    tf.Session(evaluator="reference").run(tf.exp(x, "grown"), {x: [1, 2]}, options, metadata)
    events = json.loads(Timeline(metadata.step_stats).generate_chrome_trace_format())["traceEvents"]
    assert [event["name"] for event in events if event["ph"] == "X"] == ["grown"]
