"""A folder's checkpoints: where those that its state file lists are now, and which is the latest."""

import logging
import ntpath
import os
import posixpath
from pathlib import Path

from ..files import PathName, patiently
from .prefixes import INDEX, checkpoint_exists
from .safetensors_files import SUFFIX
from .state import STATE_FILE, CheckpointState, read_state

_log = logging.getLogger("tensor_stream")


def get_checkpoint_state(checkpoint_dir: PathName, latest_filename: str | None = None) -> CheckpointState | None:
    """A folder's `model_checkpoint_path` and `all_model_checkpoint_paths`, or None if nothing was saved there."""
    folder = os.fsdecode(checkpoint_dir)
    file = Path(folder, latest_filename or STATE_FILE)
    if not file.is_file():
        return None
    state = patiently(lambda: read_state(file))
    kept, latest = state.all_model_checkpoint_paths, state.model_checkpoint_path
    originals = {_original_of(folder, paths) for paths in (kept, [*kept, latest]) if paths}

    def located(path: str) -> str:
        return _joined(folder, ntpath.basename(path) if ntpath.dirname(path) in originals else path)

    return CheckpointState(located(latest), [located(path) for path in kept])


def _original_of(folder: str, paths: list[str]) -> str | None:
    """The folder of the last path, if `folder` has been moved or copied from there, perhaps from Windows.

    TensorFlow often lists absolute paths. In a copy they lead to the original, which may have changed or gone.
    """
    original, latest = ntpath.dirname(paths[-1]), _joined(folder, paths[-1])
    is_inside = not Path(original).is_absolute() and ".." not in Path(original).parts
    if not original or (is_inside and checkpoint_exists(latest)):
        return None
    if Path(folder, original).resolve() == Path(folder).resolve():
        return None
    names = dict.fromkeys(ntpath.basename(path) for path in reversed(paths) if ntpath.dirname(path) == original)
    return original if any(checkpoint_exists(_joined(folder, name)) for name in names) else None


def _joined(folder: str, path: str) -> str:
    """Windows has two separators. This keeps to the folder's, so that a prefix is spelt as `Saver.save` gave it."""
    if os.sep in folder or os.path.splitdrive(path)[0]:
        return os.path.join(folder, path)  # noqa: PTH118 (a Path would respell it)
    return posixpath.join(folder, path)


def latest_checkpoint(checkpoint_dir: PathName, latest_filename: str | None = None) -> str | None:
    """The prefix of the checkpoint last saved in a folder, or None if there is none.

    If its files are gone, this logs a warning, and gives the latest of those before it that is still there.
    """
    file = Path(os.fsdecode(checkpoint_dir), latest_filename or STATE_FILE)
    while version := _version_of(file):
        state = get_checkpoint_state(checkpoint_dir, latest_filename)
        if state and checkpoint_exists(state.model_checkpoint_path):
            return state.model_checkpoint_path
        # Another process's Saver lists a new checkpoint before it removes an old one, so look again if it changed.
        if state and _version_of(file) == version:
            earlier = next(filter(checkpoint_exists, reversed(state.all_model_checkpoint_paths)), None)
            outcome = f"the latest that is left is {earlier}" if earlier else "no earlier one is left"
            _log.warning("%s names the checkpoint %s, which is gone; %s", file, state.model_checkpoint_path, outcome)
            return earlier
    if latest_filename is None and (unlisted := _checkpoint_files_in(file.parent)):
        _log.warning("there is no file %s to name the latest checkpoint, though there is %s", file, unlisted[-1])
    return None


def _version_of(file: Path) -> tuple[int, int] | None:
    """Something that changes whenever the file is replaced, or None if there is no such file."""
    if not file.is_file():
        return None
    status = file.stat()
    return status.st_ino, status.st_ctime_ns


def _checkpoint_files_in(folder: Path) -> list[Path]:
    """The main file of each checkpoint in a folder, whether or not it is listed."""
    return sorted([*folder.glob(f"*{SUFFIX}"), *folder.glob(f"*{INDEX}")]) if folder.is_dir() else []
