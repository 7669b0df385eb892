"""Writing a file so that a kill or a full disk leaves either all of the old one or all of the new."""

import errno
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias, TypeVar

from ..graph import errors

PathName: TypeAlias = str | bytes | os.PathLike[str]

_Result = TypeVar("_Result")

_UNFINISHED = ".tensor-stream-{}.partial"
_PATIENCE = 2.0  # in seconds


def write_atomically(path: PathName, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


@contextmanager
def replacing(path: PathName) -> Iterator[BinaryIO]:
    """A new file beside `path`, which takes its place if the block ends well. What killed writers left is removed."""
    target = Path(os.fsdecode(path))
    unfinished = _unfinished_beside(target)
    try:
        with reporting_write_errors(target), _writing(unfinished):
            with unfinished.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _replace(unfinished, target)
    finally:
        with suppress(OSError):
            unfinished.unlink()


@contextmanager
def reporting_write_errors(target: Path) -> Iterator[None]:
    """Name `target` in an OSError, and turn one for a full disk into ResourceExhaustedError."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise errors.ResourceExhaustedError(None, None, f"cannot write {target}: {error.strerror}") from error
        raise OSError(error.errno, error.strerror, str(target)) from error


def _unfinished_beside(file: Path) -> Path:
    return file.with_name(_UNFINISHED.format(os.urandom(8).hex()))


def _remove_unfinished(folder: Path) -> None:
    for leftover in folder.glob(_UNFINISHED.format("*")):
        with suppress(OSError):
            if not leftover.with_suffix(".lock").exists():  # a live writer's, on Windows
                leftover.unlink()


if sys.platform == "win32":
    # A file that is open cannot be replaced or removed. Most readers are done in a moment. A checkpoint's reader may
    # stay for ever, but it lets its file be renamed.

    def patiently(act: Callable[[], _Result], seconds: float = _PATIENCE) -> _Result:
        """Do something to a file that another thread or process may be using for a moment."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(PermissionError):
                return act()
            time.sleep(0.01)
        return act()

    def remove(file: Path) -> None:
        """Remove a file if it exists. One that is still being read loses its name now, and goes at a later write."""
        if not (file.is_file() and os.access(file, os.W_OK)):
            file.unlink(missing_ok=True)  # which says what is wrong, if anything is
            return
        hidden = _unfinished_beside(file)
        with suppress(FileNotFoundError):
            patiently(lambda: file.rename(hidden))
        with suppress(OSError):
            hidden.unlink()

    def _replace(new: Path, target: Path) -> None:
        with suppress(PermissionError):
            patiently(lambda: new.replace(target), _PATIENCE / 8)
            return
        # No writer removes a file of this name, so a kill between the two renamings loses nothing.
        previous = target.with_name(f"{target.name}.previous-{os.urandom(4).hex()}")
        if os.access(target, os.W_OK) and target.is_file():
            with suppress(FileNotFoundError, PermissionError):  # another writer was quicker, or the reader forbids it
                target.rename(previous)
        try:
            patiently(lambda: new.replace(target))
        except BaseException:
            with suppress(OSError):
                previous.rename(target)
            raise
        remove(previous)

    @contextmanager
    def _writing(unfinished: Path) -> Iterator[None]:
        """The system deletes a writer's lock file when it ends, even by a kill."""
        _remove_unfinished(unfinished.parent)
        descriptor = os.open(unfinished.with_suffix(".lock"), os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        try:
            yield
        finally:
            os.close(descriptor)

else:
    import fcntl

    def patiently(act: Callable[[], _Result]) -> _Result:
        return act()

    def remove(file: Path) -> None:
        file.unlink(missing_ok=True)

    def _replace(new: Path, target: Path) -> None:
        new.replace(target)

    @contextmanager
    def _writing(unfinished: Path) -> Iterator[None]:
        """Writers share a lock on the folder, so one that can have it alone knows that the others are dead."""
        descriptor = os.open(unfinished.parent, os.O_RDONLY)
        try:
            with suppress(OSError):  # another writer is at work, or the file system has no locks
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _remove_unfinished(unfinished.parent)
            with suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_SH)
            yield
            with suppress(OSError):  # not every file system can sync a folder
                os.fsync(descriptor)
        finally:
            os.close(descriptor)
