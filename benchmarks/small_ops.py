"""The Ruby gem's benchmark, and the step of the RNN sample, in a default Session beside TensorFlow's."""

import argparse
import functools
import sys

import numpy as np

from harness import Interpreter, in_turns, ratio, timer_of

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


@functools.cache
def session_and_rows(library):
    if library == "tensorflow":
        import tensorflow.compat.v1 as tf
    else:
        import tensor_stream as tf
    tf.disable_v2_behavior()
    random = np.random.default_rng(0)
    fetches, session = rows(tf, lambda shape: tf.Variable(random.random(shape, np.float32))), tf.Session()
    session.run(tf.global_variables_initializer())
    return session, fetches


def names():
    return list(session_and_rows("tensor_stream")[1])


def prepare(library, name):
    session, fetches = session_and_rows(library)
    session.run(fetches[name])
    return timer_of(lambda: session.run(fetches[name])), None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON", help="an interpreter with TensorFlow")
    parser.add_argument("--turns", type=int, default=9)
    options = parser.parse_args()
    print(f"{'µs a run':34} {'ours':>8} TensorFlow")
    with Interpreter() as ours, Interpreter(options.peers) as peer:
        rivals = {"tensor_stream": ours, "tensorflow": peer}
        for name in ours.call("small_ops:names"):
            for library, rival in rivals.items():
                rival.prepare("small_ops:prepare", library, name)
            times = list(in_turns(rivals, options.turns).values())
            print("{:34} {:8,.0f} {:10,.0f} {:6.2f}x".format(name, *np.median(times, 1) * 1e6, ratio(*times)))


if __name__ == "__main__":
    main()
