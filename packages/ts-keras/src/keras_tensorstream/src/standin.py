"""Under `tensor-stream run`, `tensorflow` is TensorStream. Keras must not take that for TensorFlow 2."""

import importlib.util
import sys

from keras.src.utils import module_utils

import tensor_stream as tf


def is_standing_in() -> bool:
    """Whether `import tensorflow` gives TensorStream. This never imports the real one."""
    if "tensorflow" in sys.modules:
        return getattr(sys.modules["tensorflow"], "Session", None) is tf.Session
    spec = importlib.util.find_spec("tensorflow")
    return spec is not None and type(spec.loader).__module__.startswith("tensor_stream.")


def hide_standin_from_keras() -> None:
    if is_standing_in():
        module_utils.tensorflow._available = module_utils.gfile._available = False


def keep_preprocessing_on_this_backend() -> None:
    """Keras's preprocessing layers switch to its TensorFlow backend if `tensorflow` is not executing eagerly."""
    if is_standing_in():
        importlib.import_module("keras.src.utils.backend_utils").in_tf_graph = lambda: False  # type: ignore[attr-defined]
