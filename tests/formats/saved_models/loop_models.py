"""Models with loops, which build the same in TensorFlow and here. Each has "x", "result", "loss" and "train"."""

import numpy as np

X = np.random.default_rng(0).standard_normal((3, 5, 4)).astype("float32")


def _weights(tf, name, *shape):
    return tf.Variable(np.random.default_rng(len(name)).uniform(-0.5, 0.5, shape).astype("float32"), name=name)


def lstm(tf, x):
    def start(shape, dtype=None, partition_info=None):
        return tf.constant(np.random.default_rng(1).uniform(-0.5, 0.5, list(map(int, shape))), dtype)

    cell = tf.nn.rnn_cell.LSTMCell(6, initializer=start)
    lengths = tf.range(tf.shape(x)[0]) + 2
    outputs, state = tf.nn.dynamic_rnn(cell, x, sequence_length=lengths, dtype=tf.float32)
    return tf.reduce_sum(outputs, 1) + state.c


def scanned(tf, x):
    w = _weights(tf, "w", 4, 4)
    steps = tf.scan(lambda h, row: tf.tanh(tf.matmul(h, w) + row), tf.transpose(x, [1, 0, 2]))
    return tf.map_fn(lambda row: tf.reduce_sum(row * row, 1), steps)


def nested(tf, x):
    """A conditional in a loop in a loop, and an array that grows. Only `scale` is trained."""

    def outer(i, total, seen):
        def inner(j, y):
            return j + 1, tf.cond(tf.equal(j % 2, 0), lambda: y * 0.5, lambda: y + x[:, j])

        _, total = tf.while_loop(lambda j, _: j <= i, inner, [0, total])
        return i + 1, total, seen.write(i, total)

    seen = tf.TensorArray(tf.float32, 0, dynamic_size=True)
    _, _, seen = tf.while_loop(lambda i, *_: i < tf.shape(x)[1], outer, [0, x[:, 0], seen])
    return tf.stop_gradient(seen.concat() / tf.cast(seen.size(), tf.float32)) * _weights(tf, "scale", 4)


def partitioned(tf, x):
    start = tf.constant(X[0, :4])
    w = tf.convert_to_tensor(tf.get_variable("w", initializer=start, partitioner=tf.fixed_size_partitioner(2)))
    return tf.map_fn(lambda rows: tf.matmul(rows, w), x)


MODELS = {model.__name__: model for model in (lstm, scanned, nested, partitioned)}


def build(tf, name):
    x = tf.placeholder(tf.float32, [None, None, 4], name="x")
    result = tf.identity(MODELS[name](tf, x), name="result")
    loss = tf.reduce_mean(tf.square(result - 1), name="loss")
    tf.train.GradientDescentOptimizer(0.05).minimize(loss, name="train")
    return x, result


def observe(session):
    """The results for two shapes, and then the losses of three steps."""
    seen = [session.run("result:0", {"x:0": x}).ravel() for x in (X, X[:2, :4])]
    for _ in range(3):
        seen.append(session.run("loss:0", {"x:0": X}).ravel())
        session.run("train", {"x:0": X})
    return np.concatenate(seen)
