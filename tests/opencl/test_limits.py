"""What goes into programs, and what happens when a device cannot take them."""

import re

import numpy as np
import pytest

import tensor_stream as tf
from opencl_support import first_target
from support import assert_close, normal
from tensor_stream.testing.conformance.cases import by_family
from ts_opencl.codegen.cpu.schedule import CpuSchedule
from ts_opencl.codegen.gpu.schedule import GpuSchedule
from ts_opencl.codegen.schedule import Limits

LEAST = Limits(cores=4, vector_bytes=64, local_bytes=16 * 1024, argument_bytes=1024)


def test_2000_inputs(opencl, compiled):
    parts = [opencl.feed(part) for part in normal(2000, 3, 2)]
    total, joined = opencl.run([tf.add_n(parts), tf.concat(parts, 0)])
    assert_close(total, normal(2000, 3, 2).sum(0))
    assert_close(joined, normal(2000, 3, 2).reshape(-1, 2))
    most = max(len(launch.arguments) for launch in compiled[0].launches)
    assert 8 * most <= first_target().driver.device.max_parameter_size


@pytest.mark.parametrize("schedule", [CpuSchedule, GpuSchedule])
def test_float32_programs_fit_a_small_device_without_float64(compiled, follow, schedule):
    follow(schedule(LEAST))
    for cases in by_family().values():
        with tf.Session(graph=tf.Graph(), evaluator="opencl") as session:
            fetches, feeds = [], {}
            for case in cases:
                dtypes = {x.dtype.name for x in (*case.inputs, *case.expected)} if case.dtype is tf.float32 else {}
                if dtypes and "float64" not in dtypes:
                    fed = {tf.placeholder(x.dtype, [None] * x.ndim if case.large else x.shape): x for x in case.inputs}
                    fetches.append(case.build(*fed))
                    feeds |= fed
            session.explain(fetches, feeds)
    source = "\n".join(each.source for each in compiled)
    assert source.count("\nkernel ") > 30
    assert not re.findall(r"double|\bM_[A-Z0-9_]+\b(?<!_F)|\dU?LL\b", source)
    assert not re.findall(
        r"(?<![\w.])(?:\d+\.\d*|\.\d+|\d+(?=e))(?:e[-+]?\d+)?(?![\w.])", source
    )  # a float lacks its f
    assert 8 * max(len(launch.arguments) for each in compiled for launch in each.launches) <= LEAST.argument_bytes
    assert 64 * max(map(int, re.findall(r"scratch\[(\d+)\]", source))) <= LEAST.local_bytes


@pytest.mark.parametrize("schedule", [CpuSchedule, GpuSchedule])
def test_tasks_with_many_open_sizes_keep_within_the_arguments(opencl, compiled, follow, schedule):
    follow(schedule(LEAST))
    shape, random = (3, 5, 7, 9, 11), np.random.default_rng(0)
    x = tf.placeholder(tf.float32, [None] * 5)
    turned = [tf.reshape(tf.transpose(x, random.permutation(5)), [-1]) for _ in range(60)]
    padded = [tf.pad(x[n:, :, n % 2 :], [[n, 0], [0, 0], [n % 2, 0], [0, 0], [0, 0]]) * n for n in range(3)] * 20
    pieces = [tf.concat([x[..., :n], x[..., n:] + n], -1) for n in range(1, 11)] * 5
    opencl.explain([tf.add_n(each) for each in (turned, padded, pieces)], {x: np.ones(shape)})
    assert 8 * max(len(launch.arguments) for launch in compiled[0].launches) <= LEAST.argument_bytes


def test_names_never_reach_a_program(opencl, compiled):
    for name in ("plain", "kernel/void.float4-x", "global/if"):
        with tf.name_scope(name):
            x, v = tf.placeholder(tf.float32, [None, 3], name), tf.Variable(normal(3, 2), name=name)
            loss = tf.reduce_sum(tf.check_numerics(tf.matmul(x, v, name=name), f'*/ "{name}\n#error'), name=name)
            opencl.explain(tf.train.AdamOptimizer(name=name).minimize(loss), {x: normal(4, 3)})
    assert len(compiled) >= 3
    assert [each.source for each in compiled] == [each.source for each in compiled[: len(compiled) // 3]] * 3
