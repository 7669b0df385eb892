import tracemalloc

import numpy as np
import pytest
from google.protobuf import text_format

import tensor_stream as tf

FLOAT = "{ type: DT_FLOAT }"


def node(name, op, *inputs, **attrs):
    fields = [f"input: '{x}'" for x in inputs] + [f"attr {{ key: '{k}' value {v} }}" for k, v in attrs.items()]
    return f"node {{ name: '{name}' op: '{op}' {' '.join(fields)} }}"


def const(name, *values, shape=()):
    dims = " ".join(f"dim {{ size: {size} }}" for size in shape)
    return node(
        name, "Const", value=f"{{ tensor {{ dtype: DT_FLOAT tensor_shape {{ {dims} }} float_val: {[*values]} }} }}"
    )


def parsed(*nodes):
    return text_format.Parse("\n".join(nodes), tf.GraphDef())


@pytest.fixture
def affine():
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, [None, 2], name="x")
        tf.add(tf.matmul(x, [[1.0], [2.0]], name="product"), 10, name="y")
        tf.no_op("done")
    return graph.as_graph_def()


def test_each_import_has_a_scope_of_its_own(affine):
    found = [tf.import_graph_def(affine, None, ["y:0", "done"], name) for name in (None, None, "net", "", "")]
    assert [y.name for y, _ in found] == ["import/y:0", "import_1/y:0", "net/y:0", "y:0", "y_1:0"]
    assert [op.type for _, op in found] == ["NoOp"] * 5
    assert tf.import_graph_def(affine) is None


def test_input_map_joins_graphs_and_gradients_pass_through(reference, affine):
    weights = tf.Variable([[1.0, 1.0]])
    (y,) = tf.import_graph_def(affine, {"x:0": weights * 3}, ["y:0"])
    (replaced,) = tf.import_graph_def(affine, {"product": np.float32(5)}, ["y:0"])
    reference.initialize()
    np.testing.assert_equal(reference.run([y, replaced, *tf.gradients(y, weights)]), [[[19]], 15, [[3, 6]]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"input_map": {"z:0": 1.0}}, "input_map names 'z:0'"),
        ({"input_map": {"x:1": 1.0}}, "input_map names 'x:1'"),
        ({"input_map": {"x:0": [[1, 2]]}}, "gives int32 for 'x:0', which is float32"),
        ({"input_map": {"x:0": [[1.0, 2.0, 3.0]]}}, "'product' cannot take"),
        ({"return_elements": ["z"]}, "return_elements names 'z'"),
        ({"return_elements": ["y:1"]}, "no tensor 'y:1'"),
    ],
)
def test_wrong_arguments_are_named(affine, options, message):
    with pytest.raises(ValueError, match=message):
        tf.import_graph_def(affine, **options)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([const("a", 1), const("a", 2)], "several nodes are named 'a'"),
        ([const("a", 1), node("b", "Neg", "c")], "'b' has the input 'c'"),
        ([const("a", 1), node("b", "Neg", "c"), node("c", "Neg", "b")], "cycle"),
        ([const("a", 1), node("b c", "Neg", "a")], "'b c/' is not a valid name"),
    ],
)
def test_an_unsound_graph_adds_nothing(graph, nodes, message):
    with pytest.raises(ValueError, match=message):
        tf.import_graph_def(parsed(*nodes))
    assert not graph.get_operations()


def test_a_newer_format_is_refused(affine):
    affine.version = 3
    with pytest.raises(tf.errors.UnimplementedError, match="format 3"):
        tf.import_graph_def(affine)


def test_unsupported_ops_are_listed_together_when_a_run_needs_them(reference):
    graph_def = parsed(
        const("one", 1),
        *(node(name, op, "one") for name, op in (("a", "Frobnicate"), ("b", "Frobnicate"), ("c", "Take"))),
        node("d", "Cast", "one", DstT="{ type: DT_COMPLEX64 }"),
        node("e", "Cast", "one", DstT=FLOAT, Truncate="{ b: true }"),
        node("total", "AddN", "a:1", "b", "c", "d", "e", T=FLOAT),
        node("twice", "Add", "a:1", "a:1", T=FLOAT),
    )
    tf.import_graph_def(graph_def, name="")
    assert reference.run(["one:0", "twice:0"], {"a:1": 4}) == [1, 8]
    with pytest.raises(tf.errors.UnimplementedError) as caught:
        reference.run("total:0")
    assert str(caught.value).split("\n  ")[1:] == [
        "Cast 'e': Truncate=True is not supported",
        "Cast 'd': there is no dtype complex64",
        "Frobnicate 'a' and 1 more",
        "Take 'c'",
    ]
    assert [n.op for n in reference.graph_def.node[:3]] == ["Const", "Frobnicate", "Frobnicate"]


