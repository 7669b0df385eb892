"""What ONNX's node tests leave out: whole networks, open sizes, old opsets, control flow, functions and training."""

import numpy as np
import onnx
import pytest

import tensor_stream as tf
import ts_onnx
from onnx_support import agree, in_onnxruntime, op_types, parsed
from support import assert_all_close, assert_close, integers, normal
from ts_onnx import backend


def network():
    return parsed(
        """g (float[n, 4, h, w] x) => (float[n, 3] y) {
            a = Conv <pads = [1, 1, 1, 1], strides = [2, 2]> (x, stem, offset)
            b = BatchNormalization (a, scale, offset, mean, variance)
            c = HardSwish (b)
            d = Conv <group = 8, auto_pad = "SAME_UPPER"> (c, depthwise)
            squeezed = GlobalAveragePool (d)
            gate = Sigmoid (squeezed)
            e = Mul (d, gate)
            f = Transpose <perm = [0, 2, 3, 1]> (e)
            g = LayerNormalization (f, scale, offset)
            h = Transpose <perm = [0, 3, 1, 2]> (g)
            i = Add (h, c)
            left, right = Split <axis = 1, num_outputs = 2> (i)
            j = Concat <axis = 1> (right, left)
            k = Resize <mode = "linear"> (j, "", twice)
            l = Pad <mode = "reflect"> (k, margins)
            m = MaxPool <kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1> (l)
            o = ConvTranspose <group = 2, strides = [2, 2]> (m, grouped)
            p = InstanceNormalization (o, scale, offset)
            q = PRelu (p, slopes)
            r = ReduceMax <keepdims = 0> (q, pixels)
            y = Gemm <transB = 1> (r, head)
        }""",
        **{name: normal(8, seed=seed) for seed, name in enumerate(["scale", "offset", "mean"])},
        variance=1 + normal(8) ** 2,
        stem=normal(8, 4, 3, 3),
        depthwise=normal(8, 1, 3, 3),
        grouped=normal(8, 4, 2, 2),
        slopes=normal(8, 1, 1),
        head=normal(3, 8),
        twice=np.float32([1, 1, 2, 2]),
        margins=np.int64([0, 0, 1, 2, 0, 0, 2, 0]),
        pixels=np.int64([2, 3]),
    )


def test_a_network_is_transposed_once_and_takes_any_size():
    prepared = agree(network(), {"x": normal(2, 4, 9, 12)}, {"x": normal(1, 4, 16, 7)})
    assert op_types(prepared.outputs.values()).count("Transpose") == 1
    assert prepared.inputs["x"].shape.as_list() == [None, 4, None, None]


@pytest.mark.on_device
def test_a_network_on_opencl():
    agree(network(), {"x": normal(2, 4, 9, 12)}, evaluator="opencl")


def test_a_channel_shuffle_leaves_the_channels_last():
    model = parsed(
        """g (float[n, 6, 3, 2] x) => (float[] y) <int64[5] apart = {0, 2, 3, 3, 2}, int64[4] whole = {-1, 6, 3, 2}> {
            a = Conv (x, w)
            b = Reshape (a, apart)
            c = Transpose <perm = [0, 2, 1, 3, 4]> (b)
            d = Reshape (c, whole)
            y = Conv (d, w)
        }""",
        w=normal(6, 6, 1, 1),
    )
    prepared = agree(model, {"x": normal(2, 6, 3, 2)})
    assert op_types(prepared.outputs.values()).count("Transpose") == 3  # at both ends, and the shuffle itself


def test_sizes_that_are_known_stay_known_through_shape_arithmetic():
    model = parsed(
        """g (float[n, t, 12] x) => (float[n, t, 3, 4] y, float[n, ?] z)
           <int64 last = {2}, int64 three = {3}, int64[1] first = {0}, int64[1] two = {2}, int64[2] rest = {0, -1}> {
            shape = Shape (x)
            width = Gather (shape, last)
            each = Div (width, three)
            size = Unsqueeze (each, first)
            heads = Unsqueeze (three, first)
            outer = Slice (shape, first, two)
            new = Concat <axis = 0> (outer, heads, size)
            y = Reshape (x, new)
            z = Reshape (y, rest)
        }"""
    )
    prepared = agree(model, {"x": normal(2, 5, 12)}, {"x": normal(3, 1, 12)})
    assert prepared.outputs["y"].shape.as_list() == [None, None, 3, 4]


