"""Opening checkpoints: TensorStream's own, any safetensors file, TensorFlow's, and those that plugins add.

A checkpoint goes by a prefix, to which each of its files adds a suffix. It stays a string, as it may end in a slash.
"""

import logging
import math
import os
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from ...graph import errors
from ..files import PathName, patiently
from .folders import get_checkpoint_state, latest_checkpoint
from .from_plugins import open_plugin_checkpoint
from .native import NativeCheckpoint, is_native
from .other_formats import refuse_other_format
from .prefixes import (
    INDEX,
    checkpoint_exists,
    is_json,
    remove_checkpoint,
    saved_at,
    saved_model_file,
    saved_model_prefix,
    tensorflows_files,
    v1_files,
)
from .reader import Checkpoint, reporting_damage
from .safetensors_files import SUFFIX, SafetensorsCheckpoint, read_header
from .state import STATE_FILE

__all__ = ["checkpoint_exists", "get_checkpoint_state", "latest_checkpoint", "open_checkpoint", "remove_checkpoint"]

FILE_SUFFIX = re.compile(r"\.(safetensors|index|meta|data-\d{5}-of-\d{5})$")

_log = logging.getLogger("tensor_stream")


def open_checkpoint(path: PathName) -> Checkpoint:
    """Any checkpoint, given its prefix, one of its files, the folder in which it is the latest, or a SavedModel."""
    name = os.fsdecode(path)
    while (prefix := _prefix_for(name)) is not None:
        try:
            return patiently(partial(_open_prefix, prefix, name.removeprefix(prefix)))
        except (FileNotFoundError, errors.OpError):
            if checkpoint_exists(prefix):  # otherwise another process's Saver has just removed it
                raise
    place = Path(name)
    with suppress(ValueError):
        if place.is_file() and read_header(place):
            return _open_safetensors(place)
    if (checkpoint := open_plugin_checkpoint(place)) is not None:
        return checkpoint
    refuse_other_format(place)
    raise errors.NotFoundError(None, None, f"there is no checkpoint at {name}")


def _prefix_for(name: str) -> str | None:
    for prefix in (name, FILE_SUFFIX.sub("", name)):
        if checkpoint_exists(prefix):
            return prefix
    place = Path(name)
    if place.name == STATE_FILE and place.is_file():
        return latest_checkpoint(place.parent)
    if saved_model_file(place) and checkpoint_exists(prefix := saved_model_prefix(place)):
        return prefix
    latest, gems = latest_checkpoint(name), place / "model.meta"
    if latest and is_json(gems) and gems.stat().st_mtime > (saved_at(latest) or math.inf):
        problem = f"the Ruby gem seems to have saved in {name} after {latest}; name that prefix, or a .ckpt file"
        raise errors.FailedPreconditionError(None, None, problem)
    return latest


def _open_prefix(prefix: str, suffix: str) -> Checkpoint:
    """If both libraries have saved under a prefix, the suffix of the file that was named chooses, or else the time."""
    ours = Path(prefix + SUFFIX)
    if not ours.is_file() or (suffix.startswith((INDEX, ".data-")) and tensorflows_files(prefix)):
        return _open_tensorflows(prefix)
    checkpoint = _open_safetensors(ours)
    checkpoint.prefix = prefix
    if suffix == SUFFIX or not (theirs := tensorflows_files(prefix)):
        return checkpoint
    # Copying may renew the times of files, but not the time that ours records.
    our_time = min(ours.stat().st_mtime, checkpoint.time)
    newer, older = (theirs[-1], ours) if theirs[-1].stat().st_mtime >= our_time else (ours, theirs[-1])
    _log.warning("two checkpoints have the prefix %s; reading %s, which is newer than %s", prefix, newer, older)
    return checkpoint if newer == ours else _open_tensorflows(prefix)


def _open_safetensors(file: Path) -> Checkpoint:
    with reporting_damage(file):
        try:
            header = read_header(file)
        except ValueError:
            refuse_other_format(file)
            raise
    return NativeCheckpoint(file) if is_native(header.metadata) else SafetensorsCheckpoint(file, header)


def _open_tensorflows(prefix: str) -> Checkpoint:
    if not Path(prefix + INDEX).is_file():
        if not (shards := v1_files(prefix)):
            raise FileNotFoundError(prefix)
        from .tensorflow_v1 import TensorFlowV1Checkpoint  # it needs the `exchange` extra

        return TensorFlowV1Checkpoint(prefix, shards)
    refuse_other_format(Path(prefix + INDEX))
    from .tensorflow import TensorFlowCheckpoint  # it needs the `exchange` extra

    return TensorFlowCheckpoint(prefix)
