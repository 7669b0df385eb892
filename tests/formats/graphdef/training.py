"""Programs whose results depend on the order of reads and writes, for TensorFlow to run from our files.

Each takes the input `x` and gives `(loss, train)`.
"""

import random
from functools import partial

import numpy as np

import tensor_stream as tf
from formats.graphdef import models

weights = partial(models.weights, tf)
train = tf.train

OPTIMIZERS = {
    "sgd": partial(train.GradientDescentOptimizer, 0.3),
    "momentum": partial(train.MomentumOptimizer, 0.1, 0.9),
    "nesterov": partial(train.MomentumOptimizer, 0.1, 0.9, use_nesterov=True),
    "adam": partial(train.AdamOptimizer, 0.05, epsilon=1e-3),
    "adagrad": partial(train.AdagradOptimizer, 0.3),
    "adadelta": partial(train.AdadeltaOptimizer, 1.0, epsilon=1e-2),
    "rmsprop": partial(train.RMSPropOptimizer, 0.05, momentum=0.5),
    "centered": partial(train.RMSPropOptimizer, 0.05, centered=True),
    "ftrl": partial(train.FtrlOptimizer, 0.3, l1_regularization_strength=0.001),
}
sgd, adam = OPTIMIZERS["sgd"], OPTIMIZERS["adam"]


def error(y):
    return tf.reduce_mean(tf.square(y - 0.5))


def layers(x):
    for name in ("first", "second", "last"):
        x = tf.tanh(x @ weights(name, 4, 4))
    return x


def trained(y, optimizer=sgd):
    loss = error(y)
    return loss, optimizer().minimize(loss)


def dense(optimizer, x):
    return trained(layers(x), optimizer)


def sparse(optimizer, x):
    """Some rows are repeated, and some are left alone."""
    rows = tf.gather(weights("table", 7, 4), tf.cast(tf.abs(x[:, 0]) * 4, tf.int32))
    return trained(layers(rows * x + rows), optimizer)


def loss_scaling(x):
    """Every third step overflows."""
    scale = tf.mixed_precision.DynamicLossScale(increment_period=2)
    loss, optimizer = error(layers(x)), train.AdamWOptimizer(0.05, weight_decay=0.5, epsilon=1e-3)
    factor = tf.where(tf.Variable(0, trainable=False).assign_add(1) % 3 > 0, 1.0, np.inf)
    return loss, tf.mixed_precision.MixedPrecisionLossScaleOptimizer(optimizer, scale).minimize(loss * factor)


def recomputed_transformer(x):
    def block(x):
        x = tf.nn.layer_norm(tf.nn.gelu(layers(x)), weights("scale", 4), weights("offset", 4))
        return tf.nn.gelu(x, approximate=True)

    return trained(tf.recompute_grad(block)(x))


def normalized(x, fused=False):
    images = tf.reshape(layers(x), [-1, 1, 2, 2])
    training = tf.placeholder_with_default(True, [])
    return tf.layers.batch_normalization(images, momentum=0.5, training=training, fused=fused)


def batch_norm(x):
    y = normalized(x, fused=True) * weights("scale", 2, 2)
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        return trained(y, adam)


def batch_norm_in_a_group(x):
    loss, step = trained(normalized(x))
    return loss, tf.group(step, tf.get_collection(tf.GraphKeys.UPDATE_OPS))


def shared_batch_norm(x):
    layer = tf.layers.BatchNormalization(momentum=0.5)
    y = layer(layer(layers(x), training=True) * x, training=True) + layer(x, training=False)
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        return trained(y)


def averages_after(x):
    loss, step = trained(layers(x))
    with tf.control_dependencies([step]):
        return loss, train.ExponentialMovingAverage(0.5).apply()


def averages_in_a_group(x):
    count, loss = train.get_or_create_global_step(), error(layers(x))
    step = adam().minimize(loss, count)
    averages = train.ExponentialMovingAverage(0.9, count, zero_debias=True)
    return loss, tf.group(step, averages.apply([*tf.trainable_variables(), loss]))


def decay(x):
    """TensorFlow's optimizer likes to move the cast of the step."""
    count, loss = train.get_or_create_global_step(), error(layers(x))
    return loss, train.GradientDescentOptimizer(train.exponential_decay(0.5, count, 1, 0.5)).minimize(loss, count)


def clipped(x):
    bounded = tf.Variable(tf.eye(4), constraint=lambda w: tf.clip_by_value(w, -0.2, 0.8))
    loss, step = trained(layers(x @ bounded))
    return loss, tf.group(step, [w.assign(tf.clip_by_value(w, -0.3, 0.3)) for w in tf.trainable_variables()[1:]])


def two_optimizers(x):
    loss, count = error(layers(x)), train.get_or_create_global_step()
    return loss, tf.group(sgd().minimize(loss, count), adam().minimize(loss, count))


def overwritten(x):
    """Nothing but the order built keeps the loss from seeing this step's input."""
    previous, flag = tf.Variable(tf.zeros([6, 4]), False), tf.Variable(False, False)
    loss = error(layers(x) - previous) + tf.cast(flag, tf.float32)
    return loss, tf.group(previous.assign(x), flag.assign(~flag))


def conditional(x):
    y, w = layers(x), weights("w", 4, 4)

    def inner():
        return tf.cond(x[0, 1] > 0, lambda: tf.tanh(y @ w), lambda: y * w[0])

    return trained(tf.cond(x[0, 0] > 0, inner, lambda: tf.sin(y @ w) @ w), adam)


