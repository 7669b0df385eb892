import numpy as np
import pytest

import tensor_stream as tf


@pytest.mark.parametrize(
    "formula",
    [
        "a + b * c",
        "(a + b) * c",
        "a - b - c",
        "a - (b - c)",
        "a / (b * c)",
        "a ** b ** c",
        "(a ** b) ** c",
        "-a ** -b",
        "(-a) ** 2.0",
        "(-2.0) ** a",
        "-(a + 0.1)",
        "(a < b) & ~(b >= c)",
        "sin(a) * [[1.0, 2.5]]",
        "matmul(a, b + c, transpose_b=True)",
    ],
)
def test_a_formula_reads_as_it_was_written(formula):
    names = {name: tf.placeholder(tf.float32, [2, 2], name) for name in "abc"}
    assert eval(formula, vars(tf) | names).to_math() == formula


def test_variables_and_large_constants_go_by_name():
    w = tf.Variable(1.0, name="w")
    assert w.to_math() == "w"
    assert (w * tf.constant(np.ones(100, np.float32), name="data")).to_math() == "w * data"


def test_one_of_several_outputs_is_indexed():
    _, second = tf.unstack(tf.placeholder(tf.float32, [2], "x"))
    assert second.to_math().startswith("unstack(x")
    assert second.to_math().endswith(")[1]")


def test_a_long_shared_part_is_written_once():
    x = tf.placeholder(tf.float32, [], "temperature")
    part = tf.add(tf.sin(x) * tf.cos(x), tf.exp(x), name="part")
    assert (part * part).to_math() == "part = sin(temperature) * cos(temperature) + exp(temperature)\npart * part"


@pytest.mark.parametrize("grow", [lambda x: x * x, tf.sin])
def test_deep_graphs_give_text_in_proportion(grow):
    x = tf.placeholder(tf.float32, [], "x")
    for _ in range(2000):
        x = grow(x)
    text = x.to_math()
    assert len(text) < 50 * 2000
    assert max(map(len, text.splitlines())) < 500
