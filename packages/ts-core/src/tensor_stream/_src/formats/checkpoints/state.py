"""The `checkpoint` file, which lists a folder's checkpoints in the form that TensorFlow uses."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..files import write_atomically
from .other_formats import refuse_other_format
from .reader import read_at_most, reporting_damage

STATE_FILE = "checkpoint"
MAX_STATE_BYTES = 2**24

# Protocol buffers' text form, read here so that saving and restoring need no extra.
_GAP = rb"(?:\s++|\#[^\n]*+)*+"
_STRING = rb""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'"""
_VALUE = rb"(?:(?:%b)%b)++|[-+.\w]++%b" % (_STRING, _GAP, _GAP)
_LIST = rb"\[%b(?:(?:%b),?%b)*+\]%b" % (_GAP, _VALUE, _GAP, _GAP)
_FIELD = re.compile(rb"(\w++)%b:%b(%b|%b)[,;]?%b" % (_GAP, _GAP, _VALUE, _LIST, _GAP))
_STRING_OR_COMMA = re.compile(rb"(%b|,)|\#[^\n]*+" % _STRING)
_ESCAPE = re.compile(rb"""\\(?:[0-3]?[0-7]{1,2}|x[0-9a-fA-F]{2}|[abfnrtv"'\\])""")


@dataclass
class CheckpointState:
    """The latest checkpoint of a folder, and all those that its Saver was keeping, oldest first."""

    model_checkpoint_path: str
    all_model_checkpoint_paths: list[str]


def read_state(file: Path) -> CheckpointState:
    """The paths as they are written, which may be relative to the file's folder."""
    paths: dict[bytes, list[str]] = {b"model_checkpoint_path": [], b"all_model_checkpoint_paths": []}
    refuse_other_format(file)
    with reporting_damage(file):
        for name, value in _fields(read_at_most(MAX_STATE_BYTES, file).removeprefix(codecs.BOM_UTF8)):
            if name in paths:
                paths[name] += filter(None, _strings(value))
        latest, kept = paths.values()
        if not latest:
            raise ValueError("it has no model_checkpoint_path")
    return CheckpointState(latest[-1], kept)


def _fields(text: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = next(re.finditer(_GAP, text)).end()
    while at < len(text):
        if not (field := _FIELD.match(text, at)):
            line = text.count(b"\n", 0, at) + 1
            raise ValueError(f'line {line} is not like model_checkpoint_path: "model.ckpt"')
        yield field[1], field[2]
        at = field.end()


def _strings(value: bytes) -> Iterator[str]:
    """Commas separate the strings of a list. Adjacent strings with no comma between them are concatenated."""
    pieces: list[bytes] = []
    for token in [*_STRING_OR_COMMA.findall(value), b","]:
        if token == b",":
            yield _unescaped(b"".join(pieces))
            pieces.clear()
        else:
            pieces.append(token[1:-1])


def write_state(file: Path, prefixes: Sequence[str]) -> None:
    """List absolute `prefixes`, the latest last. Those in the file's folder are made relative, so that it can move."""
    folder = f"{file.parent.resolve()}{os.sep}"
    paths = [_escaped(prefix.removeprefix(folder) or "./") for prefix in prefixes]
    lines = [b'model_checkpoint_path: "%s"\n' % paths[-1]]
    write_atomically(file, b"".join(lines + [b'all_model_checkpoint_paths: "%s"\n' % path for path in paths]))


def _escaped(path: str) -> bytes:
    return re.sub(rb'["\\\0-\37]', lambda match: b"\\%03o" % match[0][0], os.fsencode(path))


def _unescaped(text: bytes) -> str:
    return os.fsdecode(_ESCAPE.sub(lambda match: match[0].decode("unicode_escape").encode("latin-1"), text))
