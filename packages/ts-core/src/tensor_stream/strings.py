"""Functions of string tensors."""

# ruff: noqa: F401

from ._src import namespaces as _namespaces
from ._src.ops.io.hashing import string_to_hash_bucket as to_hash_bucket
from ._src.ops.io.hashing import string_to_hash_bucket_fast as to_hash_bucket_fast
from ._src.ops.io.hashing import string_to_hash_bucket_strong as to_hash_bucket_strong
from ._src.ops.io.parsing import string_to_number as to_number
from ._src.ops.io.regexes import regex_full_match, regex_replace
from ._src.ops.io.strings import as_string, length, lower, reduce_join, split, substr, upper
from ._src.ops.io.strings import string_join as join
from ._src.ops.io.strings import string_strip as strip

__all__ = _namespaces.public_names(__name__)
__getattr__ = _namespaces.on_first_use(
    __name__,
    **_namespaces.names_in(
        "_src.ops.io.text", "format=string_format unicode_encode unicode_transcode unsorted_segment_join"
    ),
)
