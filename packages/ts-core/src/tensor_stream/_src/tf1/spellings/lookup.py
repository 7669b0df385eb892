"""`tf.lookup.experimental`: tables that runs can change."""

from ...library.lookup.mutable import DenseHashTable, MutableHashTable
from ...namespaces import on_first_use

__getattr__ = on_first_use(__name__)

__all__ = ["DenseHashTable", "MutableHashTable"]
