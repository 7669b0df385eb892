"""One trace serves many shapes, and gives for each what eager code gives."""

import numpy as np
import pytest

from keras_support import keras, layers, ops
from support import normal


class Spy(layers.Layer):
    def __init__(self, function=lambda x: x):
        super().__init__()
        self.function, self.calls, self.supports_masking = function, 0, True

    def call(self, x):
        self.calls += 1
        return self.function(x)

    def compute_output_shape(self, shape):
        return shape


def later_traces(layers, declared, shapes):
    """How often a model is traced after its first batch. Its predictions must be its eager results."""
    model, traces = keras.Sequential([keras.Input(declared), spy := Spy(), *layers]), []
    for shape in shapes:
        x, spy.calls = normal(*shape), 0
        predicted = model.predict_on_batch(x)
        traces.append(spy.calls)
        np.testing.assert_allclose(predicted, np.asarray(model(x)), atol=1e-5, strict=True)
    return sum(traces[1:])


def test_one_trace_trains_on_all_batch_sizes_and_lengths():
    model = keras.Sequential([keras.Input([None, 2]), spy := Spy(), layers.SimpleRNN(1, return_sequences=True)])
    model.compile("sgd", "mse")
    model.train_on_batch(normal(2, 3, 2), normal(2, 3, 1))
    spy.calls = 0
    model.fit(((normal(n, n + 2, 2), normal(n, n + 2, 1)) for n in range(1, 5)), shuffle=False, verbose=0)
    assert not spy.calls


IMAGE_LAYERS = {
    "convolutions": lambda: [layers.Conv2D(2, 3, 2, "same"), layers.Conv2DTranspose(1, 3, 2), layers.MaxPooling2D()],
    "normalizations": lambda: [layers.BatchNormalization(), layers.GroupNormalization(1), layers.UpSampling2D()],
    "adaptive pooling": lambda: [layers.AdaptiveAveragePooling2D(2)],
    "a crop, or a resizing if the image is too small": lambda: [layers.CenterCrop(4, 4), layers.Flatten()],
}


@pytest.mark.parametrize("name", IMAGE_LAYERS)
def test_one_trace_serves_images_of_all_sizes(name):
    assert not later_traces(IMAGE_LAYERS[name](), [None, None, 2], [(2, 6, 7, 2), (1, 9, 4, 2), (3, 3, 5, 2)])


@pytest.mark.parametrize("length", [None, 3])
def test_a_layer_is_distributed_over_each_step_whatever_the_batch_size(length):
    distributed = [layers.Masking(), layers.TimeDistributed(layers.Dense(1))]
    assert not later_traces(distributed, [length, 2], [(3, 3, 2), (2, length or 5, 2), (4, length or 1, 2)])


@pytest.mark.parametrize(
    ("function", "is_traced_once"),
    [
        (lambda x: x * x.shape[0], True),
        (lambda x: x + ops.arange(4.0)[: x.shape[1]], True),
        (lambda x: ops.reshape(ops.ravel(x), x.shape), True),
        (lambda x: -x if x.shape[1] == 1 else x, False),
        (lambda x: x * len(range(x.shape[0])), False),
    ],
)
def test_a_layer_may_use_any_size_as_a_number(function, is_traced_once):
    assert (later_traces([Spy(function)], [None], [(2, 4), (3, 1), (2, 2)]) == 0) == is_traced_once


def test_the_batch_size_stays_open_when_a_length_cannot():
    assert not later_traces([Spy(lambda x: x * float(x.shape[1]))], [None], [(2, 4), (3, 4)])
