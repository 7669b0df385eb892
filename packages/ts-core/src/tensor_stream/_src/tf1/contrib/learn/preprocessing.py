"""Documents as rows of word ids."""

import pickle
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from os import fsdecode
from pathlib import Path
from typing import Any, Self

import numpy as np

from ....graph.dtypes import Array
from ....namespaces import on_first_use

__getattr__ = on_first_use(__name__)

__all__ = ["ByteProcessor", "CategoricalVocabulary", "VocabularyProcessor", "tokenizer"]

# An acronym, a capitalised word that another follows at once, or a run of letters, digits, apostrophes and hyphens.
_TOKEN = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z][a-z]+(?=[A-Z])|[\w'-]+")


def tokenizer(iterator: Iterable[str]) -> Iterator[list[str]]:
    """The words of each document."""
    return (_TOKEN.findall(document) for document in iterator)


class CategoricalVocabulary:
    """An id for each category, in the order first seen. Once frozen, it gives 0 for a new one."""

    # The attributes have TensorFlow's names, since programs read them and its pickles hold them.
    def __init__(self, unknown_token: Hashable = "<UNK>", support_reverse: bool = True) -> None:
        self._unknown_token, self._support_reverse, self._freeze = unknown_token, support_reverse, False
        self._freq: dict[Any, int] = {}
        self._number([])

    def _number(self, categories: Iterable[Any]) -> None:
        self._reverse_mapping = [self._unknown_token, *categories]
        self._mapping = {category: index for index, category in enumerate(self._reverse_mapping)}

    def __len__(self) -> int:
        return len(self._mapping)

    def freeze(self, freeze: bool = True) -> None:
        """Stop taking in new categories, or start again."""
        self._freeze = freeze

    def get(self, category: Hashable) -> int:
        """A category's id."""
        if category not in self._mapping and not self._freeze:
            self._mapping[category] = len(self._mapping)
            self._reverse_mapping.append(category)
        return self._mapping.get(category, 0)

    def add(self, category: Hashable, count: int = 1) -> None:
        """Count a category."""
        if self.get(category):
            self._freq[category] = self._freq.get(category, 0) + count

    def trim(self, min_frequency: int, max_frequency: int = -1) -> None:
        """Keep those counted strictly between the limits, and number them anew from the most frequent."""
        kept = Counter({key: n for key, n in self._freq.items() if n > min_frequency and not 0 < max_frequency <= n})
        self._freq = dict(kept)
        self._number(sorted(kept, key=lambda category: (-kept[category], isinstance(category, str), category)))

    def reverse(self, class_id: int) -> Any:
        """An id's category."""
        if not self._support_reverse:
            raise ValueError("this vocabulary was made with support_reverse=False")
        return self._reverse_mapping[class_id]


def _row(ids: Iterable[int], length: int, dtype: Any) -> Array:
    row = np.zeros(length, dtype)
    for place, each in zip(range(length), ids):
        row[place] = each
    return row


class VocabularyProcessor:
    """Maps each document to `max_document_length` word ids, cut off or padded with zeros."""

    def __init__(
        self,
        max_document_length: int,
        min_frequency: int = 0,
        vocabulary: CategoricalVocabulary | None = None,
        tokenizer_fn: Callable[[Iterable[Any]], Iterable[Any]] | None = None,
    ) -> None:
        self.max_document_length, self.min_frequency = max_document_length, min_frequency
        self.vocabulary_, self._tokenizer = vocabulary or CategoricalVocabulary(), tokenizer_fn or tokenizer

    def fit(self, raw_documents: Iterable[Any], unused_y: Any = None) -> Self:
        """Learn the words that occur more than `min_frequency` times, and freeze the vocabulary."""
        for tokens in self._tokenizer(raw_documents):
            for token in tokens:
                self.vocabulary_.add(token)
        if self.min_frequency > 0:
            self.vocabulary_.trim(self.min_frequency)
        self.vocabulary_.freeze()
        return self

    def transform(self, raw_documents: Iterable[Any]) -> Iterator[Array]:
        """A row of ids for each document."""
        for tokens in self._tokenizer(raw_documents):
            yield _row(map(self.vocabulary_.get, tokens), self.max_document_length, np.int64)

    def fit_transform(self, raw_documents: Iterable[Any], unused_y: Any = None) -> Iterator[Array]:
        """`fit`, and then `transform`."""
        documents = list(raw_documents) if isinstance(raw_documents, Iterator) else raw_documents
        return self.fit(documents).transform(documents)

    def reverse(self, documents: Iterable[Iterable[int]]) -> Iterator[str]:
        """The words of each row of ids, with spaces between."""
        return (" ".join(map(self.vocabulary_.reverse, ids)) for ids in documents)

    def save(self, filename: Any) -> None:
        """Write it as a pickle."""
        Path(fsdecode(filename)).write_bytes(pickle.dumps(self))

    @classmethod
    def restore(cls, filename: Any) -> Any:
        """Read what `save` wrote. A pickle can run any code, so the file must be trusted."""
        return pickle.loads(Path(fsdecode(filename)).read_bytes())


class ByteProcessor:
    """Maps each document to its first `max_document_length` bytes of UTF-8, padded with zeros."""

    def __init__(self, max_document_length: int) -> None:
        self.max_document_length = max_document_length

    def fit(self, x: Any) -> None:
        """There is nothing to learn."""

    def transform(self, x: Iterable[str | bytes]) -> Iterator[Array]:
        """A row of bytes for each document."""
        return (
            _row(each.encode() if isinstance(each, str) else each, self.max_document_length, np.uint8) for each in x
        )

    fit_transform = transform

    def reverse(self, x: Iterable[Array]) -> Iterator[str]:
        """The text of each row."""
        return (np.asarray(row, np.uint8).tobytes().rstrip(b"\0").decode(errors="ignore") for row in x)
