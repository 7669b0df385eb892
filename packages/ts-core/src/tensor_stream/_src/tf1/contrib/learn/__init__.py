"""What programs still take from TensorFlow's first high-level interface: its text preprocessing and its modes."""

from ....namespaces import on_first_use
from . import preprocessing

__getattr__ = on_first_use(__name__)

__all__ = ["ModeKeys", "preprocessing"]


class ModeKeys:
    """What a model is built for."""

    TRAIN, EVAL, INFER = "train", "eval", "infer"
