"""Keras's initializers and regularizers, which graph programs pass to `tf.layers`. There are no models or layers."""

from ...namespaces import on_first_use
from . import backend, initializers, regularizers

__getattr__ = on_first_use(__name__)

__all__ = ["backend", "initializers", "regularizers"]
