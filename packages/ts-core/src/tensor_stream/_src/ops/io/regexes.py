"""Regular expressions, in the syntax that TensorFlow's RE2 and Python share, and with POSIX classes."""

import functools
import re
import string
from typing import Any

from ...graph import dtypes
from ...graph.dtypes import Array
from ...graph.scopes import name_scope
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.op_def import like_input
from .host_ops import for_each, host_op, scalar_of
from .strings import as_string_tensor, decoded, encoded

# What RE2 spells otherwise than Python.
_SPELLINGS = {
    r"\z": r"\Z",
    "[:alnum:]": "0-9A-Za-z",
    "[:alpha:]": "A-Za-z",
    "[:ascii:]": r"\x00-\x7f",
    "[:blank:]": r"\t ",
    "[:cntrl:]": r"\x00-\x1f\x7f",
    "[:digit:]": "0-9",
    "[:graph:]": "!-~",
    "[:lower:]": "a-z",
    "[:print:]": " -~",
    "[:punct:]": "".join(f"\\{mark}" for mark in string.punctuation),
    "[:space:]": r"\s",
    "[:upper:]": "A-Z",
    "[:word:]": r"\w",
    "[:xdigit:]": "0-9A-Fa-f",
}
_ESCAPE_OR_CLASS = re.compile(r"\\.|\[:\^?[a-z]+:\]")
_TOKEN = re.compile(rf"\\.|\[\^?\]?(?:{_ESCAPE_OR_CLASS.pattern}|[^]])*\]|\$")


@functools.lru_cache(256)
def _compiled(pattern: bytes) -> re.Pattern[str]:
    text = decoded(pattern)

    def member(match: re.Match[str]) -> str:
        if match[0].startswith("[") and match[0] not in _SPELLINGS:
            raise re.error(f"{match[0]} is unknown")
        return _SPELLINGS.get(match[0], match[0])

    def token(match: re.Match[str]) -> str:
        if match[0] == "$":  # Python's also matches before a last line break
            return "$" if re.search(r"\(\?[a-z]*m", text) else r"\Z"
        return "[" + _ESCAPE_OR_CLASS.sub(member, match[0][1:]) if match[0].startswith("[") else member(match)

    try:
        return re.compile(_TOKEN.sub(token, text), re.ASCII)
    except re.error as error:
        raise ValueError(f"the pattern {text!r} is invalid, or needs syntax that Python lacks: {error}") from None


@host_op("RegexReplace", like_input, FileForm(replace_global=True))
def REGEX_REPLACE(x: Array, pattern: Array, rewrite: Array, replace_global: bool) -> list[Array]:
    regex, template = _compiled(scalar_of(pattern, "pattern")), decoded(scalar_of(rewrite, "rewrite"))
    escapes = {"\\", *map(str, range(regex.groups + 1))}
    if wrong := set(re.findall(r"\\(.?)", template)) - escapes:
        raise ValueError(f"the rewrite {template!r} has \\{min(wrong)}, which is no group of the pattern")

    def replaced(text: bytes) -> bytes:
        last_end = -1

        def replacement(match: re.Match[str]) -> str:
            nonlocal last_end
            if match.end() == last_end:  # RE2 finds no empty match right after another match
                return ""
            last_end = match.end()
            return re.sub(r"\\(.)", lambda it: "\\" if it[1] == "\\" else match[int(it[1])] or "", template)

        return encoded(regex.sub(replacement, decoded(text), count=0 if replace_global else 1))

    return [for_each(replaced, x)]


def regex_replace(
    input: Any, pattern: Any, rewrite: Any, replace_global: bool = True, name: str | None = None
) -> Tensor:
    r"""Each string with every match, or only the first, replaced by `rewrite`, in which \0 to \9 are its groups."""
    with name_scope(name, "RegexReplace", [input]) as scope:
        inputs = map(as_string_tensor, [input, pattern, rewrite])
        return REGEX_REPLACE.build(*inputs, replace_global=bool(replace_global), name=scope)


@host_op("RegexFullMatch", lambda x, pattern: Spec(dtypes.bool_, x.shape), FileForm())
def REGEX_FULL_MATCH(x: Array, pattern: Array) -> list[Array]:
    regex = _compiled(scalar_of(pattern, "pattern"))
    return [for_each(lambda text: bool(regex.fullmatch(decoded(text))), x, dtypes.bool_)]


def regex_full_match(input: Any, pattern: Any, name: str | None = None) -> Tensor:
    """Whether the whole of each string matches."""
    with name_scope(name, "RegexFullMatch", [input]) as scope:
        return REGEX_FULL_MATCH.build(as_string_tensor(input), as_string_tensor(pattern), name=scope)
