"""Times the steps of two samples under the default Session, beside each evaluator. All take turns in one process."""

import statistics
import sys
from functools import partial
from pathlib import Path

import numpy as np

import tensor_stream as tf
from harness import median_seconds, timer_of

sys.path.append(str(Path(__file__).parent.parent / "samples"))
from mnist_cnn import BATCH, Network

TURNS = 25


def linear_regression():
    length, width = tf.placeholder(tf.float32), tf.placeholder(tf.float32)
    slope, intercept = tf.Variable(tf.random_normal([])), tf.Variable(0.0)
    loss = tf.reduce_mean(tf.square(slope * length + intercept - width))
    return tf.train.GradientDescentOptimizer(0.001).minimize(loss), {length: 1.4, width: 0.2}


def mnist_cnn():
    network, random = Network(), np.random.default_rng(0)
    images, labels = random.random((BATCH, 28, 28, 1), np.float32), np.eye(10)[random.integers(10, size=BATCH)]
    feeds = {network.images: images, network.labels: labels, network.keep_probability: 0.75, network.step: 0}
    return [network.loss, network.train], feeds


print(f"{'µs a step':18} {'default':>10} {'reference':>10} {'opencl':>10}  default over the faster")
for sample in (linear_regression, mnist_cnn):
    tf.reset_default_graph()
    step, sessions = sample(), [tf.Session(evaluator=name) for name in (None, "reference", "opencl")]
    for session in sessions:
        session.run(tf.global_variables_initializer())
    rounds = [[median_seconds(timer_of(partial(session.run, *step))) for session in sessions] for _ in range(TURNS)]
    steps = " ".join(f"{statistics.median(column) * 1e6:10,.0f}" for column in zip(*rounds))
    print(f"{sample.__name__:18} {steps}  {statistics.median(ours / min(others) for ours, *others in rounds):.2f}x")
