"""Finding and opening checkpoints: TensorStream's own, TensorFlow's and the Ruby gem's.

A checkpoint goes by a prefix, to which each of its files adds a suffix. It stays a string, as it may end in a slash.
"""

import glob
import os
import re
from pathlib import Path, PureWindowsPath

from ...graph import errors
from ..files import PathName
from .native import SUFFIX, NativeCheckpoint
from .reader import Checkpoint
from .state import STATE_FILE, CheckpointState, read_state

FILE_SUFFIX = re.compile(r"\.(safetensors|index|meta|data-\d{5}-of-\d{5})$")


def open_checkpoint(path: PathName) -> Checkpoint:
    """A checkpoint of any kind, given its prefix, one of its files, or the folder in which it is the latest."""
    name = os.fsdecode(path)
    prefix = _prefix_for(name)
    if prefix is not None and Path(prefix + SUFFIX).is_file():
        return NativeCheckpoint(prefix)
    # The other readers need the `exchange` extra, so they are imported late.
    if prefix is not None:
        from .tensorflow import TensorFlowCheckpoint

        return TensorFlowCheckpoint(prefix)
    place = Path(name)
    if place.is_file() and ".ckpt" in place.name:
        from .tensorflow import refuse_single_file

        refuse_single_file(place)
    is_ruby_folder = (place / "model.meta").is_file() and any(place.glob("model-*.ckpt"))
    if not (is_ruby_folder or (place.is_file() and place.suffix == ".ckpt")):
        raise errors.NotFoundError(None, None, f"there is no checkpoint at {name}")
    from ..ruby.checkpoints import RubyCheckpoint

    return RubyCheckpoint(place)


def _prefix_for(name: str) -> str | None:
    for prefix in (name, FILE_SUFFIX.sub("", name)):
        if checkpoint_exists(prefix):
            return prefix
    is_state_file = Path(name).name == STATE_FILE and Path(name).is_file()
    return latest_checkpoint(Path(name).parent if is_state_file else name)


def checkpoint_exists(checkpoint_prefix: PathName) -> bool:
    """Whether a checkpoint was saved under this prefix, here or by TensorFlow."""
    return _main_file(checkpoint_prefix) is not None


def saved_at(prefix: PathName) -> float | None:
    """When a checkpoint was written, or None if there is none."""
    file = _main_file(prefix)
    return file.stat().st_mtime if file else None


def _main_file(prefix: PathName) -> Path | None:
    files = (Path(os.fsdecode(prefix) + suffix) for suffix in (SUFFIX, ".index"))
    return next((file for file in files if file.is_file()), None)


def remove_checkpoint(
    checkpoint_prefix: PathName, checkpoint_format_version: int = 2, meta_graph_suffix: str = "meta"
) -> None:
    """Delete a checkpoint's files."""
    prefix = os.fsdecode(checkpoint_prefix)
    index = Path(f"{prefix}.index")
    shards = index.parent.glob(glob.escape(index.name.removesuffix("index")) + "data-?????-of-?????")
    for file in [Path(prefix + SUFFIX), index, *shards, Path(f"{prefix}.{meta_graph_suffix}")]:
        file.unlink(missing_ok=True)


def get_checkpoint_state(checkpoint_dir: PathName, latest_filename: str | None = None) -> CheckpointState | None:
    """A folder's `model_checkpoint_path` and `all_model_checkpoint_paths`, or None if nothing was saved there."""
    folder = os.fsdecode(checkpoint_dir)
    file = Path(folder, latest_filename or STATE_FILE)
    if not file.is_file():
        return None
    state = read_state(file)
    kept = [_located(folder, path) for path in state.all_model_checkpoint_paths]
    return CheckpointState(_located(folder, state.model_checkpoint_path), kept)


def _located(folder: str, path: str) -> str:
    """TensorFlow often lists absolute paths, which are wrong once the folder has moved, perhaps from Windows."""
    listed, moved = (os.path.join(folder, name) for name in (path, PureWindowsPath(path).name))  # noqa: PTH118
    return moved if not checkpoint_exists(listed) and checkpoint_exists(moved) else listed


def latest_checkpoint(checkpoint_dir: PathName, latest_filename: str | None = None) -> str | None:
    """The prefix of the checkpoint last saved in a folder, or None if there is none."""
    state = get_checkpoint_state(checkpoint_dir, latest_filename)
    return state.model_checkpoint_path if state and checkpoint_exists(state.model_checkpoint_path) else None
