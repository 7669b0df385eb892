"""Keras's layers in and on this library's datasets."""

import numpy as np
import pytest

import tensor_stream as tf
from keras_support import keras, layers
from support import normal


def rows_of(dataset):
    return keras.Sequential([layers.Identity()]).predict(dataset, verbose=0)


def test_an_augmentation_draws_anew_for_each_batch_and_each_pass_as_its_seed_says():
    def two_passes():
        noise = layers.GaussianNoise(1.0, seed=1)
        dataset = tf.data.Dataset.from_tensor_slices(np.zeros((4, 1), "float32")).batch(2)
        dataset = dataset.map(lambda x: noise(x, training=True))
        return np.ravel([rows_of(dataset), rows_of(dataset)]).tolist()

    assert len(set(draws := two_passes())) == 8
    assert two_passes() == draws


def test_a_model_in_a_datasets_function_has_its_latest_weights():
    model, x = keras.Sequential([keras.Input([2]), layers.Dense(1, use_bias=False)]), normal(4, 2)
    dataset = tf.data.Dataset.from_tensor_slices(x).batch(3).map(model)
    model.set_weights([np.ones((2, 1))])
    np.testing.assert_allclose(rows_of(dataset), x.sum(1, keepdims=True), atol=1e-6)
    assert not tf.global_variables()


def test_a_datasets_function_may_not_train_a_layer():
    normalize = layers.BatchNormalization()
    with pytest.raises(ValueError, match="moving_mean"):
        tf.data.Dataset.from_tensors(normal(4, 2)).map(lambda x: normalize(x, training=True))


SOURCES = {
    "arrays": lambda x: x,
    "a generator": lambda x: iter(np.split(x, 2)),
    "rows": lambda x: tf.data.Dataset.from_tensor_slices(x),
    "batches": lambda x: tf.data.Dataset.from_tensor_slices(x).batch(7),
}


@pytest.mark.parametrize("source", SOURCES)
def test_layers_adapt_without_tensorflow(source):
    x, normalize, discretize = normal(20, 2) + 5, layers.Normalization(), layers.Discretization(num_bins=2)
    for layer in (normalize, discretize):
        layer.adapt(SOURCES[source](x))
    np.testing.assert_allclose(normalize(x), (x - x.mean(0)) / x.std(0), atol=1e-4)
    assert 0.4 < np.mean(discretize(x)) < 0.6
