"""Training steps with pooling and batch normalisation: right answers, and the counts that their speed depends on."""

import numpy as np
import pytest

import tensor_stream as tf
from support import integers, normal
from ts_opencl.runtime.arrays import Heap
from ts_opencl.runtime.programs import Programs


def weights(*shape):
    return tf.Variable(normal(*shape) / np.sqrt(np.prod(shape[:-1]), dtype="float32"))


def lenet(x):
    for channels, filters in [(1, 8), (8, 16)]:
        x = tf.nn.relu(tf.nn.conv2d(x, weights(5, 5, channels, filters), 1, "SAME") + weights(filters))
        x = tf.nn.max_pool(x, 2, 2, "SAME")
    return tf.nn.xw_plus_b(tf.reshape(x, [-1, 7 * 7 * 16]), weights(7 * 7 * 16, 10), weights(10))


def normalised(x):
    averages = [tf.Variable(tf.ones([16]), trainable=False) for _ in range(2)]
    y, *moved = tf.nn.fused_batch_norm(x, weights(16), weights(16), *averages, exponential_avg_factor=0.1)
    tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, tf.group(*map(tf.assign, averages, moved)))
    return tf.nn.relu(y)


def mobile(x):
    x = normalised(tf.nn.conv2d(x, weights(3, 3, 1, 16), 2, "SAME"))
    x = normalised(tf.nn.depthwise_conv2d(x, weights(3, 3, 16, 1), 1, "SAME"))
    return tf.reshape(tf.nn.avg_pool(x, 7, 7, "VALID"), [-1, 64]) @ weights(64, 10)


@pytest.mark.parametrize(("model", "launches"), [(lenet, 15), (mobile, 23)])
def test_a_step_is_a_few_launches_of_one_program(opencl, reference, monkeypatch, model, launches):
    images, labels = tf.placeholder(tf.float32, [None, 28, 28, 1]), tf.placeholder(tf.int32, [None])
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=model(images)))
    step = [loss, tf.train.MomentumOptimizer(0.01, 0.9).minimize(loss), tf.get_collection(tf.GraphKeys.UPDATE_OPS)]
    opencl.initialize()
    reference.initialize()
    sources, sizes, build, allocate = set(), [], Programs.kernels, Heap.allocate
    monkeypatch.setattr(
        Programs, "kernels", lambda self, text, *rest: sources.add(tuple(text)) or build(self, text, *rest)
    )
    monkeypatch.setattr(Heap, "allocate", lambda self, size: sizes.append(size) or allocate(self, size))
    for batch in (32, 25, 17, 32):
        feeds = {images: normal(batch, 28, 28, 1), labels: integers(0, 10, batch)}
        np.testing.assert_allclose(opencl.run(step, feeds)[0], reference.run(step, feeds)[0], rtol=1e-4)
    assert opencl.explain(step, feeds).launches <= launches
    assert len(sources) == 1
    assert max(sizes, default=0) <= 2 * (32 * 28 * 28 * 8) * 4  # no array of patches: about the largest layer