CONVOLUTIONS = [
    ("Conv", "group = 2, dilations = [2], pads = [3, 0]", (6, 2, 3), (9,)),
    ("Conv", 'group = 4, strides = [2], auto_pad = "SAME_LOWER"', (8, 1, 4), (9,)),
    ("Conv", 'strides = [2, 3], auto_pad = "SAME_UPPER"', (5, 4, 3, 2), (8, 7)),
    ("Conv", "group = 4, strides = [2, 1], dilations = [1, 2]", (4, 1, 2, 3), (6, 7)),
    ("Conv", "group = 2, pads = [1, 0, 1, 0, 1, 1], strides = [1, 2, 1]", (2, 2, 2, 2, 3), (4, 5, 4)),
    ("ConvTranspose", "strides = [4], pads = [2, 2]", (4, 3, 8), (5,)),
    ("ConvTranspose", "group = 4, strides = [2], pads = [1, 1], output_padding = [1]", (4, 1, 3), (5,)),
    ("ConvTranspose", "group = 4, strides = [2, 2], output_padding = [1, 0]", (4, 2, 3, 3), (3, 4)),
    ("ConvTranspose", 'group = 2, strides = [2, 3], auto_pad = "SAME_LOWER"', (4, 3, 3, 4), (3, 4)),
    ("ConvTranspose", "strides = [2, 1, 2], pads = [1, 0, 0, 0, 1, 1]", (4, 2, 3, 2, 2), (2, 3, 3)),
    ("AveragePool", "kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1, count_include_pad = 1", None, (6, 8)),
    ("AveragePool", "kernel_shape = [3], strides = [2], pads = [1, 1], ceil_mode = 1", None, (6,)),
    ("MaxPool", 'kernel_shape = [2, 3], strides = [2, 2], auto_pad = "SAME_LOWER"', None, (5, 6)),
]


@pytest.mark.parametrize(("op_type", "attributes", "filter", "pixels"), CONVOLUTIONS)
@pytest.mark.parametrize("is_open", [False, True])
def test_windows(op_type, attributes, filter, pixels, is_open):
    dims = ", ".join("?" if is_open else str(size) for size in pixels)
    text = f"g (float[2, 4, {dims}] x) => (float[] y) {{ y = {op_type} <{attributes}> (x{', w' * bool(filter)}) }}"
    agree(parsed(text, **({"w": normal(*filter)} if filter else {})), {"x": normal(2, 4, *pixels)})


def test_a_convolution_takes_only_the_channels_that_its_groups_add_up_to():
    model = parsed("g (float[1, c, 3] x) => (float[] y) { y = Conv <group = 2> (x, w) }", w=normal(4, 2, 1))
    prepared = agree(model, {"x": normal(1, 4, 3)})
    assert op_types(prepared.outputs.values()).count("Conv2D") == 1
    with pytest.raises(tf.errors.InvalidArgumentError, match="Conv"):
        prepared.run(normal(1, 8, 3))


OLD_FORMS = [
    (6, "y = Relu (x)"),
    (7, 'y = Upsample <scales = [1.0, 1.0, 2.0, 3.0], mode = "linear"> (x)'),
    (7, "y = Slice <starts = [1], ends = [-1], axes = [2]> (x)"),
    (7, "y = Clip <min = -0.5> (x)"),
    (7, "y = Pad <pads = [0, 0, 1, 2, 0, 0, 3, 0], value = 1.5> (x)"),
    (7, "y, mask = Dropout <ratio = 0.3> (x)"),
    (7, "y, at = TopK <k = 2, axis = 2> (x)"),
    (7, "a, y = Split <axis = 3, split = [1, 4]> (x)"),
    (7, "y = Elu <alpha = 0.5> (x)"),
    (9, "y = MeanVarianceNormalization (x)"),
    (9, "y = Shrink (x)"),
    (10, "s = Constant <value = float[4] {1, 1, 0.5, 0.6}> () y = Resize (x, s)"),
    (10, "s = Constant <value = float[4] {1, 1, 2, 0.6}> () y = Resize (x, s)"),
    (11, "y = Softmax (x)"),
    (11, "y = LogSoftmax <axis = 2> (x)"),
    (11, "y = Hardmax (x)"),
    (11, "a = Unsqueeze <axes = [0, -1]> (x) y = Squeeze <axes = [5]> (a)"),
    (11, "y = ReduceL2 <axes = [1, -1], keepdims = 0> (x)"),
    (11, "a = SplitToSequence <axis = 1, keepdims = 0> (x) y = ConcatFromSequence <axis = -1, new_axis = 1> (a)"),
]


