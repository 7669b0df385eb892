"""Whole networks as TensorFlow 1 programs, and their sizes. `networks_in_pytorch` has their twins."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from with_graphs import Weights

CLASSES, WORDS = 1000, 8000
LSTM_WORDS = 1000
RESNET_STAGES = [(64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)]  # width, blocks, stride
# Expansion, channels, blocks, stride.
MOBILENET_STAGES = [
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
]


class Size(NamedTuple):
    batch: int
    length: int  # an image's side, or a text's words
    layers: int = 0
    width: int = 0


SIZES = {
    "cpu": {
        "resnet50": Size(4, 128),
        "mobilenet": Size(8, 128),
        "bert": Size(4, 128, 2, 768),
        "lstm": Size(20, 35, 2, 200),
    },
    "gpu": {
        "resnet50": Size(32, 224),
        "mobilenet": Size(64, 224),
        "bert": Size(32, 128, 12, 768),
        "lstm": Size(64, 70, 2, 650),
    },
}
for sizes in SIZES.values():
    sizes["gru"] = sizes["lstm"]


def batch_for(name: str, size: Size) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(1)
    if not size.layers:
        images = random.random((size.batch, size.length, size.length, 3), np.float32)
        return images, random.integers(0, CLASSES, size.batch)
    words, labels = random.integers(0, WORDS if name == "bert" else LSTM_WORDS, (2, size.batch, size.length))
    return words, labels


def _normalised(tf: Any, weights: Weights, x: Any) -> Any:
    channels = int(x.shape[-1])
    return tf.nn.fused_batch_norm(x, tf.Variable(tf.ones([channels])), weights.bias(channels), epsilon=1e-3)[0]


def _convolved(tf: Any, weights: Weights, x: Any, side: int, channels: int, stride: int = 1) -> Any:
    filters = weights.matrix(side, side, int(x.shape[-1]), channels)
    return _normalised(tf, weights, tf.nn.conv2d(x, filters, [1, stride, stride, 1], "SAME"))


def resnet50(tf: Any, weights: Weights, images: Any, size: Size) -> Any:
    x = tf.nn.max_pool(tf.nn.relu(_convolved(tf, weights, images, 7, 64, 2)), [1, 3, 3, 1], [1, 2, 2, 1], "SAME")
    for width, blocks, first_stride in RESNET_STAGES:
        for block in range(blocks):
            stride = 1 if block else first_stride
            y = tf.nn.relu(_convolved(tf, weights, x, 1, width))
            y = tf.nn.relu(_convolved(tf, weights, y, 3, width, stride))
            y = _convolved(tf, weights, y, 1, 4 * width)
            x = tf.nn.relu(y + (x if block else _convolved(tf, weights, x, 1, 4 * width, stride)))
    return weights.dense(tf.reduce_mean(x, [1, 2]), CLASSES)


def mobilenet(tf: Any, weights: Weights, images: Any, size: Size) -> Any:
    x = tf.nn.relu6(_convolved(tf, weights, images, 3, 32, 2))
    for expansion, channels, blocks, first_stride in MOBILENET_STAGES:
        for block in range(blocks):
            stride, wide = 1 if block else first_stride, expansion * int(x.shape[-1])
            y = tf.nn.relu6(_convolved(tf, weights, x, 1, wide)) if expansion > 1 else x
            y = tf.nn.depthwise_conv2d(y, weights.matrix(3, 3, wide, 1), [1, stride, stride, 1], "SAME")
            y = _convolved(tf, weights, tf.nn.relu6(_normalised(tf, weights, y)), 1, channels)
            x = x + y if block else y
    return weights.dense(tf.reduce_mean(tf.nn.relu6(_convolved(tf, weights, x, 1, 1280)), [1, 2]), CLASSES)


def bert(tf: Any, weights: Weights, words: Any, size: Size) -> Any:
    width, heads = size.width, size.width // 64

    def layer_norm(x: Any) -> Any:
        centred = x - tf.reduce_mean(x, -1, keepdims=True)
        scaled = centred * tf.rsqrt(tf.reduce_mean(tf.square(centred), -1, keepdims=True) + 1e-5)
        return scaled * tf.Variable(tf.ones([width])) + weights.bias(width)

    def by_head(x: Any) -> Any:
        return tf.transpose(tf.reshape(x, [-1, tf.shape(words)[1], heads, 64]), [0, 2, 1, 3])

    x = layer_norm(tf.reshape(tf.nn.embedding_lookup(weights.matrix(WORDS, width), words), [-1, width]))
    for _ in range(size.layers):
        query, key, value = (by_head(weights.dense(x, width)) for _ in range(3))
        attended = tf.matmul(tf.nn.softmax(tf.matmul(query, key, transpose_b=True) / 8), value)
        x = layer_norm(x + weights.dense(tf.reshape(tf.transpose(attended, [0, 2, 1, 3]), [-1, width]), width))
        y = weights.dense(x, 4 * width)
        y = 0.5 * y * (1 + tf.tanh(math.sqrt(2 / math.pi) * (y + 0.044715 * y**3)))
        x = layer_norm(x + weights.dense(y, width))
    return weights.dense(x, WORDS)


def _recurrent(cell: str) -> Callable[..., Any]:
    def network(tf: Any, weights: Weights, words: Any, size: Size) -> Any:
        x, cells = tf.nn.embedding_lookup(weights.matrix(LSTM_WORDS, size.width), words), tf.nn.rnn_cell
        for layer in range(size.layers):
            if cell == "lstm":
                made = cells.LSTMCell(size.width, initializer=weights.initializer, forget_bias=0.0)
            else:
                made = cells.GRUCell(size.width, kernel_initializer=weights.initializer)
            x = tf.nn.dynamic_rnn(made, x, dtype=tf.float32, scope=f"layer{layer}")[0]
        return weights.dense(tf.reshape(x, [-1, size.width]), LSTM_WORDS)

    return network


NETWORKS = {
    "resnet50": resnet50,
    "mobilenet": mobilenet,
    "bert": bert,
    "lstm": _recurrent("lstm"),
    "gru": _recurrent("gru"),
}


def build(tf: Any, name: str, size: Size) -> tuple[Any, Any, list[Any]]:
    """The placeholders for inputs and labels, and the fetches of a step."""
    shape = [None, size.length] if size.layers else [None, size.length, size.length, 3]
    inputs = tf.placeholder(tf.int32 if size.layers else tf.float32, shape)
    labels = tf.placeholder(tf.int32, shape[: 1 + bool(size.layers)])
    logits = NETWORKS[name](tf, Weights(tf), inputs, size)
    loss = tf.reduce_mean(
        tf.nn.sparse_softmax_cross_entropy_with_logits(labels=tf.reshape(labels, [-1]), logits=logits)
    )
    return inputs, labels, [loss, tf.train.AdamOptimizer(1e-4).minimize(loss)]
