"""Nodes that are built as one give what they would apart, and those that only look alike are left apart."""

import numpy as np
import pytest

import tensor_stream as tf
import ts_onnx
from onnx_support import agree, in_onnxruntime, op_types, parsed
from support import assert_all_close, normal
from tensor_stream import extend


def types_in(prepared):
    return op_types(prepared.outputs.values())


@pytest.mark.parametrize(
    ("opset", "pad", "how", "is_folded"),
    [
        (18, "Pad (x, pixels)", "pads = [1, 0, 0, 2], strides = [2, 1]", True),
        (18, "Pad (x, pixels, zero)", 'auto_pad = "VALID"', True),
        (10, "Pad <pads = [0, 0, 1, 2, 0, 0, 3, 0]> (x)", "dilations = [2, 1]", True),
        (10, "Pad <pads = [0, 0, 1, 2, 0, 0, 3, 0], value = 1.0> (x)", "group = 1", False),
        (18, "Pad (x, pixels, one)", "group = 1", False),
        (18, "Pad (x, pixels)", 'auto_pad = "SAME_UPPER", strides = [2, 2]', False),
        (18, 'Pad <mode = "edge"> (x, pixels)', "group = 1", False),
        (18, "Pad (x, batch)", "group = 1", False),
        (18, "Pad (x, crop)", "pads = [1, 1, 1, 1]", False),
    ],
)
def test_padding_joins_a_convolutions_own(opset, pad, how, is_folded):
    model = parsed(
        f"""g (float[n, 2, h, w] x) => (float[] y) <float zero = {{0}}, float one = {{1}}> {{
            padded = {pad}
            y = Conv <{how}> (padded, filter)
        }}""",
        opset,
        filter=normal(3, 2, 3, 3),
        pixels=np.int64([0, 0, 1, 2, 0, 0, 3, 0]),
        batch=np.int64([1, 0, 1, 0, 0, 0, 0, 0]),
        crop=np.int64([0, 0, -1, 1, 0, 0, 0, 0]),
    )
    found = types_in(agree(model, {"x": normal(2, 2, 6, 5)}))
    assert {"Pad", "PadV2", "GatherV2"}.isdisjoint(found) == is_folded


@pytest.mark.parametrize(
    ("sizes", "groups", "back", "is_fused"),
    [
        ("n, 6, h, w", [0, 2, -1], "Shape (images)", True),
        ("2, 6, 4, 5", [2, 3, -1], "Constant <value = int64[4] {2, 6, 4, 5}> ()", True),
        ("2, 6, 4, 5", [0, 3, -1], "Constant <value = int64[4] {2, 6, 5, 4}> ()", False),
        ("n, 6, h, w", [1, 2, -1], "Shape (images)", False),
        ("n, 6, h, w", [0, 4, -1], "Shape (images)", False),
    ],
)
def test_group_normalisation_keeps_the_channels_last(sizes, groups, back, is_fused):
    model = parsed(
        f"""g (float[{sizes}] x) => (float[] y) {{
            images = Conv (x, filter)
            grouped = Reshape (images, groups)
            normalized = InstanceNormalization <epsilon = 0.1> (grouped, scale, offset)
            shape = {back}
            restored = Reshape (normalized, shape)
            y = Conv (restored, filter)
        }}""",
        filter=normal(6, 6, 1, 1),
        groups=np.int64(groups),
        scale=normal(groups[1]),
        offset=normal(groups[1], seed=1),
    )
    assert types_in(agree(model, {"x": normal(2, 6, 4, 5)})).count("Transpose") == (2 if is_fused else 4)


def transformer(keys, scores, weights="weights = Softmax (scores)"):
    """The three arguments are nodes: from `k` to `keys`, from those and `q` to `scores`, and then to `weights`."""
    return parsed(
        f"""g (float[n, t, 8] x, float[n, 1, t, t] mask) => (float[] y)
            <float zero = {{0}}, float c = {{0.7}}, int64[4] heads = {{0, 0, 2, 4}}, int64[1] rest = {{-1}}> {{
            q0 = MatMul (x, wq)  q1 = Add (bq, q0)  q2 = Reshape (q1, heads)  q = Transpose <perm = [0, 2, 1, 3]> (q2)
            k0 = MatMul (x, wk)                     k2 = Reshape (k0, heads)  k = Transpose <perm = [0, 2, 1, 3]> (k2)
            v0 = MatMul (x, wv)  v1 = Add (v0, bv)  v2 = Reshape (v1, heads)  v = Transpose <perm = [0, 2, 1, 3]> (v2)
            {keys} {scores} {weights}
            y = MatMul (weights, v)
        }}""",
        **{name: normal(8, 8, seed=seed) / 3 for seed, name in enumerate(["wq", "wk", "wv"])},
        bq=normal(8),
        bv=normal(8, seed=1),
    )