@pytest.mark.parametrize(("opset", "nodes"), OLD_FORMS)
def test_older_opsets(opset, nodes):
    text, inputs = f"g (float[n, 3, 4, 5] x) => (float[] y) {{ {nodes} }}", {"x": normal(2, 3, 4, 5)}
    assert_all_close(
        backend.run_model(parsed(text, opset), inputs), in_onnxruntime(parsed(text, max(opset, 7)), inputs)
    )


RECURRENT = [
    ("RNN", 1, 'activations = ["LeakyRelu", "Tanh"], activation_alpha = [0.2]'),
    ("GRU", 3, "linear_before_reset = 0"),
    ("GRU", 3, "linear_before_reset = 1"),
    ("LSTM", 4, "clip = 0.8"),
    ("LSTM", 4, "input_forget = 1"),
]


@pytest.mark.parametrize(("op_type", "gates", "attributes"), RECURRENT)
def test_both_directions_of_sequences_that_differ_in_length(op_type, gates, attributes):
    model = parsed(
        f"""g (float[t, n, 3] x, int32[n] lengths, float[2, n, 5] first) => (float[] y, float[] last) {{
            y, last = {op_type} <direction = "bidirectional", hidden_size = 5, {attributes}>
                (x, w, r, b, lengths, first)
        }}""",
        w=normal(2, gates * 5, 3) / 2,
        r=normal(2, gates * 5, 5) / 2,
        b=normal(2, gates * 10) / 2,
    )
    feeds = [([4, 1, 3], 4), ([2], 6)]
    agree(
        model, *({"x": normal(t, len(n), 3), "lengths": np.int32(n), "first": normal(2, len(n), 5)} for n, t in feeds)
    )


def test_a_loop_that_grows_a_tensor_until_a_condition_fails():
    model = parsed(
        """g (float[n] x, float limit) => (float[] grown, float[] totals) {
            yes = Constant <value = bool {1}> ()
            grown, totals = Loop ("", yes, x) <
                    body = b (int64 i, bool c, float[?] old) => (bool more, float[?] new, float sum) {
                sum = ReduceSum <keepdims = 0> (old)
                more = Less (sum, limit)
                scaled = Mul (x, sum)
                new = If (more) <
                    then_branch = t () => (float[?] longer) { longer = Concat <axis = 0> (old, scaled) },
                    else_branch = e () => (float[?] same) { same = Identity (old) }>
            }>
        }"""
    )
    agree(model, *({"x": np.float32([1, 0.5]), "limit": np.array(limit, np.float32)} for limit in (0, 40)))


@pytest.mark.parametrize("declared", ["float[2] row", "row"])
def test_a_counted_loop_which_may_not_run(declared):
    model = parsed(
        f"""g (float[2] x, int64 n) => (float[2] y, float[?, 2] rows) {{
            y, rows = Loop (n, "", x) <body = b (int64 i, bool c, float[2] old) => (bool d, float[2] new, {declared}) {{
                d = Identity (c)
                new = Add (old, old)
                row = Neg (old)
            }}>
        }}"""
    )
    prepared = backend.prepare(model)
    assert_all_close(prepared.run([[1, 2], 2]), [np.float32([4, 8]), np.float32([[-1, -2], [-2, -4]])])
    if declared != "row":
        assert_all_close(prepared.run([[1, 2], 0]), [np.float32([1, 2]), np.zeros((0, 2), np.float32)])


