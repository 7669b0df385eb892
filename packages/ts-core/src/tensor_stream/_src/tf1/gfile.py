"""Local files, with TensorFlow's function names and error classes."""

import codecs
import glob
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from stat import S_ISDIR
from typing import IO, Any, NamedTuple, Self

from ..graph import errors
from ..namespaces import on_first_use

__getattr__ = on_first_use(__name__)

__all__ = [
    "Copy",
    "DeleteRecursively",
    "Exists",
    "FastGFile",
    "GFile",
    "Glob",
    "IsDirectory",
    "ListDirectory",
    "MakeDirs",
    "MkDir",
    "Open",
    "Remove",
    "Rename",
    "Stat",
    "Walk",
]

_Name = str | bytes | os.PathLike[str]

_ERRORS: dict[type[OSError], type[errors.OpError]] = {
    FileNotFoundError: errors.NotFoundError,
    PermissionError: errors.PermissionDeniedError,
}


class _Statistics(NamedTuple):
    length: int
    mtime_nsec: int
    is_directory: bool


def _local(name: _Name) -> str:
    path = os.fsdecode(name).removeprefix("file://")
    if re.match(r"[a-z][a-z0-9]+://", path):
        raise errors.UnimplementedError(None, None, f"{path} is a URL, and tf.gfile handles only local files")
    return path


@contextmanager
def _op_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _ERRORS.get(type(error), errors.FailedPreconditionError)(None, None, str(error)) from None


class GFile:
    """An open file. It writes both text and bytes, and reads bytes if its mode has a "b", or else UTF-8 text."""

    _file: IO[bytes]

    def __init__(self, name: _Name, mode: str = "r") -> None:
        self.name, self.mode = name, mode
        access = mode.replace("b", "")
        if access not in ("r", "w", "a", "r+", "w+", "a+"):
            raise errors.InvalidArgumentError(None, None, f"a mode is r, w or a, then perhaps + and b; not {mode!r}")
        self._decoder = None if "b" in mode else codecs.getincrementaldecoder("utf-8")()
        with _op_errors():
            self._file = Path(_local(name)).open(f"{access}b")  # noqa: SIM115

    def read(self, n: int = -1) -> Any:
        """Up to `n` bytes, or all that is left. Text runs on to the end of a character."""
        data = self._allowing("reading").read(n)
        if self._decoder is None:
            return data
        text = self._decoder.decode(data)
        while self._decoder.getstate()[0]:
            more = self._file.read(1)
            text += self._decoder.decode(more, final=not more)
        return text

    def readline(self) -> Any:
        """The next line, or an empty one at the end. A line of text ends in "\\n", whatever system wrote it."""
        line = self._allowing("reading").readline()
        return line if self._decoder is None else line.decode().replace("\r\n", "\n")

    def readlines(self) -> list[Any]:
        """The lines that are left."""
        return list(self)

    def write(self, file_content: Any) -> None:
        """Write bytes, or text as UTF-8."""
        with _op_errors():
            self._allowing("writing").write(file_content.encode() if isinstance(file_content, str) else file_content)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> None:
        """Move to a position, in bytes."""
        self._file.seek(offset, whence)

    def seekable(self) -> bool:
        """Whether `seek` works."""
        return self._file.seekable()

    def tell(self) -> int:
        """The position, in bytes."""
        return self._file.tell()

    def size(self) -> int:
        """The file's length in bytes."""
        if not self.closed:
            self.flush()
        return Stat(self.name).length

    def flush(self) -> None:
        """Hand what has been written to the system."""
        with _op_errors():
            self._file.flush()

    def close(self) -> None:
        """Flush and close."""
        with _op_errors():
            self._file.close()

    @property
    def closed(self) -> bool:
        return self._file.closed

    def _allowing(self, use: str) -> IO[bytes]:
        if not (self._file.readable() if use == "reading" else self._file.writable()):
            raise errors.PermissionDeniedError(None, None, f"{_local(self.name)} is not open for {use}")
        return self._file

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if line := self.readline():
            return line
        raise StopIteration

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        if hasattr(self, "_file"):  # `GFile(name).read()` is the usual idiom, so it must not warn
            self._file.close()


FastGFile = Open = GFile


def Exists(filename: _Name) -> bool:
    """Whether there is a file or a folder of this name."""
    return os.path.exists(_local(filename))  # noqa: PTH110, as Path("") is the current folder


def IsDirectory(dirname: _Name) -> bool:
    """Whether there is a folder of this name."""
    return Exists(dirname) and Path(_local(dirname)).is_dir()


@_op_errors()
def Stat(filename: _Name) -> _Statistics:
    """A file's `length`, `mtime_nsec` and `is_directory`."""
    found = Path(_local(filename)).stat()
    return _Statistics(found.st_size, found.st_mtime_ns, S_ISDIR(found.st_mode))


def Glob(filename: _Name | Iterable[_Name]) -> list[str]:
    """The paths that match a pattern, or any of several; sorted for each pattern."""
    patterns = [filename] if isinstance(filename, str | bytes | os.PathLike) else filename
    return [path for each in patterns for path in sorted(glob.glob(_local(each), include_hidden=True))]  # noqa: PTH207


@_op_errors()
def ListDirectory(dirname: _Name) -> list[str]:
    """The names in a folder, sorted."""
    if not IsDirectory(dirname):
        raise errors.NotFoundError(None, None, f"there is no folder {_local(dirname)!r}")
    return sorted(path.name for path in Path(_local(dirname)).iterdir())


def Walk(top: _Name, in_order: bool = True) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each folder under `top`, with the names of its folders and its files. `in_order` puts parents first."""
    return os.walk(_local(top), topdown=in_order)


@_op_errors()
def MkDir(dirname: _Name) -> None:
    """Make a folder, unless it exists. Its parent must exist."""
    Path(_local(dirname)).mkdir(exist_ok=True)


@_op_errors()
def MakeDirs(dirname: _Name) -> None:
    """Make a folder and its parents, unless they exist."""
    Path(_local(dirname)).mkdir(parents=True, exist_ok=True)


@_op_errors()
def Copy(oldpath: _Name, newpath: _Name, overwrite: bool = False) -> None:
    """Copy a file."""
    shutil.copyfile(_local(oldpath), _destination(newpath, overwrite))


@_op_errors()
def Rename(oldname: _Name, newname: _Name, overwrite: bool = False) -> None:
    """Move a file or a folder."""
    Path(_local(oldname)).replace(_destination(newname, overwrite))


def _destination(name: _Name, overwrite: bool) -> str:
    if not overwrite and Exists(name):
        raise errors.AlreadyExistsError(None, None, f"{_local(name)} exists; pass overwrite=True to replace it")
    return _local(name)


@_op_errors()
def Remove(filename: _Name) -> None:
    """Delete a file."""
    path = Path(_local(filename))
    if path.is_dir() and not path.is_symlink():  # Windows and macOS would call this a lack of permission
        raise errors.FailedPreconditionError(None, None, f"{_local(filename)!r} is a folder, not a file")
    path.unlink()


@_op_errors()
def DeleteRecursively(dirname: _Name) -> None:
    """Delete a folder with all that it holds, or a file. What a link points to is kept."""
    if IsDirectory(dirname) and not Path(_local(dirname)).is_symlink():
        shutil.rmtree(_local(dirname))
    else:
        Remove(dirname)
