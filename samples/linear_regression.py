"""Fits a line to the width and length of iris petals, one flower at a time."""

import argparse

import numpy as np
from sample_data import read_iris

import tensor_stream as tf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=100, help="passes over the flowers (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tf.set_random_seed(options.seed)
    random = np.random.default_rng(options.seed)

    measurements, _ = read_iris()
    lengths, widths = measurements[:, 2], measurements[:, 3]

    # With no shape given, a placeholder takes one flower or all of them.
    length, width = tf.placeholder(tf.float32), tf.placeholder(tf.float32)
    slope, intercept = tf.Variable(tf.random_normal([])), tf.Variable(0.0)
    loss = tf.reduce_mean(tf.square(slope * length + intercept - width))
    train = tf.train.GradientDescentOptimizer(0.001).minimize(loss)

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for epoch in range(options.epochs):
            if epoch % 20 == 0:
                print(f"Epoch {epoch:3}: mean squared error {session.run(loss, {length: lengths, width: widths}):.4f}")
            for flower in random.permutation(len(lengths)):
                session.run(train, {length: lengths[flower], width: widths[flower]})
        print("Learned:       width = {:.3f} * length {:+.3f}".format(*session.run([slope, intercept])))
    print("Least squares: width = {:.3f} * length {:+.3f}".format(*np.polyfit(lengths, widths, 1)))


if __name__ == "__main__":
    main()
