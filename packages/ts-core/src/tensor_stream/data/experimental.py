"""The older spelling of `tf.data.AUTOTUNE`."""

from .._src.namespaces import on_first_use
from . import AUTOTUNE

__getattr__ = on_first_use(__name__)

__all__ = ["AUTOTUNE"]