def test_a_scan_along_other_axes_and_backwards():
    model = parsed(
        """g (float[n] first, float[n, t] x) => (float[n] last, float[n, t] sums) {
            last, sums = Scan <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
                               scan_output_axes = [-1], scan_output_directions = [1],
                               body = b (float[n] old, float[n] column) => (float[n] new, float[n] out) {
                new = Add (old, column)
                out = Identity (new)
            }> (first, x)
        }"""
    )
    agree(model, {"first": normal(2), "x": normal(2, 5)}, {"first": normal(3), "x": normal(3, 1)})


def test_functions_with_attributes_defaults_and_absent_inputs():
    model = parsed(
        """g (float[n] x, float top) => (float[n] y, float[n] z) {
            y = local.Outer <slope = 0.5> (x)
            z = local.Inner (x, top)
        }
        <domain: "local", opset_import: ["": 18, "local": 1]>
        Outer <slope> (a) => (b) { b = local.Inner <alpha: float = @slope> (a) }
        <domain: "local", opset_import: ["": 18]>
        Inner <alpha: float = 0.25> (a, most) => (c)
            { b = LeakyRelu <alpha: float = @alpha> (a) c = Clip (b, "", most) }"""
    )
    y, z = backend.run_model(model, {"x": [-4, 4], "top": 3})
    assert (y.tolist(), z.tolist()) == ([-2, 4], [-1, 3])


@pytest.mark.parametrize("channels", [2, 40])
def test_a_quantised_convolution_is_exact_however_many_terms_it_has(channels):
    model = parsed(
        "g (uint8[1, c, 5, 5] x) => (int32[] y) { y = ConvInteger <pads = [1, 1, 1, 1]> (x, w, zero) }",
        w=integers(240, 256, 3, channels, 3, 3, dtype="uint8"),
        zero=np.array(1, np.uint8),
    )
    agree(model, {"x": integers(240, 256, 1, channels, 5, 5, dtype="uint8")})


@pytest.mark.parametrize("depth", [20, 2001])
def test_a_quantised_product_is_too(depth):
    text = "g (uint8[2, k] x) => (int32[] y) { y = MatMulInteger (x, w) }"
    x, weights = integers(240, 256, 2, depth, dtype="uint8"), integers(240, 256, depth, 3, dtype="uint8")
    assert_close(backend.run_model(parsed(text, w=weights), x).y, x.astype(np.int32) @ weights)


def test_quantising_saturates_and_takes_nan_for_the_least():
    model = parsed("g (float[n] x) => (int8[n] y) <float s = {0.5}, int8 z = {3}> { y = QuantizeLinear (x, s, z) }")
    agree(model, {"x": np.float32([np.nan, -np.inf, -70, 1.25, 70, np.inf])})


QUANTISED_OPERATORS = [
    "y = com.microsoft.QLinearAdd (x, s, z, row, t, z, t, w)",
    "y = com.microsoft.QLinearMul (x, s, z, row, t, z, t, w)",
    "y = com.microsoft.QLinearSigmoid (x, s, z, fine, w)",
    "y = com.microsoft.QLinearLeakyRelu <alpha = 0.2> (x, s, z, t, w)",
    "y = com.microsoft.QLinearSoftmax <opset = 13, axis = 1> (x, s, z, fine, none)",
    "y = com.microsoft.QLinearSoftmax <opset = 11, axis = 2> (x, s, z, fine, none)",
    "y = com.microsoft.QLinearAveragePool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (x, s, z, t, w)",
    "y = com.microsoft.QLinearGlobalAveragePool (x, s, z, t, w)",
    "y = com.microsoft.QLinearConcat <axis = 1> (t, w, x, s, z, x, t, z)",
    "y = com.microsoft.QLinearWhere (which, x, s, z, row, t, z, t, w)",
    "f = Flatten (x) y = com.microsoft.QGemm <transB = 1, alpha = 0.5> (f, s, z, weights, steps, zeros, bias, t, w)",
]