def test_a_constant_may_list_only_its_first_elements_but_has_a_limit(session):
    sizes = {"none": ([], [2]), "one": ([7], [2, 2]), "some": ([1, 2], [4]), "vast": ([1], [2**20, 2**20])}
    tf.import_graph_def(
        parsed(*(const(name, *values, shape=shape) for name, (values, shape) in sizes.items())), name=""
    )
    doubled = [session.graph.get_tensor_by_name(f"{name}:0") * 2 for name in ("none", "one", "some")]
    np.testing.assert_equal(session.run(doubled), [[0, 0], [[14, 14], [14, 14]], [2, 4, 4, 4]])
    with pytest.raises(tf.errors.UnimplementedError, match="over the limit"):
        session.run("vast:0")


@pytest.mark.parametrize("values", [[], [1], [1, 2]])
def test_many_large_constants_are_refused_before_any_is_built(graph, values):
    with pytest.raises(tf.errors.ResourceExhaustedError, match=r"with 'c4'.* over the limit of 4,294,967,296"):
        tf.import_graph_def(parsed(*(const(f"c{at}", *values, shape=[2**28]) for at in range(8))))
    assert not graph.get_operations()


def test_the_constants_of_a_function_count_at_each_call():
    body = const("c", 1, shape=[2**28]).replace("node", "node_def", 1)
    calls = (node(f"call{at}", "PartitionedCall", f="{ func { name: 'f' } }") for at in range(8))
    with pytest.raises(tf.errors.ResourceExhaustedError, match="over the limit"):
        tf.import_graph_def(parsed(*calls, f"library {{ function {{ signature {{ name: 'f' }} {body} }} }}"))


def test_importing_spells_out_nothing_huge(reference):
    ones = "{ tensor { dtype: DT_INT32 tensor_shape { dim { size: 268435456 } } int_val: 1 } }"
    graph_def = parsed(
        node("ones", "Const", value=ones),
        node("wide", "Cast", "ones", DstT="{ type: DT_INT64 }"),
        node("reshaped", "Reshape", "ones", "ones"),
        node("parts", "Unpack", "ones", num="{ i: 268435456 }"),
    )
    tracemalloc.start()
    tf.import_graph_def(graph_def, name="")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**26
    for name in ("reshaped", "parts"):
        with pytest.raises(tf.errors.UnimplementedError, match="268,435,456, which is over the limit of 65,536"):
            reference.run(name)


def test_in_an_old_graph_an_empty_shape_is_unknown():
    for producer, rank in ((21, None), (22, 0)):
        graph_def = parsed(
            node("x", "Placeholder", dtype=FLOAT, shape="{ shape {} }"), f"versions {{ producer: {producer} }}"
        )
        assert tf.import_graph_def(graph_def, return_elements=["x:0"])[0].shape.ndims == rank


@pytest.mark.parametrize("step", [1, -1])
def test_reads_and_writes_of_tensorflow_are_ordered_as_its_programs_expect(reference, step):
    nodes = [
        *(const("five", 5), const("one", 1), node("v", "VariableV2", dtype=FLOAT, shape="{ shape {} }")),
        *(node("v/Assign", "Assign", "v", "five"), node("v/read", "Identity", "v")),
        node("train", "ApplyGradientDescent", "v", "one", "one"),
        node("loss", "Square", "v/read"),
        node("afterwards", "Neg", "v/read", "^train"),
        *(node("doubled", "Add", "v/read", "v/read"), node("double", "Assign", "v", "doubled")),
        node("again", "AssignAdd", "double", "one"),
    ]
    tf.import_graph_def(parsed(*nodes[::step]), name="")
    reference.run("v/Assign")
    assert reference.run(["loss:0", "afterwards:0", "train"]) == [25, -4, None]
    assert reference.run(["train", "double", "v:0"])[-1] == {1: (4 - 1) * 2, -1: 4 * 2 - 1}[step]  # no update is lost
    reference.run("v/Assign")
    assert reference.run("again:0") == 11


