import pickle
import subprocess
import sys
import threading

import numpy as np
import pytest

import tensor_stream as tf


def test_names_are_unique_and_scoped():
    with tf.name_scope("layer"):
        inner = [tf.constant(1, name="c"), tf.constant(1, name="c"), tf.Variable(1.0, name="w")]
    with tf.name_scope("layer"):
        again = tf.add(1, 2)
    taken = [tf.constant(1, name=name) for name in ("a_1", "a", "a")]
    assert [t.name for t in (*inner, again)] == ["layer/c:0", "layer/c_1:0", "layer/w:0", "layer_1/Add:0"]
    assert [t.op.name for t in taken] == ["a_1", "a", "a_2"]


def test_lookup_by_name(graph):
    x = tf.placeholder(tf.float32, name="x")
    assert graph.get_tensor_by_name("x:0") is x
    assert graph.get_operation_by_name("x") is x.op
    with pytest.raises(KeyError, match="no operation named 'y'"):
        graph.get_tensor_by_name("y:0")
    with pytest.raises(ValueError, match="not a valid name"):
        tf.constant(1, name="two words")


def test_ops_join_the_graph_of_their_inputs(graph):
    with tf.Graph().as_default() as other:
        x = tf.placeholder(tf.float32, [None, 2])
    assert all(y.graph is other for y in (x * 2, tf.reduce_mean(x), tf.nn.dropout(x, 0.5), tf.zeros_like(x)))
    assert not graph.get_operations()
    with pytest.raises(ValueError, match="different graphs"):
        x + tf.constant(1.0)


def test_scopes_belong_to_their_thread(graph):
    x, names = tf.constant(1.0), []
    with tf.name_scope("main"):
        thread = threading.Thread(target=lambda: names.append(tf.negative(x).name))
        thread.start()
        thread.join()
    assert names == ["Neg:0"]


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(1, "int32"), (2**40, "int64"), ([1, 2.5], "float32"), (np.ones(2), "float64"), (True, "bool"), ("é", "string")],
)
def test_dtype_of_a_constant(value, dtype):
    assert tf.constant(value).dtype == dtype


def test_dtypes_have_many_spellings_and_one_instance():
    assert {tf.as_dtype(spelling) for spelling in ("float", "float32", np.float32, np.dtype(">f4"))} == {tf.float32}
    assert pickle.loads(pickle.dumps(tf.int8)) is tf.int8
    with pytest.raises(TypeError, match="not a tensor dtype"):
        tf.as_dtype("qint8")


def test_a_constant_keeps_its_own_copy():
    array = np.ones(2)
    constant = tf.constant(array)
    array[0] = 5
    assert constant.op.get_attr("value").tolist() == [1, 1]


def test_static_shapes():
    x = tf.placeholder(tf.float32, [None, 8, 8, 3])
    batch = tf.unstack(tf.shape(x))[0]
    shapes = {
        x + tf.ones([5, 1, 1, 1]): [5, 8, 8, 3],
        tf.reshape(x, [-1, 192]): [None, 192],
        tf.reshape(x, [batch, 64, 3]): [None, 64, 3],
        tf.zeros(tf.shape(x)): [None, 8, 8, 3],
        tf.reduce_sum(x, [1, -1], keepdims=True): [None, 1, 8, 1],
        tf.nn.conv2d(x, tf.ones([3, 3, 3, 4]), 2, "VALID"): [None, 3, 3, 4],
        tf.reduce_mean(tf.placeholder(tf.float32)): [],
    }
    assert [tensor.shape.as_list() for tensor in shapes] == list(shapes.values())


def test_dimensions_behave_as_numbers():
    shape = tf.TensorShape([None, 6])
    assert (shape[1] * 2, shape[1] // 4, int(shape[1]), shape[0].value) == (12, 1, 6, None)
    assert (shape[0] + 1).value is None
    assert tf.zeros([shape[1], 2]).shape == [6, 2]


def test_an_error_names_the_op_the_shapes_and_the_line():
    x = tf.placeholder(tf.float32, [None, 4])
    with pytest.raises(ValueError, match=r"(?s)MatMul: .*\(\?, 4\) and \(5, 2\).*test_graph\.py:\d+"):
        tf.matmul(x, tf.zeros([5, 2]))
    with pytest.raises(TypeError, match="AddV2: the dtypes float32 and int32 differ"):
        x + tf.constant(1)
    with pytest.raises(TypeError, match=r"expected int32, but got 1\.5"):
        tf.constant(1) * 1.5
    with pytest.raises(TypeError, match="no value until it runs"):
        bool(x > 0)


def test_importing_core_loads_no_evaluator():
    code = "import sys, tensor_stream; print(sorted({'ts_opencl', 'ts_reference', 'pyopencl'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_operands_do_not_use_up_the_names_of_constants():
    tf.placeholder(tf.float32) * 2
    assert tf.constant(1).name == "Const:0"


def test_a_name_can_be_asked_for_without_taking_it(graph):
    assert [graph.unique_name("a", mark_as_used=used) for used in (False, True, False, True)] == [
        "a",
        "a",
        "a_1",
        "a_1",
    ]
