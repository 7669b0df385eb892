"""The files that go by a prefix. Other programs may have written some, and a Saver loses none of those."""

import itertools
import json
import logging
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from ..files import PathName, patiently, remove
from .native import is_native
from .safetensors_files import SUFFIX, read_header

INDEX = ".index"
TABLE_MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")  # it ends TensorFlow's indexes, and the files of its format V1

_log = logging.getLogger("tensor_stream")


def checkpoint_exists(checkpoint_prefix: PathName) -> bool:
    """Whether a checkpoint was saved under this prefix, here or by TensorFlow."""
    return saved_at(checkpoint_prefix) is not None


def saved_at(checkpoint_prefix: PathName) -> float | None:
    """When a checkpoint was written, or None if there is none."""
    prefix = os.fsdecode(checkpoint_prefix)
    with suppress(FileNotFoundError):  # another process has just removed it
        files = [file for file in (Path(prefix + SUFFIX), Path(prefix + INDEX)) if file.is_file()] or v1_files(prefix)
        return max((file.stat().st_mtime for file in files), default=None)
    return None


def saved_model_file(folder: Path) -> Path | None:
    """The file of graphs that makes a folder a SavedModel, if it is one."""
    return next(filter(Path.is_file, (folder / "saved_model.pb", folder / "saved_model.pbtxt")), None)


def saved_model_prefix(folder: Path) -> str:
    """The checkpoint of the SavedModel in a folder."""
    return str(folder / "variables" / "variables")


def tensorflows_files(prefix: str) -> list[Path]:
    """The files of the values that TensorFlow has saved under a prefix. Its index comes last."""
    index, shards = Path(prefix + INDEX), _files_like(prefix, r"\.data-\d{5}-of-\d{5}")
    has_index = index.is_file() and (shards or _is_table(index))  # other programs use that suffix too
    return [*v1_files(prefix), *shards, *[index] * bool(has_index)]


def v1_files(prefix: str) -> list[Path]:
    """TensorFlow's first format has one file with the prefix for its name, or shards, which a pattern may stand for."""
    stem = re.sub(r"-\?{5}-of-\d{5}$", "", prefix)
    files = [Path(prefix), *_files_like(stem, r"-\d{5}-of-\d{5}")]
    return [file for file in files if not prefix.endswith(INDEX) and file.is_file() and _is_table(file)]


def _files_like(prefix: str, suffix_pattern: str) -> list[Path]:
    folder, name = os.path.split(prefix)
    try:
        names = os.listdir(folder or ".")  # noqa: PTH208 (a folder may hold too many to make a Path of each)
    except OSError:
        return []
    ending = re.compile(suffix_pattern)
    return sorted(Path(folder, each) for each in names if each.startswith(name) and ending.fullmatch(each, len(name)))


def _is_table(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(TABLE_MAGIC)))
        return file.read(len(TABLE_MAGIC)) == TABLE_MAGIC


def is_json(meta: Path) -> bool:
    """The Ruby gem's `model.meta` is no graph, but a little JSON that says which of its checkpoints is the latest."""
    with suppress(OSError, ValueError, RecursionError), meta.open("rb") as file:
        return isinstance(json.loads(file.read(2**16)), dict)
    return False


def preserve_foreign_weights(prefix: str) -> None:
    """Give a second name to a safetensors file that no Saver wrote, before a Saver replaces it."""
    file = Path(prefix + SUFFIX)
    try:
        if is_native(patiently(lambda: read_header(file)).metadata):
            return
    except (FileNotFoundError, ValueError):
        return
    kept = Path(_spare_prefix(prefix, SUFFIX) + SUFFIX)
    try:
        kept.hardlink_to(file)
    except OSError:
        shutil.copy2(file, kept)
    _log.warning("another program wrote %s, so it is kept as %s", file, kept)


def set_aside_tensorflows(prefix: str, meta: Path) -> None:
    """Give TensorFlow's checkpoint another prefix: it knows nothing of ours, and would go on restoring its own."""
    if not (files := tensorflows_files(prefix)):
        return
    name = os.path.split(prefix)[1]
    spare = _spare_prefix(prefix, files[-1].name.removeprefix(name))
    if meta.is_file() and not is_json(meta):
        shutil.copy2(meta, spare + meta.name.removeprefix(name))  # a save without a graph leaves it in use
    for file in files:
        with suppress(FileNotFoundError):  # another Saver has been quicker
            file.rename(spare + file.name.removeprefix(name))
    _log.warning("TensorFlow also saved a checkpoint as %s, which is kept as %s", prefix, spare)


def _spare_prefix(prefix: str, suffix: str) -> str:
    spares = (f"{prefix}.original{f'-{number}' * (number > 1)}" for number in itertools.count(1))
    return next(spare for spare in spares if not (checkpoint_exists(spare) or os.path.lexists(spare + suffix)))


def remove_checkpoint(
    checkpoint_prefix: PathName, checkpoint_format_version: int = 2, meta_graph_suffix: str = "meta"
) -> None:
    """Delete a checkpoint's files, whether they were saved here or by TensorFlow."""
    prefix = os.fsdecode(checkpoint_prefix)
    for file in reversed(tensorflows_files(prefix)):
        remove(file)
    remove_native(prefix, meta_graph_suffix)


def remove_native(prefix: str, meta_graph_suffix: str) -> None:
    """Delete only what a Saver of ours writes. The graph stays if it may be another program's."""
    remove(Path(prefix + SUFFIX))
    meta = Path(f"{prefix}.{meta_graph_suffix}")
    if not (tensorflows_files(prefix) or is_json(meta)):
        remove(meta)