def test_a_failed_assertion_shows_its_data(reference):
    with tf.Graph().as_default() as graph:
        tf.Assert(tf.placeholder(tf.bool, name="holds"), ["too large", [1, 2, 3]], summarize=2, name="check")
    tf.import_graph_def(graph.as_graph_def(), name="")
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"assertion failed: \[too large\] \[1 2...\]"):
        reference.run("check", {"holds:0": [True, False]})


def test_channels_first(reference):
    x = tf.constant(np.arange(2 * 3 * 4 * 6, dtype="float32").reshape(2, 3, 4, 6))
    window = {"ksize": "{ list { i: [1, 1, 2, 3] } }", "strides": "{ list { i: [1, 1, 2, 1] } }"}
    pool = node("y", "AvgPool", "x", padding="{ s: 'SAME' }", data_format="{ s: 'NCHW' }", **window)
    (y,) = tf.import_graph_def(parsed(node("x", "Placeholder", dtype=FLOAT), pool), {"x": x}, ["y:0"])
    np.testing.assert_array_equal(*reference.run([y, tf.nn.avg_pool(x, [2, 3], [2, 1], "SAME", "NCHW")]))


def test_a_function_that_calls_itself_meets_a_limit(reference):
    call = "op: 'PartitionedCall' attr { key: 'f' value { func { name: 'f' } } }"
    function = f"signature {{ name: 'f' }} node_def {{ name: 'c' {call} }} control_ret {{ key: 'c' value: 'c' }}"
    library = f"library {{ function {{ {function} }} }}"
    tf.import_graph_def(parsed(f"node {{ name: 'call' {call} }}", library), name="")
    with pytest.raises(tf.errors.UnimplementedError, match="16 inside one another"):
        reference.run("call")


def test_freezing_keeps_what_the_outputs_need(reference):
    x, a, b = tf.placeholder(tf.float32, name="x"), tf.Variable(2.0, name="a"), tf.Variable(3.0, name="b")
    y = tf.identity(tf.check_numerics(x * a, "x") + b, name="y")
    tf.train.AdamOptimizer().minimize(y, name="train")
    reference.initialize()
    reference.run(a.assign(4.0))

    def freeze(*arguments, **options):
        return tf.graph_util.convert_variables_to_constants(reference, reference.graph_def, *arguments, **options)

    def variables(graph_def):
        return [node.name for node in graph_def.node if node.op == "VariableV2"]

    slim = tf.graph_util.remove_training_nodes(freeze(["y"]), protected_nodes=["y"])
    assert [node.op for node in slim.node] == ["Placeholder", "Const", "Const", "Mul", "AddV2", "Identity"]
    assert reference.run(tf.import_graph_def(slim, {"x": 10.0}, ["y:0"])) == [43]
    assert variables(freeze(["y"], ["a"])) == variables(freeze(["y"], variable_names_blacklist=["b"])) == ["b"]
    with pytest.raises(ValueError, match=r"ApplyAdam '.*', which writes the variable 'a'"):
        freeze(["train"])
    with pytest.raises(AssertionError, match="y:0 is not in graph; name the node, 'y'"):
        freeze(["y:0"])


def test_a_frozen_graph_may_keep_a_write_in_a_branch_that_inference_does_not_take(reference):
    training, mean = tf.placeholder_with_default(False, [], "training"), tf.Variable(3.0, name="mean")
    tf.identity(tf.cond(training, lambda: mean.assign_add(1.0), lambda: mean * 2), name="y")
    reference.initialize()
    frozen = tf.graph_util.convert_variables_to_constants(reference, reference.graph_def, ["y"])
    y, training = tf.import_graph_def(frozen, return_elements=["y:0", "training:0"])
    assert reference.run(y) == 6
    with pytest.raises(tf.errors.UnimplementedError, match="it wrote the variable 'mean', which is frozen"):
        reference.run(y, {training: True})
