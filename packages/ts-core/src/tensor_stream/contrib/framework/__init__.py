"""Utilities."""

from ..._namespaces import on_first_use
from . import nest

__getattr__ = on_first_use(__name__)

__all__ = ["nest"]
