"""What programs import as `tensorflow.python.ops.string_ops` or `parsing_ops`: all of `tf`, and some other names."""

import tensor_stream as tf

from ...namespaces import upper_layer

_OTHERS = {
    "parse_sequence_example": "_src.library.example_parsing.parsing:parse_sequence_example",
    "regex_full_match": "strings:regex_full_match",
    "string_length": "strings:length",
    "string_lower": "strings:lower",
    "string_split_v2": "strings:split",
    "string_upper": "strings:upper",
}


def __getattr__(name: str) -> object:
    return upper_layer(_OTHERS[name]) if name in _OTHERS else getattr(tf, name)
