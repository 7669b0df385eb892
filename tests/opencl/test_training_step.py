"""The benchmark's models: right answers, and the counts that their speed depends on."""

import numpy as np
import pytest

import tensor_stream as tf
from support import ROOT, CheckedSession, assert_close, normal
from ts_opencl.runtime.arrays import Heap
from ts_opencl.runtime.driver import Driver
from ts_opencl.runtime.programs import Programs
from with_graphs import build
from workloads import WORKLOADS


@pytest.fixture
def calls(monkeypatch):
    """The arguments of each call that asks the driver for a program, memory or a run."""
    calls = {"kernels": [], "allocate": [], "run": []}

    def recorded(name, method):
        return lambda self, *arguments: calls[name].append(arguments) or method(self, *arguments)

    for owner, name in zip((Programs, Heap, Driver), calls):
        monkeypatch.setattr(owner, name, recorded(name, getattr(owner, name)))
    return calls


@pytest.mark.parametrize(("workload", "launches"), [("mlp", 11), ("cnn", 17)])
def test_a_step_is_a_few_launches_and_allocates_nothing(opencl, calls, workload, launches):
    images, labels, fetches = build(tf, WORKLOADS[workload])
    feeds = dict(zip((images, labels), WORKLOADS[workload].batches(1)[0]))
    opencl.initialize()
    first, _ = opencl.run(fetches, feeds)
    for each in calls.values():
        each.clear()
    second, _ = opencl.run(fetches, feeds)
    explanation, ((writes, kernels, reads, *_),) = opencl.explain(fetches, feeds), calls["run"]
    assert second < first
    assert explanation.launches == len(kernels) <= launches
    assert explanation.transfers == len(writes) + len(reads) == 3
    assert calls["allocate"] == calls["kernels"] == []


def test_batch_sizes_share_a_program(opencl, reference, calls):
    images, labels, fetches = build(tf, WORKLOADS["mlp"])
    x, y = (np.tile(part, (2, 1)) for part in WORKLOADS["mlp"].batches(1)[0])
    opencl.initialize()
    reference.initialize()
    calls["kernels"].clear()
    for size in (100, 65, 128, 97, 100):
        feeds = {images: x[:size], labels: y[:size]}
        assert_close(opencl.run(fetches, feeds)[0], reference.run(fetches, feeds)[0])
    assert len(calls["kernels"]) <= 2  # the first batch is by chance as large as a layer


def test_a_layer_and_a_softmax_are_one_launch_each(opencl):
    x = opencl.feed(normal(5, 6, 6, 2))
    layer = tf.nn.relu(tf.nn.conv2d(x, normal(3, 3, 2, 4), 1, "VALID") + normal(4))
    chain = tf.sigmoid(x * 2) * tf.sigmoid(tf.transpose(x, [0, 2, 1, 3]) * 3) + 1
    assert [opencl.explain(y, opencl.feeds).launches for y in (layer, tf.nn.softmax(x), chain)] == [1, 1, 1]


def test_buffers_are_reused_along_a_chain(opencl, calls):
    x = opencl.feed(np.eye(97, dtype="float32"))
    for _ in range(12):
        x = x @ x
    assert_close(opencl.run(x), np.eye(97, dtype="float32"))
    assert len(calls["allocate"]) <= 2


def test_ten_steps_with_dropout_give_the_same_losses(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "samples")
    from mnist_cnn import Network

    tf.set_random_seed(3)
    network, losses = Network(), []
    data = tf.datasets.fashion_mnist.read_data_sets(one_hot=True, reshape=False)
    batches = [network.training_feeds(data.validation, step) for step in range(10)]
    for evaluator in ("opencl", "reference"):
        with CheckedSession(evaluator) as session:
            session.initialize()
            losses.append([session.run([network.loss, network.train], feeds)[0] for feeds in batches])
    np.testing.assert_allclose(*losses, rtol=1e-4)
    assert losses[0][-1] < np.log(10) < losses[0][0]  # from worse than guessing to better
