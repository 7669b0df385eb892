"""The `checkpoint` file, which lists a folder's checkpoints in the form that TensorFlow uses."""

import codecs
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..files import write_atomically
from .reader import reporting_damage

STATE_FILE = "checkpoint"

_LINE = re.compile(rb'(\w+)\s*:\s*(?:"((?:[^"\\]|\\.)*)"|[-+.\w]+)\s*(?:#.*)?')
_ESCAPE = re.compile(rb"""\\(?:[0-3]?[0-7]{1,2}|x[0-9a-fA-F]{2}|[nrt"'\\])""")


@dataclass
class CheckpointState:
    """The latest checkpoint of a folder, and all those that its Saver was keeping, oldest first."""

    model_checkpoint_path: str
    all_model_checkpoint_paths: list[str]


def read_state(file: Path) -> CheckpointState:
    """The paths as they are written, which may be relative to the file's folder."""
    paths: dict[bytes, list[str]] = {b"model_checkpoint_path": [], b"all_model_checkpoint_paths": []}
    with reporting_damage(file):
        lines = [line.strip() for line in file.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()]
        for number, line in enumerate(lines, 1):
            if not line or line.startswith(b"#"):
                continue
            if not (field := _LINE.fullmatch(line)):
                raise ValueError(f'line {number} is not like model_checkpoint_path: "model.ckpt"')
            if field[1] in paths and field[2]:
                paths[field[1]].append(_unescaped(field[2]))
        latest, kept = paths.values()
        if not latest:
            raise ValueError("it has no model_checkpoint_path")
    return CheckpointState(latest[-1], kept)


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