@pytest.mark.parametrize("nodes", QUANTISED_OPERATORS)
def test_the_ops_that_onnxruntimes_quantiser_writes(nodes):
    model = parsed(
        f"""g (uint8[n, 3, 4, 5] x) => (uint8[] y) <float s = {{0.0213}}, float t = {{0.0371}}, uint8 none = {{0}},
                float fine = {{0.00390625}}, uint8 z = {{120}}, uint8 w = {{100}}> {{ {nodes} }}""",
        row=integers(0, 256, 5, dtype="uint8"),
        which=normal(4, 5) > 0,
        weights=integers(-60, 60, 2, 60, dtype="int8"),
        steps=np.float32([0.003, 0.007]),
        zeros=np.int8([0, 0]),
        bias=np.int32([900, -4000]),
    )
    model.opset_import.add(domain="com.microsoft", version=1)
    agree(model, {"x": integers(0, 256, 2, 3, 4, 5, dtype="uint8")})


def test_nodes_may_come_in_any_order():
    """onnxruntime's own conversion to float16 leaves them so. A branch's `y` is not the graph's."""
    model = parsed(
        """g (float[n] x, bool c) => (float[n] y) {
            y = Neg (chosen)
            chosen = If (c) <then_branch = t () => (float[n] y) { y = Abs (inner) inner = Add (late, x) },
                             else_branch = e () => (float[n] x) { }>
            late = Relu (x)
        }"""
    )
    assert backend.run_model(model, [[-1, 2], True]).y.tolist() == [-1, -4]


def test_a_bfloat16_model_runs_trains_and_is_exported_again(tmp_path):
    """onnxruntime has no arithmetic in bfloat16, so it runs the model in float32, but it can run the exported file."""
    text = """g (float[n, 4, 5, 5] x) => (float[n, 3] y) {{
        narrow = Cast <to = {}> (x)
        a = Conv (narrow, filter)
        b = Gelu (a)
        c = Flatten (b)
        d = LayerNormalization (c, scale)
        e = MatMul (d, head)
        f = Softmax (e)
        y = Cast <to = 1> (f)
    }}"""
    weights = {"filter": normal(2, 4, 3, 3) / 6, "scale": normal(18), "head": normal(18, 3) / 4}
    narrow, x = {name: w.astype(tf.bfloat16.numpy) for name, w in weights.items()}, normal(2, 4, 5, 5)
    model = ts_onnx.load(parsed(text.format(onnx.TensorProto.BFLOAT16), 22, **narrow), trainable=True)
    assert [each.dtype for each in model.variables.values()] == [tf.bfloat16] * 3
    y, feeds, rounding = model.outputs["y"], {model.inputs["x"]: x}, 2**-6
    with tf.Session(evaluator="reference") as session:
        session.run(tf.global_variables_initializer())
        [before] = in_onnxruntime(parsed(text.format(onnx.TensorProto.FLOAT), 22, **weights), {"x": x})
        np.testing.assert_allclose(session.run(y, feeds), before, atol=rounding)
        session.run(tf.train.GradientDescentOptimizer(0.5).minimize(-tf.log(y[0, 0])), feeds)
        ts_onnx.export(session, model.inputs, model.outputs, path := tmp_path / "tuned.onnx")
        onnx.checker.check_model(path, full_check=True)
        [after] = in_onnxruntime(path, {"x": x})
        np.testing.assert_allclose(session.run(y, feeds), after, atol=rounding)
    assert after[0, 0] > before[0, 0] + 0.1


def test_fine_tuning_and_exporting_again(reference, tmp_path):
    images, labels = normal(6, 4, 8, 8), np.arange(6) % 3
    model = ts_onnx.load(network(), trainable=lambda name: name != "stem")
    assert set(model.variables) == {"scale", "offset", "depthwise", "grouped", "slopes", "head"}
    assert tf.trainable_variables() == list(model.variables.values())
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=model.outputs["y"]))
    step, feeds = tf.train.AdamOptimizer(0.03).minimize(loss), {model.inputs["x"]: images}
    with tf.Session(evaluator="reference") as session:
        session.run(tf.global_variables_initializer())
        assert_all_close([session.run(model.outputs["y"], feeds)], in_onnxruntime(network(), {"x": images}))
        losses = [session.run([loss, step], feeds)[0] for _ in range(25)]
        assert losses[-1] < losses[0] / 4
        ts_onnx.export(session, model.inputs, model.outputs, path := tmp_path / "tuned.onnx")
        onnx.checker.check_model(path, full_check=True)
        others = normal(1, 4, 11, 9)
        assert_all_close(in_onnxruntime(path, {"x": others}), [session.run("y:0", {"x:0": others})])


