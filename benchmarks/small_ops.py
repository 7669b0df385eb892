"""The Ruby gem's benchmark, and the step of the RNN sample, in a default Session beside TensorFlow's."""

import argparse
import sys

import numpy as np

from harness import called_apart, median_seconds

SMALL, LARGE, IMAGES, FILTER = (32, 32), (256, 256), (10, 8, 8, 3), (2, 2, 3, 3)


def rows(tf, new):
    """`new(shape)` is a variable, so that nothing folds away."""
    a, b, c, d, p, q = (new(LARGE) for _ in range(6))
    x, y, z, bias, images, weights = new(SMALL), new(SMALL), new(SMALL), new(LARGE[1:]), new(IMAGES), new(FILTER)
    convolved, whole = tf.nn.conv2d(images, weights, [1, 1, 1, 1], "SAME"), tf.cast(x * 9, tf.int32)
    return {
        "argmin": tf.argmin(x),
        "bias_add": tf.nn.bias_add(a, bias),
        "its gradient": tf.gradients(tf.nn.bias_add(a, bias), bias, b),
        "conv2d": convolved,
        "its gradients": tf.gradients(convolved, [images, weights]),
        "index": a[0],
        "min": tf.minimum(a, b),
        "sum": tf.reduce_sum(a),
        "sum, axis 1": tf.reduce_sum(a, 1),
        "split": tf.split(x, 4),
        "add_n": tf.add_n([x, y, z]),
        "two matmuls": tf.matmul(x, y) + tf.matmul(y, z),
        "softmax": tf.nn.softmax(x),
        "matmul": tf.matmul(x, y),
        "-sin(a@(b+p)+c)@a + cos(a@(d+q))": -tf.sin(a @ (b + p) + c) @ a + tf.cos(a @ (d + q)),
        "sigmoid(a*p)*sigmoid(b*q)+c": tf.sigmoid(a * p) * tf.sigmoid(b * q) + c,
        "pow": tf.pow(x, y),
        "integer pow": tf.pow(whole, whole),
        "the RNN's step": rnn_step(tf, new),
    }


def rnn_step(tf, new):
    bits, late_bits, state = new((5, 15)), tf.cast(new((5, 15)) * 2, tf.int32), new((5, 4))
    weights, losses, guesses = [new(shape) for shape in ((5, 4), (4,), (4, 2), (2,))], [], []
    for bit, late_bit in zip(tf.split(bits, 15, axis=1), tf.unstack(late_bits, axis=1)):
        state = tf.tanh(tf.matmul(tf.concat([bit, state], 1), weights[0]) + weights[1])
        logits = tf.matmul(state, weights[2]) + weights[3]
        losses.append(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=late_bit, logits=logits))
        guesses.append(tf.argmax(logits, 1))
    loss = tf.reduce_mean(tf.stack(losses))
    return [loss, state, guesses, tf.train.AdagradOptimizer(0.3).minimize(loss, var_list=weights)]


def measure(library):
    if library == "tensorflow":
        import tensorflow.compat.v1 as tf
    else:
        import tensor_stream as tf
    tf.disable_v2_behavior()
    random = np.random.default_rng(0)
    fetches, session = rows(tf, lambda shape: tf.Variable(random.random(shape, np.float32))), tf.Session()
    session.run(tf.global_variables_initializer())
    return {name: median_seconds(lambda each=each: session.run(each), 0.4, 20) for name, each in fetches.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON", help="an interpreter with TensorFlow")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    sides = (sys.executable, "tensor_stream"), (options.peers, "tensorflow")
    runs = [
        [called_apart(python, "small_ops", "measure", name) for python, name in sides] for _ in range(options.rounds)
    ]
    print(f"{'µs a run':34} {'ours':>8} TensorFlow")
    for name in runs[0][0]:
        ours, peer = np.median([[side[name] for side in run] for run in runs], 0)
        print(f"{name:34} {ours * 1e6:8,.0f} {peer * 1e6:10,.0f} {ours / peer:6.2f}x")


if __name__ == "__main__":
    main()
