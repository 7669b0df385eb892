"""Classifies images with five dense layers. Compare sigmoid with ReLU, and see what dropout does to overfitting."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path

from sample_data import read_images

import tensor_stream as tf
from tensor_stream.datasets import DataSet

ACTIVATIONS = {"sigmoid": tf.sigmoid, "relu": tf.nn.relu}
HIDDEN_UNITS = [200, 100, 60, 30]
BATCH = 100


def dense(x: tf.Tensor, units: int) -> tf.Tensor:
    weights = tf.Variable(tf.truncated_normal([int(x.shape[-1]), units], stddev=0.1))
    bias = tf.Variable(tf.ones([units]) / 10)  # above zero, so that a ReLU starts out active
    return tf.matmul(x, weights) + bias


class Network:
    def __init__(self, activation: Callable[[tf.Tensor], tf.Tensor], dropout: bool) -> None:
        self.images = tf.placeholder(tf.float32, [None, 784])
        self.labels = tf.placeholder(tf.float32, [None, 10])
        self.keep_probability = tf.placeholder(tf.float32, [])
        self.step = tf.placeholder(tf.int32, [])

        x = self.images
        for units in HIDDEN_UNITS:
            x = activation(dense(x, units))
            if dropout:
                x = tf.nn.dropout(x, self.keep_probability)
        logits = dense(x, 10)

        self.right = tf.equal(tf.argmax(logits, 1), tf.argmax(self.labels, 1))
        self.loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels=self.labels, logits=logits))
        # Long strides at first, and short ones to settle.
        rate = 0.0001 + tf.train.exponential_decay(0.003, self.step, 2000, 1 / math.e)
        self.train = tf.train.AdamOptimizer(rate).minimize(self.loss)

    def learn(self, session: tf.Session, examples: DataSet, step: int) -> float:
        images, labels = examples.next_batch(BATCH)
        feeds = {self.images: images, self.labels: labels, self.keep_probability: 0.75, self.step: step}
        loss, _ = session.run([self.loss, self.train], feeds)
        return float(loss)

    def accuracy(self, session: tf.Session, examples: DataSet) -> float:
        feeds = {self.images: examples.images, self.labels: examples.labels, self.keep_probability: 1}
        return float(session.run(self.right, feeds).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--activation", choices=ACTIVATIONS, default="relu", help="default: %(default)s")
    parser.add_argument("--dropout", action="store_true", help="keep 75%% of the hidden units in each training step")
    parser.add_argument("--steps", type=int, default=10000, help="training steps of 100 images (default: %(default)s)")
    parser.add_argument("--data", metavar="FOLDER", help="a folder with MNIST's IDX files (default: Fashion-MNIST)")
    parser.add_argument(
        "--profile", metavar="FILE", type=Path, help="write the times of the last training step, as JSON"
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tf.set_random_seed(options.seed)

    data = read_images(options.data)
    network = Network(ACTIVATIONS[options.activation], options.dropout)
    with tf.Session(profile_enabled=bool(options.profile)) as session:
        session.run(tf.global_variables_initializer())
        for step in range(options.steps):
            loss = network.learn(session, data.train, step)
            if step % 1000 == 0:
                print(f"Step {step:5}: loss {loss:.4f}")
        if session.profile:
            print(session.profile)
            options.profile.write_text(session.profile.to_json(), encoding="utf-8")
        print(f"Training accuracy: {network.accuracy(session, data.train):.2%}")
        print(f"Test accuracy: {network.accuracy(session, data.test):.2%}")


if __name__ == "__main__":
    main()
