"""A gradient that a program gave an op survives a graph file, or differentiating the op fails."""

import pytest

import tensor_stream as tf


@tf.RegisterGradient("TimesOtherInput")
def times_other_input(op, grad):
    return [grad * op.inputs[-1], *[None] * (len(op.inputs) - 1)]


def slope(graph_def):
    """The gradient of `y` for `x`, after the graph has been read, written and read again."""
    for _ in range(2):
        with tf.Graph().as_default() as graph:
            y, x = tf.import_graph_def(graph_def, return_elements=["y:0", "x:0"], name="")
        graph_def = graph.as_graph_def()
    with tf.Session(graph=graph, evaluator="reference") as session:
        return session.run(tf.gradients(y, x))[0].tolist()


def in_a_loop(x):
    return tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, tf.sign(y)), (0, x))[1]


@pytest.mark.parametrize(
    ("overrides", "function", "expected"),
    [
        ({"Sign": "Identity"}, tf.sign, [1, 1]),
        ({"Sign": "Identity"}, in_a_loop, [1, 1]),
        ({"Sign": "Identity"}, lambda x: tf.cond(x[0] > 0, lambda: tf.sign(x), lambda: x * 3), [1, 1]),
        ({"AddV2": "TimesOtherInput"}, lambda x: x + tf.constant([3.0, 4.0]), [3, 4]),
        ({"Identity": "Neg"}, tf.identity, [-1, -1]),
    ],
)
def test_an_override_is_kept(graph, overrides, function, expected):
    x = tf.constant([0.5, -2.0], name="x")
    with graph.gradient_override_map(overrides):
        y = function(x)
    tf.add(y, 0, name="y")
    assert graph.as_graph_def().version == 2
    assert slope(graph.as_graph_def()) == slope(tf.graph_util.remove_training_nodes(graph.as_graph_def())) == expected


def test_a_custom_gradient_is_refused_but_its_graph_runs(graph, reference):
    tf.identity(tf.custom_gradient(lambda x: (x * 2, tf.negative))(tf.constant(1.0, name="x")), name="y")
    with pytest.raises(LookupError, match="'IdentityN' cannot be differentiated: it had a custom gradient"):
        slope(graph.as_graph_def())
    assert reference.run(tf.import_graph_def(graph.as_graph_def(), return_elements=["y:0"])) == [2]


def test_an_override_of_an_op_that_is_written_as_several_is_refused(graph):
    x = tf.constant([0.5, -2.0], name="x")
    with graph.gradient_override_map({"Einsum": "TimesOtherInput"}):
        tf.identity(tf.einsum("i,i,i->i", x, x, x), name="y")
    with pytest.raises(LookupError, match="cannot be differentiated"):
        slope(graph.as_graph_def())


def tensorflows(op_type, gradient, **attrs):
    tf.constant([0.5, -2.0], name="x")
    graph_def = tf.get_default_graph().as_graph_def()
    attrs |= {"_gradient_op_type": {"s": gradient.encode()}} if gradient else {}
    attrs = {name: tf.AttrValue(**value) for name, value in attrs.items()}
    graph_def.node.add(name="y", op=op_type, input=["x"] * (3 if op_type == "ClipByValue" else 1), attr=attrs)
    function = graph_def.library.function.add(ret={"result": "square:y:0"})
    function.signature.name = "f"
    function.signature.input_arg.add(name="argument")
    function.signature.output_arg.add(name="result")
    function.node_def.add(name="square", op="Square", input=["argument"])
    return graph_def


@pytest.mark.parametrize(
    ("op_type", "gradient", "message"),
    [
        ("IdentityN", "CustomGradient-12", "it had a custom gradient"),
        ("Sign", "NeverRegistered", "no gradient is registered as 'NeverRegistered'"),
        ("ClipByValue", "TimesOtherInput", "cannot be differentiated"),
    ],
)
def test_tensorflows_gradients_that_we_cannot_apply_are_refused(op_type, gradient, message):
    with pytest.raises(LookupError, match=message):
        slope(tensorflows(op_type, gradient))


def test_a_call_is_differentiated_through_its_function_unless_that_has_a_gradient():
    graph_def = tensorflows("PartitionedCall", "PartitionedCall-7", f={"func": {"name": "f"}})
    assert slope(graph_def) == [1, -4]
    graph_def.library.gradient.add(function_name="f", gradient_func="g")
    with pytest.raises(LookupError, match="it had a custom gradient"):
        slope(graph_def)
