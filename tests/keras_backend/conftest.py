import warnings

import pytest

from keras_support import keras


@pytest.fixture(autouse=True)
def seeded_on_the_reference_evaluator(graph, monkeypatch):
    monkeypatch.setenv("TS_EVALUATOR", "reference")
    # Keras says so of its recurrent layers on every backend, though they do use the mask.
    warnings.filterwarnings("ignore", "Layer .* does not support masking")
    keras.utils.set_random_seed(0)
