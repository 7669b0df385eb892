"""Tables that map keys to values, such as words to their numbers."""

# ruff: noqa: F401

from ._src import namespaces as _namespaces
from ._src.library.lookup.initializers import KeyValueTensorInitializer, TextFileIndex, TextFileInitializer
from ._src.library.lookup.tables import StaticHashTable, StaticVocabularyTable

__all__ = _namespaces.public_names(__name__)
__getattr__ = _namespaces.on_first_use(__name__, experimental="_src.tf1.spellings.lookup")
