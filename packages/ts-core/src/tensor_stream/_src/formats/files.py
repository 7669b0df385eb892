"""Writing a file so that a kill or a full disk leaves either all of the old one or all of the new."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from ..graph import errors

PathName: TypeAlias = str | bytes | os.PathLike[str]

_UNFINISHED = ".tensor-stream-{}.partial"


def write_atomically(path: PathName, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


@contextmanager
def replacing(path: PathName) -> Iterator[BinaryIO]:
    """A new file beside `path`, which takes its place if the block ends well. What killed writers left is removed."""
    target = Path(os.fsdecode(path))
    unfinished = target.with_name(_UNFINISHED.format(os.urandom(8).hex()))
    try:
        with reporting_write_errors(target), _writing_in(target.parent):
            with unfinished.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(target)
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


def _remove_unfinished(folder: Path) -> None:
    for leftover in folder.glob(_UNFINISHED.format("*")):
        with suppress(OSError):
            leftover.unlink()


if sys.platform == "win32":

    @contextmanager
    def _writing_in(folder: Path) -> Iterator[None]:
        _remove_unfinished(folder)  # Windows refuses to remove those that are still open
        yield

else:
    import fcntl

    @contextmanager
    def _writing_in(folder: Path) -> Iterator[None]:
        """Writers share a lock on the folder, so one that can have it alone knows that the others are dead."""
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            with suppress(OSError):  # another writer is at work, or the file system has no locks
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _remove_unfinished(folder)
            with suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_SH)
            yield
            with suppress(OSError):  # not every file system can sync a folder
                os.fsync(descriptor)
        finally:
            os.close(descriptor)
