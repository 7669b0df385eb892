"""Small programs that TensorStream and TensorFlow can both build. `tf` is either.

Each takes the input `x` and gives the tensor `result`. Those in TRAINED also have the operation `train`.
"""

import numpy as np

X = np.sin(np.arange(4 * 8 * 8 * 2)).reshape(4, 8, 8, 2).astype("float32")
BATCHES = np.sin(np.arange(10 * 6 * 4) * 0.7).reshape(10, 6, 4).astype("float32")


def weights(tf, name, *shape):
    values = np.cos(np.arange(np.prod(shape, dtype=int)) * 1.7 + len(name)).reshape(shape) / 3
    return tf.Variable(values.astype("float32"), name=name)


def cnn(tf, x):
    x = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, weights(tf, "filter", 3, 3, 2, 4), 1, "SAME"), weights(tf, "b", 4)))
    x, _, _ = tf.nn.fused_batch_norm(x, weights(tf, "scale", 4), weights(tf, "offset", 4))
    x = tf.nn.max_pool(x, 2, 2, "VALID")
    x = tf.nn.relu6(tf.nn.conv2d(x, weights(tf, "second", 2, 2, 4, 3), 2, "SAME"))
    return tf.matmul(tf.reshape(x, [-1, 12]), weights(tf, "dense", 12, 5)) + weights(tf, "bias", 5)


def branches(tf, x):
    w, rows = weights(tf, "w", 2), tf.reshape(x, [-1, 2])[:5]

    def inner():
        return tf.cond(tf.reduce_sum(w) > 0.1, lambda: tf.tanh(rows * w), lambda: tf.sigmoid(rows) * w)

    return tf.cond(tf.shape(x)[0] > 1, inner, lambda: rows / 0)


def arrays(tf, x):
    x = tf.reshape(x, [-1, 4, 8])[:3] * weights(tf, "w", 8)
    first, second = tf.split(tf.concat([x, tf.tile(x[:, :1], [1, 2, 1])], 1), [2, 4], 1)
    padded = tf.pad(tf.slice(second, [0, 1, 0], [-1, 2, -1]), [[0, 0], [0, 0], [1, 1]], constant_values=2.0)
    products = tf.matmul(first, padded[..., 2:], transpose_b=True)
    chosen = tf.gather(tf.where(products > 0, products, tf.sqrt(products * products + 1)), [1, 1, 0], axis=2)
    entropy = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=[[0, 2]] * 3, logits=chosen)
    return tf.nn.softmax(entropy, 0) + tf.reduce_prod(tf.nn.top_k(chosen, 2).values, 2)


def dilated(tf, x):
    x = tf.nn.atrous_conv2d(x, weights(tf, "filter", 3, 2, 2, 2), 2, "SAME")
    return tf.nn.depthwise_conv2d(x, weights(tf, "depthwise", 2, 2, 2, 1), [1] * 4, "VALID", rate=[2, 3])[:, ::3]


def counted(tf, x):
    w = weights(tf, "w", 2)
    return tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, tf.tanh(y * w + 1)), (0, x[0, 0]))[1]


def recurrent(tf, x):
    w = weights(tf, "w", 16, 16)

    def step(state, row):
        mixed = tf.matmul(state, w) + row
        return tf.cond(tf.reduce_sum(row) > 0, lambda: tf.tanh(mixed), lambda: tf.map_fn(tf.sin, mixed))

    return tf.scan(step, tf.reshape(x, [-1, 2, 16])[:5])


def averaged(tf, x):
    mean = weights(tf, "mean", 2)
    return x - tf.cond(tf.placeholder_with_default(False, []), lambda: mean.assign(x[0, 0, 0]), mean.read_value)


MODELS = {model.__name__: model for model in (averaged, cnn, branches, arrays, dilated, counted, recurrent)}
TRAINED = {
    "cnn": lambda tf: tf.train.AdamOptimizer(0.01, epsilon=1e-3),
    "branches": lambda tf: tf.train.GradientDescentOptimizer(0.5),
    "arrays": lambda tf: tf.train.MomentumOptimizer(0.1, 0.9, use_nesterov=True),
}


def build(tf, name):
    x = tf.placeholder(tf.float32, [None, 8, 8, 2], name="x")
    result = tf.identity(MODELS[name](tf, x), name="result")
    if name in TRAINED:
        loss = tf.reduce_mean(tf.square(result - 1), name="loss")
        tf.group(TRAINED[name](tf).minimize(loss), name="train")
    tf.variables_initializer(tf.global_variables(), name="init")


def observe(session, name):
    """The result, and for a model that trains, the losses of three steps and the result after them."""
    session.run("init")
    seen = [session.run("result:0", {"x:0": X})]
    if name in TRAINED:
        seen.append([session.run(["loss:0", "train"], {"x:0": X})[0] for _ in range(3)])
        seen.append(session.run("result:0", {"x:0": X}))
    return np.concatenate([np.ravel(each) for each in seen])


def ten_steps(run, graph_def):
    """For a program of training.py: the loss that is fetched with each step, and then the variables."""
    run("init")
    losses = [run(["loss:0", "train"], {"x:0": batch})[0] for batch in BATCHES]
    values = run([f"{node.name}:0" for node in graph_def.node if node.op == "VariableV2"])
    return np.concatenate([np.ravel(each) for each in (losses, *values)])


def frozen(tf, session):
    session.run("init")
    return tf.graph_util.convert_variables_to_constants(session, session.graph.as_graph_def(), ["result"])
