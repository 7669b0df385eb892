"""The gem's ops whose inputs or attributes differ from those of our functions."""

import numpy as np
import pytest

import tensor_stream as tf
from formats.ruby.nodes import ruby, ruby_const, write_ruby

M, IMAGE = np.array([[1.0, -2.0], [3.0, 0.5]]), np.arange(4.0).reshape(1, 2, 2, 1)
SIGMOID = 1 / (1 + np.exp(-M))
WINDOW = {"strides": [1, 1, 1, 1], "padding": "VALID"}

# The op, its inputs, its attributes, and its first output.
CASES = [
    ("div", [M, 2], {}, M / 2),
    ("floor_div", [-7, 2], {}, -4),
    ("concat", [1, M, M], {}, np.hstack([M, M])),
    ("stack", [M, M], {"axis": 1}, np.stack([M, M], 1)),
    ("unstack", [M], {"axis": 1}, M[:, 0]),
    ("slice", [M, [1, 0]], {"size": [1, -1]}, M[1:]),
    ("squeeze", [IMAGE], {"axis": []}, IMAGE.squeeze()),
    ("transpose", [M, None], {}, M.T),
    ("pad", [[1], [[1, 2]]], {"mode": "CONSTANT"}, [0, 1, 0, 0]),
    ("gather", [M, [1]], {}, M[1:]),
    ("argmax", [M, None], {"output_type": ":int32"}, [1, 1]),
    ("mean", [M, 1], {"keepdims": True}, M.mean(1, keepdims=True)),
    ("cumprod", [[2, 3]], {"axis": 0, "exclusive": True, "reverse": False}, [1, 2]),
    ("cast", [M], {"data_type": ":int32"}, M.astype(int)),
    ("eye", [2, 3], {"data_type": ":float32"}, np.eye(2, 3)),
    ("ones", [2], {"data_type": ":float32"}, [1, 1]),
    ("softmax", [M], {"axis": None}, np.exp(M) / np.exp(M).sum(1, keepdims=True)),
    ("sigmoid_grad", [M, M], {}, M * SIGMOID * (1 - SIGMOID)),
    ("tanh_grad", [M], {}, 1 / np.cosh(M) ** 2),
    ("bias_add_grad", [M], {}, M.sum(0)),
    ("conv2d", [IMAGE, np.ones((2, 2, 1, 1))], WINDOW, [[[[6]]]]),
    ("conv2d_backprop_input", [[1, 2, 2, 1], IMAGE.reshape(2, 2, 1, 1), [[[[2.0]]]]], WINDOW, IMAGE * 2),
    ("softmax_cross_entropy_with_logits_v2", [[[0.0, 0.0]], [[1, 0]]], {}, [np.log(2)]),
    ("random_uniform", [[2]], {"minval": 3, "maxval": 3, "dtype": ":float32"}, [3, 3]),
    ("truncated_normal", [[2]], {"mean": 5.0, "stddev": 0.0, "seed": 1}, [5, 5]),
]


@pytest.mark.parametrize(("op", "inputs", "attrs", "expected"), CASES, ids=[case[0] for case in CASES])
def test_op(tmp_path, op, inputs, attrs, expected):
    arrays = {f"x{at}": np.array(x) for at, x in enumerate(inputs) if x is not None}
    nodes = [ruby_const(name, x.tolist(), "float32" if x.dtype.kind == "f" else "int32") for name, x in arrays.items()]
    names = [None if x is None else f"x{at}" for at, x in enumerate(inputs)]
    graph = tf.load_graph(write_ruby(tmp_path / "graph.yaml", [*nodes, ruby(op, "y", *names, **attrs)]))
    result = tf.Session(graph=graph, evaluator="reference").run("y:0")
    assert np.shape(result) == np.shape(expected)
    np.testing.assert_allclose(result, expected, rtol=1e-5)


def test_the_older_form_has_containers_and_packed_arrays(tmp_path):
    file = write_ruby(
        tmp_path / "old.yaml",
        [
            ruby("const", "floats", value=np.float32([1.5, -2]).tobytes(), data_type=":float32", shape=[2]),
            ruby("const", "integers", value="\1\0\0\0\2\0\0\0", data_type=":int32", shape=[2, 1]),
            ruby("const", "words", value="---\n- a\n- b\n", data_type=":string", shape=[2]),
            ruby("variable_v2", "v", container={":name": "v", ":shape": [2]}, data_type=":float32"),
            ruby("assign", "assign", "v", "floats"),
        ],
    )
    file.write_text(file.read_text().replace("!!binary", "!binary"))
    session = tf.Session(graph=tf.load_graph(file), evaluator="reference")
    session.run("assign")
    assert [x.tolist() for x in session.run(["v:0", "integers:0", "words:0"])] == [[1.5, -2], [[1], [2]], [b"a", b"b"]]


def test_a_slot_has_the_dtype_of_its_variable(tmp_path):
    nodes = [
        ruby_const("one", 1, "float64"),
        ruby("variable_v2", "w", var_name="w", data_type=":float64"),
        ruby_const("zero", 0),
        ruby("variable_v2", "slot", var_name="w/momentum", data_type=":float32"),
        ruby_const("half", 0.5, "float64"),
        ruby("apply_momentum", "step", "w", "slot", "half", "half", "half"),
    ]
    with tf.Session(graph=tf.load_graph(write_ruby(tmp_path / "nn.yaml", nodes)), evaluator="reference") as session:
        session.run(tf.global_variables_initializer())
        assert [session.run("step:0") for _ in range(2)] == [0.75, 0.375]