def writes_in_branches(x):
    count, updates = tf.Variable(1.0, False), []

    def step():
        updates.append(count.assign_add(0.25))
        return count.assign(count * 0.5) + count

    y = layers(x) * tf.cond(x[0, 0] > 0, step, lambda: count.assign_sub(0.125) * 2) + count
    with tf.control_dependencies(updates):
        return trained(y)


def needless_reshapes(x):
    """TensorFlow's optimizer removes them, with the edges that it has left only on their shapes."""
    total, bias = tf.Variable(tf.zeros([6, 4]), False), weights("bias", 4)
    y = tf.sin(x)

    def add():
        return total.assign_add(tf.reshape(y, [6, 4]))

    def body(i):
        with tf.control_dependencies([add()]):
            return i + 1

    writes = tf.cond(x[0, 0] > 0, add, total.read_value), tf.while_loop(lambda i: i < 2, body, [0])
    loss = tf.reduce_sum(x + bias)
    return loss, tf.group(writes, sgd().minimize(loss))


def loop(x):
    w = weights("w", 4, 4)
    return trained(tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, tf.tanh(y @ w)), (0, layers(x)))[1], adam)


def loop_that_writes(x):
    w, scale = weights("w", 4, 4), tf.Variable(1.0, False)

    def body(i, y):
        before = y * scale
        with tf.control_dependencies([scale.assign(tf.cos(scale))]):
            return i + 1, tf.tanh(before @ w) + scale

    y = layers(x) * scale
    return trained(tf.while_loop(lambda i, _: i < 3, body, (0, y))[1] * scale)


def loop_that_trains(x):
    w, optimizer = weights("w", 4, 4), sgd()

    def body(i, total):
        loss = error(tf.tanh(tf.tanh(x @ w) @ w))
        with tf.control_dependencies([optimizer.minimize(loss)]):
            return i + 1, total + loss

    _, total = tf.while_loop(lambda i, _: i < 3, body, (0, 0.0))
    return total, total.op


def loop_with_an_unused_write(x):
    used, unused = tf.Variable(0.0, False), tf.Variable(0.0, False)

    def body(i, y, _):
        return i + 1, tf.sin(y + used.assign_add(1.0)), unused.assign_add(1.0)

    y = tf.while_loop(lambda i, *_: i < 3, body, (0, x[0, 0], 0.0))[1]
    return y, y.op


def nested_loops(x):
    return trained(models.recurrent(tf, tf.tile(layers(x), [8, 1])))


def embedding_in_a_loop(x):
    table = weights("table", 5, 4)
    y = tf.map_fn(lambda row: row * tf.gather(table, tf.cast(tf.abs(row[0]) * 4, tf.int32)), layers(x))
    return trained(y, OPTIMIZERS["momentum"])


def rnn(x):
    with tf.variable_scope("rnn", initializer=tf.constant_initializer(np.sin(np.arange(12)) / 2)):
        inputs = tf.reshape(layers(x), [2, 3, 4])
        y, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(3), inputs, [3, 2], dtype=tf.float32)
    return trained(y, adam)


def random_program(seed):
    """Reads, writes, conditionals and loops, with few dependencies between them."""

    def program(x):
        rng = random.Random(seed)
        x = tf.cast(x, tf.float64)  # some of them amplify rounding errors
        total, *variables = [tf.Variable(np.float64(at - 0.5)) for at in range(4)]

        def block(values, depth):
            values = list(values)
            for _ in range(rng.randint(2, 9 - 3 * depth)):
                with tf.control_dependencies(rng.sample(values, rng.random() < 0.2)):
                    values.append(statement(values, depth))
            return values

        def result(values, depth):
            return tf.sin(tf.add_n(rng.sample(block(values, depth + 1)[-4:], 3)))

        def statement(values, depth):
            kind, v, a = rng.randrange(7 if depth < 2 else 5), rng.choice(variables), rng.choice(values)
            if kind < 2:
                return v.read_value() if kind else tf.sin(v + a)
            if kind < 5:
                return (v.assign, v.assign_add, v.assign_sub)[kind - 2](tf.cos(a) / 2)
            if kind == 5:
                return tf.cond(x[0, rng.randrange(4)] > 0, *[partial(result, values, depth)] * 2)
            return tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, result([*values, y], depth)), (0, a))[1]

        loss = x[1, 1] + variables[0] * variables[1]
        values = block([loss, x[2, 2]], 0)
        return loss, total.assign_add(tf.add_n(rng.sample(values, len(values) * 3 // 4)))

    return program


PROGRAMS = {
    f"{kind.__name__}_{name}": partial(kind, optimizer)
    for kind in (dense, sparse)
    for name, optimizer in OPTIMIZERS.items()
} | {
    program.__name__: program
    for program in (
        *(batch_norm, batch_norm_in_a_group, shared_batch_norm, averages_after, averages_in_a_group, decay, clipped),
        *(two_optimizers, overwritten, conditional, writes_in_branches, loop, loop_that_writes, loop_that_trains),
        *(nested_loops, embedding_in_a_loop, rnn, needless_reshapes, loop_with_an_unused_write),
        *(loss_scaling, recomputed_transformer),
    )
}


def build(program):
    """A graph with the nodes `init`, `loss` and `train`."""
    with tf.Graph().as_default() as graph:
        loss, step = program(tf.placeholder(tf.float32, [6, 4], name="x"))
        tf.identity(loss, name="loss")
        tf.group(step, name="train")
        tf.variables_initializer(tf.global_variables(), name="init")
    return graph
