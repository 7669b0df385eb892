"""The functions behind `keras.ops`, under its names. Keras's documentation describes each."""

from . import core, image, linalg, math, nn, numpy
from .core import *

__all__ = ["core", "image", "linalg", "math", "nn", "numpy"]
