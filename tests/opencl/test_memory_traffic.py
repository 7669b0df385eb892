"""What the compiler stores, and what it saves itself from storing or copying."""

import re
import sys
from dataclasses import replace

import numpy as np
import pytest

import tensor_stream as tf
from opencl_support import first_target
from support import assert_all_close, normal
from ts_opencl.codegen.cpu.schedule import CpuSchedule
from ts_opencl.codegen.gpu.schedule import GpuSchedule
from ts_opencl.codegen.schedule import ANY_PRODUCT


def stored_sizes(compiled):
    return [int(term.size) for launch in compiled[-1].launches for task in launch.tasks for term in task.stores]


def spelt_gelu(y):
    return 0.5 * y * (1 + tf.tanh(0.8 * (y + 0.044715 * y**3)))


def spelt_layer_norm(y):
    centred = y - tf.reduce_mean(y, -1, keepdims=True)
    return centred * tf.rsqrt(tf.reduce_mean(tf.square(centred), -1, keepdims=True) + 1e-5) * tf.Variable(normal(13))


@pytest.mark.parametrize("function", [spelt_gelu, tf.nn.gelu, tf.nn.swish, spelt_layer_norm])
def test_the_forward_pass_keeps_only_a_functions_input_and_output(opencl, reference, compiled, function):
    logits = function(opencl.feed(normal(7, 5)) @ tf.Variable(normal(5, 13))) @ tf.Variable(normal(13, 3))
    gradients = tf.gradients(tf.sin(logits), tf.trainable_variables())
    opencl.initialize()
    reference.initialize()
    assert_all_close(opencl.run(gradients), reference.run(gradients, opencl.feeds))
    sizes = stored_sizes(compiled)
    assert sizes[: sizes.index(7 * 3)].count(7 * 13) == 2


def test_what_a_task_reads_across_is_not_computed_along(opencl, reference):
    x = opencl.feed(normal(8, 8))
    half = (sums := tf.reduce_sum(x, 1)) * 0.5
    y = tf.reduce_sum(x - half[:, None], 0) + half + sums
    assert_all_close([opencl.run(y)], [reference.run(y, opencl.feeds)])


JOINING_STEPS = {
    "delay line": lambda state, h: tf.concat([h, state[:, :4]], 1),
    "tiled": lambda state, h: state / 2 + tf.concat([h, state[:, :4]], 1) * tf.tile(h, [1, 2]),
    "padded": lambda state, h: state / 2 + tf.concat([h, h], 1) + tf.pad(h, [[0, 0], [2, 2]]),
    "gathered": lambda state, h: state / 2 + tf.concat([h, h], 1) + tf.gather(h, [0, 1, 2, 3, 3, 2, 0, 1], axis=1),
    "broadcast": lambda state, h: tf.concat([gate := tf.tanh(state[:, :1] + h[:, :1]), state[:, 1:] / 2], 1) * gate,
}


@pytest.mark.parametrize("step", JOINING_STEPS.values(), ids=JOINING_STEPS)
def test_a_scans_concatenation_whose_parts_have_other_uses(opencl, reference, step):
    states = tf.scan(lambda state, x: step(state, tf.tanh(x)), opencl.feed(normal(6, 3, 4)), opencl.feed(normal(3, 8)))
    assert_all_close([opencl.run(states)], [reference.run(states, opencl.feeds)])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_narrow_product_keeps_to_a_small_local_memory(opencl, reference, compiled, follow, dtype):
    follow(GpuSchedule(replace(first_target().limits, local_bytes=2**14, group_size=256, instructions=())))
    y = opencl.feed(normal(100, 64).astype(dtype)) @ opencl.feed(normal(64, 1).astype(dtype))
    assert_all_close([opencl.run(y)], [reference.run(y, opencl.feeds)])
    assert 64 * max(map(int, re.findall(r"scratch\[(\d+)\];", compiled[-1].source))) <= 2**14


def test_tiles_that_were_tuned_for_refused_instructions_are_ignored(opencl, reference, follow):
    follow(GpuSchedule(replace(first_target().limits, instructions=()), {ANY_PRODUCT: {"height": 64, "width": 192}}))
    y = opencl.feed(normal(128, 16)) @ opencl.feed(normal(16, 192))
    assert_all_close([opencl.run(y)], [reference.run(y, opencl.feeds)])


def test_heads_need_no_copies(opencl, reference, compiled):
    x = opencl.feed(normal(2, 5, 12))
    heads = tf.transpose(tf.reshape(x, [-1, 5, 3, 4]), [0, 2, 1, 3])
    joined = tf.reshape(tf.transpose(tf.matmul(heads, heads, transpose_b=True) @ heads, [0, 2, 1, 3]), [-1, 12])
    y = joined @ normal(12, 2)
    assert_all_close([opencl.run(y)], [reference.run(y, opencl.feeds)])
    assert len(stored_sizes(compiled)) == 3


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_half_precision_nearly_halves_the_activations(opencl, precision):
    x = images = tf.placeholder(tf.float32, [64, 32, 32, 3])
    for _ in range(8):
        x = tf.nn.relu(tf.layers.batch_normalization(tf.layers.conv2d(x, 16, 3, padding="same"), training=True))
    train, feeds = tf.train.AdamOptimizer().minimize(tf.reduce_mean(x)), {images: np.zeros(images.shape)}
    sessions = (tf.Session(evaluator="opencl", precision=each) for each in (precision, "float32"))
    half, single = (session.explain(train, feeds).scratch_bytes for session in sessions)
    assert half <= 0.6 * single


@pytest.mark.parametrize("schedule", [GpuSchedule, CpuSchedule])
def test_batch_norm_is_part_of_the_neighbouring_convolutions(
    opencl, reference, compiled, follow, schedule, monkeypatch
):
    monkeypatch.setattr(sys.modules[schedule.__module__], "_WORTH_SAVING_A_PASS", 0)
    follow(schedule(replace(first_target().limits, cores=1, instructions=())))
    x, scale = opencl.feed(normal(3, 14, 13, 2) + 50), tf.constant(normal(12))
    normalised, *moments = tf.nn.fused_batch_norm(tf.nn.conv2d(x, normal(1, 1, 2, 12), 1, "SAME"), scale, scale)
    y = tf.nn.conv2d(tf.tanh(normalised), normal(1, 1, 12, 2), 1, "SAME")
    fetches = [*moments, *tf.gradients(y * y, scale)]
    assert_all_close(opencl.run(fetches), reference.run(fetches, opencl.feeds))
    tasks = [task for launch in compiled[-1].launches for task in launch.tasks if task.extent]
    assert [bool(task.gemm) for task in tasks if task.extent.full_size == 3 * 14 * 13 * 12] == [True] * 2
