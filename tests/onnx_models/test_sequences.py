"""Sequences whose lengths and positions only a run can tell, as TorchScript's lists and `repeat_interleave` have."""

import numpy as np
import onnx
import pytest

import tensor_stream as tf
import ts_onnx
from onnx_support import agree, in_onnxruntime, parsed
from support import assert_all_close, normal
from ts_onnx import backend


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_pieces_of_any_sizes_are_mapped_and_joined(axis):
    model = parsed(
        f"""g (float[a, b, c] x, int64[n] lengths, int64 at) => (float[] y, float[] one, int64 count) {{
            pieces = SplitToSequence <axis = {axis}> (x, lengths)
            doubled = SequenceMap (pieces) <body = b (float[] piece) => (float[] twice) {{
                twice = Concat <axis = {axis}> (piece, piece)
            }}>
            y = ConcatFromSequence <axis = {axis}> (doubled)
            one = SequenceAt (doubled, at)
            count = SequenceLength (doubled)
        }}"""
    )
    shape = np.roll([6, 2, 3], axis)
    runs = [([1, 3, 2], 1), ([4, 2], -1), ([6], 0)]
    agree(model, *({"x": normal(*shape), "lengths": np.int64(n), "at": np.array(at)} for n, at in runs))


@pytest.mark.parametrize(
    "split",
    [
        "<axis = 1, keepdims = 0> (x)",
        "<axis = 1, keepdims = 0> (x, one)",
        "<axis = 2> (x)",
        "<axis = 1> (x, two)",
    ],
)
@pytest.mark.parametrize("sizes", ["2, 4, 3", "a, b, c"])
def test_items_are_inserted_erased_and_stacked(split, sizes):
    model = parsed(
        f"""g (float[{sizes}] x, int64 at) => (float[] y) <int64 one = {{1}}, int64 two = {{2}}> {{
            items = SplitToSequence {split}
            last = SequenceAt (items, one)
            new = Neg (last)
            more = SequenceInsert (items, new, at)
            rest = SequenceErase (more, one)
            y = ConcatFromSequence <axis = -2, new_axis = 1> (rest)
        }}"""
    )
    agree(model, *({"x": normal(2, 4, 3), "at": np.array(at)} for at in (0, -1, 2)))


def collecting():
    """A recurrent loop that keeps the state of every other step."""
    return parsed(
        """g (float[t, n, 3] x, int64 steps) => (float[?, n, 3] y) <int64 zero = {0}, int64 two = {2}, bool yes = {1}> {
            none = SequenceEmpty ()
            first = ReduceMean <keepdims = 0> (x, time)
            last, states = Loop (steps, yes, first, none) <body = b
                    (int64 i, bool c, float[?, 3] old, seq(float[?, 3]) kept) =>
                    (bool c, float[?, 3] new, seq(float[?, 3]) more) {
                row = Gather (x, i)
                product = MatMul (old, w)
                new = Add (row, product)
                rest = Mod (i, two)
                counts = Equal (rest, zero)
                more = If (counts) <
                    then_branch = t () => (seq(float[?, 3]) longer) { longer = SequenceInsert (kept, new) },
                    else_branch = e () => (seq(float[?, 3]) same) { same = Identity (kept) }>
            }>
            all = SequenceInsert (states, first)
            y = ConcatFromSequence <axis = 0, new_axis = 1> (all)
        }""",
        w=normal(3, 3) / 4,
        time=np.int64([0]),
    )


def test_a_loop_and_a_branch_carry_a_sequence():
    feeds = [{"x": normal(6, n, 3), "steps": np.array(t)} for n, t in [(2, 6), (1, 3), (2, 0)]]
    prepared = agree(collecting(), *feeds)
    assert len(prepared.run(feeds[0]).y) == 4
    assert prepared.outputs["y"].shape.as_list() == [None, None, 3]


def test_such_a_model_is_trained_and_exported(tmp_path):
    model, inputs = ts_onnx.load(collecting(), trainable=True), {"x": normal(6, 2, 3), "steps": np.array(6)}
    y, feeds = model.outputs["y"], {model.inputs[name]: x for name, x in inputs.items()}
    loss = tf.reduce_sum(y**2)
    step = tf.train.GradientDescentOptimizer(0.001).minimize(loss)
    with tf.Session(evaluator="reference") as session:
        session.run(tf.global_variables_initializer())
        before, _ = session.run([loss, step], feeds)
        assert session.run(loss, feeds) < before
        ts_onnx.export(session, model.inputs, model.outputs, path := tmp_path / "model.onnx")
        onnx.checker.check_model(path, full_check=True)
        assert_all_close(in_onnxruntime(path, inputs), [session.run(y, feeds)])


def test_a_position_past_the_end_is_an_error():
    model = parsed("g (float[n, 2] x, int64 at) => (float[] y) { s = SplitToSequence (x) y = SequenceAt (s, at) }")
    prepared = backend.prepare(model, evaluator="reference")
    for at in 3, -4, -5:
        with pytest.raises(tf.errors.InvalidArgumentError, match="SequenceAt"):
            prepared.run([normal(3, 2), at])
