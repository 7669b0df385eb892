"""`tf.gfile`, with the names of TensorFlow 1.14 and later."""

from collections.abc import Iterable, Iterator

from ...namespaces import on_first_use
from .. import gfile
from ..gfile import GFile, _Name, _Statistics

__getattr__ = on_first_use(__name__)

__all__ = [
    "GFile",
    "copy",
    "exists",
    "glob",
    "isdir",
    "listdir",
    "makedirs",
    "mkdir",
    "remove",
    "rename",
    "rmtree",
    "stat",
    "walk",
]


def exists(path: _Name) -> bool:
    """As `tf.gfile.Exists`."""
    return gfile.Exists(path)


def isdir(path: _Name) -> bool:
    """As `tf.gfile.IsDirectory`."""
    return gfile.IsDirectory(path)


def stat(path: _Name) -> _Statistics:
    """As `tf.gfile.Stat`."""
    return gfile.Stat(path)


def glob(pattern: _Name | Iterable[_Name]) -> list[str]:
    """As `tf.gfile.Glob`."""
    return gfile.Glob(pattern)


def listdir(path: _Name) -> list[str]:
    """As `tf.gfile.ListDirectory`."""
    return gfile.ListDirectory(path)


def walk(top: _Name, topdown: bool = True) -> Iterator[tuple[str, list[str], list[str]]]:
    """As `tf.gfile.Walk`."""
    return gfile.Walk(top, topdown)


def mkdir(path: _Name) -> None:
    """As `tf.gfile.MkDir`."""
    gfile.MkDir(path)


def makedirs(path: _Name) -> None:
    """As `tf.gfile.MakeDirs`."""
    gfile.MakeDirs(path)


def copy(src: _Name, dst: _Name, overwrite: bool = False) -> None:
    """As `tf.gfile.Copy`."""
    gfile.Copy(src, dst, overwrite)


def rename(src: _Name, dst: _Name, overwrite: bool = False) -> None:
    """As `tf.gfile.Rename`."""
    gfile.Rename(src, dst, overwrite)


def remove(path: _Name) -> None:
    """As `tf.gfile.Remove`."""
    gfile.Remove(path)


def rmtree(path: _Name) -> None:
    """As `tf.gfile.DeleteRecursively`."""
    gfile.DeleteRecursively(path)
