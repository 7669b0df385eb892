"""The names that Keras takes from a backend."""

from keras.src.backend.common.name_scope import name_scope

from . import ops, random, rnn
from .eager import device_scope
from .shape_inference import compute_output_spec
from .standin import hide_standin_from_keras
from .variables import Variable

IS_THREAD_SAFE = False  # so that callbacks run in the thread that trains
SUPPORTS_COMPLEX_DTYPES = False
SUPPORTS_GRADIENT = True
SUPPORTS_RAGGED_TENSORS = False
SUPPORTS_SPARSE_TENSORS = False
distribution_lib = None

hide_standin_from_keras()

__all__ = [
    "IS_THREAD_SAFE",
    "SUPPORTS_COMPLEX_DTYPES",
    "SUPPORTS_GRADIENT",
    "SUPPORTS_RAGGED_TENSORS",
    "SUPPORTS_SPARSE_TENSORS",
    "Variable",
    "compute_output_spec",
    "device_scope",
    "distribution_lib",
    "name_scope",
    "ops",
    "random",
    "rnn",
]