PLAIN_KEYS = "keys = Transpose <perm = [0, 1, 3, 2]> (k)"
RESHAPED_KEYS = """
    outer = Shape <end = 2> (k)  rows = Shape <start = 2, end = 3> (k)  columns = Shape <start = 3> (k)
    flat = Concat <axis = 0> (rest, {})  stack = Reshape (k, flat)  swapped = Transpose <perm = [0, 2, 1]> (stack)
    whole = Concat <axis = 0> (outer, columns, rows)  keys = Reshape (swapped, whole)"""
SCALED_AFTER = "p = MatMul (q, keys) s = Div (p, c) scores = Add (s, mask)"
SCALED_BEFORE = "a = Mul (q, c) b = Mul (c, keys) p = MatMul (a, b) scores = Add (mask, p)"
GUARDED = "soft = Softmax (scores) bad = IsNaN (soft) weights = Where (bad, zero, soft)"


def feeds(is_blind=False):
    mask = np.where(np.tri(5), normal(3, 1, 5, 5), -np.inf).astype(np.float32)
    mask[1, 0, 2] -= np.inf if is_blind else 0
    return {"x": normal(3, 5, 8), "mask": mask}


def has_own_attention(prepared):
    operations = extend.subgraph(prepared.outputs.values()).operations
    return any(op.type == "Softmax" and "/attention/" in op.name for op in operations)


@pytest.mark.parametrize(
    ("nodes", "is_fused"),
    [
        ((PLAIN_KEYS, SCALED_AFTER), True),
        ((PLAIN_KEYS, "scores = MatMul (q, keys)", GUARDED), True),
        ((RESHAPED_KEYS.format("rows, columns"), SCALED_BEFORE, GUARDED), True),
        ((RESHAPED_KEYS.format("columns, rows"), SCALED_BEFORE), True),
        ((PLAIN_KEYS, "p = MatMul (q, keys) e = Exp (p) scores = Div (c, e)"), False),
        ((PLAIN_KEYS, SCALED_AFTER, "weights = Softmax <axis = 2> (scores)"), False),
        ((PLAIN_KEYS, SCALED_AFTER, GUARDED.replace("IsNaN (soft)", "Less (soft, c)")), False),
        ((PLAIN_KEYS, SCALED_AFTER, GUARDED.replace("bad, zero", "bad, c")), False),
    ],
)
def test_attention_is_recognised_and_its_projections_are_one_product(nodes, is_fused):
    prepared = agree(transformer(*nodes), feeds(is_blind="bad" in nodes[-1]))
    assert has_own_attention(prepared) == is_fused
    assert types_in(prepared).count("BatchMatMulV2") == 3


def test_keys_are_not_reshaped_to_be_transposed():
    counts = [
        types_in(agree(transformer(keys, SCALED_AFTER), feeds())).count("OnnxReshape")
        for keys in (PLAIN_KEYS, RESHAPED_KEYS.format("rows, columns"), RESHAPED_KEYS.format("columns, rows"))
    ]
    assert counts == [3, 3, 5]


def test_the_values_within_a_fusion_can_still_be_read(reference):
    proto, names = transformer(PLAIN_KEYS, SCALED_AFTER), ["q0", "q1", "k0", "v0", "weights"]
    model = ts_onnx.load(proto)
    got = reference.run([model[name] for name in names], {model.inputs[name]: x for name, x in feeds().items()})
    for name in names:
        proto.graph.output.add(name=name)
    assert_all_close(got, in_onnxruntime(proto, feeds())[1:])


def test_a_query_that_sees_no_key_leaves_the_gradients_finite(reference):
    model = ts_onnx.load(transformer(PLAIN_KEYS, SCALED_BEFORE, GUARDED), trainable=lambda name: name != "wk")
    grads = tf.gradients(model.outputs["y"] ** 2, list(model.variables.values()))
    reference.initialize()
    found = reference.run(grads, {model.inputs[name]: x for name, x in feeds(is_blind=True).items()})
    assert len(found) == 4
    assert all(np.isfinite(each).all() and each.any() for each in found)


def test_float16_scores_do_not_overflow_before_they_are_scaled():
    model = parsed(
        "g (float16[1, 1, 3, 64] q, float16[1, 1, 3, 64] v) => (float16[] y) { y = Attention (q, q, v) }", 23
    )
    assert has_own_attention(
        agree(model, {"q": np.full((1, 1, 3, 64), 40, np.float16), "v": normal(1, 1, 3, 64, dtype="float16")})
    )
