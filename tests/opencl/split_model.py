"""Trains one model on one device, and spread over those named in the arguments, and compares the weights."""

import sys

import numpy as np

import tensor_stream as tf


def trained(devices):
    random = np.random.default_rng(0)
    with tf.Graph().as_default(), tf.Session() as session:
        images = x = tf.placeholder(tf.float32, [None, 300])
        for device in devices:
            with tf.device(device):
                x = tf.tanh(x @ tf.Variable(random.standard_normal((300, 300), np.float32) / 17))
        with tf.device(devices[-1]):
            train = tf.train.MomentumOptimizer(0.5, 0.9).minimize(tf.reduce_mean(tf.square(x - images)))
        session.run(tf.global_variables_initializer())
        before = session.run(tf.trainable_variables())
        for _ in range(10):
            session.run(train, feeds := {images: random.standard_normal((64, 300))})
        placement = session.explain(train, feeds).placement
        assert [placement[variable.op.name] for variable in tf.trainable_variables()] == devices
        assert set(placement.values()) == set(devices)
        return np.array(session.run(tf.trainable_variables())) - before


devices = sys.argv[1:]
alone, split = trained(devices[:1] * len(devices)), trained(devices)
print(f"The weights moved by up to {np.abs(alone).max():.1e}, and differ by {np.abs(alone - split).max():.1e}")
np.testing.assert_allclose(split, alone, atol=1e-4 * np.abs(alone).max())
