"""Writing a folder's `checkpoint` file without a Saver, as scripts that average or select checkpoints do."""

import os
from collections.abc import Iterable
from pathlib import Path

from ...formats.checkpoints.prefixes import saved_at
from ...formats.checkpoints.state import STATE_FILE, write_state
from ...formats.files import PathName
from ...library.train.saver import _absolute


def update_checkpoint_state(
    save_dir: PathName,
    model_checkpoint_path: PathName,
    all_model_checkpoint_paths: Iterable[PathName] | None = None,
    latest_filename: str | None = None,
) -> None:
    """Make a checkpoint the folder's latest, after the others that it is to list."""
    file, latest = (
        Path(os.fsdecode(save_dir), latest_filename or STATE_FILE),
        _absolute(os.fsdecode(model_checkpoint_path)),
    )
    if latest == _absolute(str(file)):
        raise RuntimeError(f"the checkpoint {latest} would collide with the state file")
    earlier = [_absolute(os.fsdecode(path)) for path in all_model_checkpoint_paths or ()]
    write_state(file, [path for path in earlier if path != latest] + [latest])


def get_checkpoint_mtimes(checkpoint_prefixes: Iterable[PathName]) -> list[float]:
    """When each of the checkpoints that exist was written."""
    return [when for when in map(saved_at, checkpoint_prefixes) if when is not None]