def test_gradients_pass_through_the_shape_ops_and_a_recurrent_layer():
    model = parsed(
        """g (double[t, 1, 2] x) => (double[] y)
           <int64[3] shape = {1, 2, 1}, int64[2] flat = {0, -1}, int64[2] axes = {0, 1}> {
            wide = Expand (x, shape)
            steps = GRU <hidden_size = 2, direction = "reverse"> (wide, w, r)
            rows = Reshape (steps, flat)
            y = Unsqueeze (rows, axes)
        }""",
        w=normal(1, 6, 2, dtype="float64"),
        r=normal(1, 6, 2, dtype="float64", seed=1),
    )
    tf.testing.check_gradients(
        lambda x: ts_onnx.load(model, {"x": x}).outputs["y"], normal(3, 1, 2, dtype="float64"), order=1
    )


def test_a_model_is_part_of_a_larger_graph_and_gives_its_inner_values(reference):
    model = parsed("g (float[n] x) => (float[n] y) { inner = Relu (x) y = Neg (inner) }")
    first = ts_onnx.load(model, {"x": reference.feed([-1, 2], "float32") * 2})
    with tf.name_scope("second"):
        second = ts_onnx.load(model, {"x": -first.outputs["y"] + 1})
    assert (first.outputs["y"].name, second.outputs["y"].name) == ("y:0", "second/y:0")
    assert_close(reference.run(second["inner"]), np.float32([1, 5]))
    with pytest.raises(KeyError, match="no value named 'outer'"):
        first["outer"]
    with pytest.raises(KeyError, match=r"no input 'z'; its inputs are \['x'\]"):
        ts_onnx.load(model, {"z": [1.0]})
    with pytest.raises(TypeError, match="the input 'x' of the model is float32"):
        ts_onnx.load(model, {"x": tf.constant([1])})


def test_the_backend_interface():
    model = parsed('g (float[n] a, float[n] b) => (float[n] "sum:0") { "sum:0" = Add (a, b) }')
    assert backend.prepare(model).run({"b": [1], "a": [2]})["sum:0"].tolist() == [3]
    assert backend.run_node(onnx.helper.make_node("Neg", ["x"], ["y"]), [np.int32([4])]).y.tolist() == [-4]
    assert backend.is_compatible(model)
    assert [backend.supports_device(name) for name in ("CPU", "TPU", "CUDA:99")] == [True, False, False]
    with pytest.raises(ValueError, match="there is no device 'TPU'"):
        backend.prepare(model, "TPU")
    for inputs in ([[1.0]], {"a": [1.0], "c": [1.0]}):
        with pytest.raises(ValueError, match=r"takes the inputs \['a', 'b'\]"):
            backend.run_model(model, inputs)


def test_random_ops_have_their_distributions_and_draw_anew():
    model = parsed(
        """g (float[n] x) => (float[n] normal, float[n] coin, float[n] dropped) <float rate = {0.25}, bool on = {1}> {
            normal = RandomNormalLike <mean = 3.0, scale = 2.0, seed = 1.0> (x)
            coin = Bernoulli <seed = 2.0> (x)
            dropped = Dropout <seed = 3> (x, rate, on)
        }"""
    )
    prepared, x = backend.prepare(model), np.full(20_000, 0.3, np.float32)
    drawn = prepared.run(x)
    found = (
        drawn.normal.mean(),
        drawn.normal.std(),
        drawn.coin.mean(),
        drawn.dropped.mean(),
        np.mean(drawn.dropped == 0),
    )
    np.testing.assert_allclose(found, [3, 2, 0.3, 0.3, 0.25], rtol=0.04)
    assert not np.array_equal(prepared.run(x).normal, drawn.normal)
