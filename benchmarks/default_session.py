"""Times the steps of two samples under the default Session, beside each evaluator."""

import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

import tensor_stream as tf
from harness import Interpreter, in_turns, ratio, timer_of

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


SAMPLES = {"linear_regression": linear_regression, "mnist_cnn": mnist_cnn}
EVALUATORS = {"default": None, "reference": "reference", "opencl": "opencl"}


def prepare(sample, evaluator):
    tf.reset_default_graph()
    step, session = SAMPLES[sample](), tf.Session(evaluator=evaluator)
    session.run(tf.global_variables_initializer())
    session.run(*step)
    return timer_of(partial(session.run, *step)), None


def main():
    print(f"{'µs a step':18}", *(f"{name:>10}" for name in EVALUATORS), " default over the faster")
    with ExitStack() as stack:
        rivals = {name: stack.enter_context(Interpreter()) for name in EVALUATORS}
        for sample in SAMPLES:
            for name, evaluator in EVALUATORS.items():
                rivals[name].prepare("default_session:prepare", sample, evaluator)
            times = in_turns(rivals, TURNS).values()
            print(f"{sample:18}", *(f"{np.median(each) * 1e6:10,.0f}" for each in times), f" {ratio(*times):.2f}x")


if __name__ == "__main__":
    main()
