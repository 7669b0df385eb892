"""Keras, loaded on this backend. KERAS_BACKEND does not stay set, as it would change `tf.keras` for other tests."""

import os
from unittest import mock

os.environ["KERAS_ALLOW_UNOFFICIAL_BACKEND"] = "1"
with mock.patch.dict(os.environ, KERAS_BACKEND="tensorstream"):
    import keras
    from keras import layers, ops

__all__ = ["keras", "layers", "ops"]
