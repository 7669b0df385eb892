"""Keeps PoCL away from a kernel cache that it cannot use.

PoCL lists no device if it cannot write to its cache, and aborts the process if it reads a damaged entry. So each
program has a receipt: a random mark that is part of its source, and the checksums of its entry. Unless the receipt is
there and true, the program gets a new mark, and so a new entry.
"""

import atexit
import hashlib
import json
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PLATFORM = "Portable Computing Language"

_VARIABLE = "POCL_CACHE_DIR"
_SHELVES = "[A-Z][A-Z]"  # PoCL keeps each entry in one of these folders
_CLOCK_SLACK = 2  # seconds by which a file's time may be early


@contextmanager
def writable_folder() -> Iterator[Path]:
    """Gives the cache's folder, for PoCL to start in. If the usual one cannot be written, it is a temporary one."""
    chosen, caches = os.environ.get(_VARIABLE), os.environ.get("XDG_CACHE_HOME")
    usual = Path(chosen) if chosen else Path(caches or Path(os.environ.get("HOME", "/tmp"), ".cache"), "pocl", "kcache")
    if _is_writable(usual.absolute()):
        yield usual.absolute()
        return
    folder, owner = tempfile.mkdtemp(prefix="ts-kernels-"), os.getpid()
    atexit.register(lambda: shutil.rmtree(folder, ignore_errors=True) if os.getpid() == owner else None)
    os.environ[_VARIABLE] = folder
    try:
        yield Path(folder)
    finally:
        del os.environ[_VARIABLE]
        os.environ.update({_VARIABLE: chosen} if chosen else {})


def _is_writable(folder: Path) -> bool:
    try:
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        folders = [nearest, *folder.glob(_SHELVES)]
        return all(path.is_dir() and os.access(path, os.W_OK | os.X_OK) for path in folders)
    except OSError:
        return False


class Receipt:
    """For one program, which must be built with `mark` added to its source."""

    def __init__(self, folder: Path, *identity: str) -> None:
        self._folder, self._began = folder, time.time() - _CLOCK_SLACK
        self._path = folder / "receipts" / hashlib.sha256(repr(identity).encode()).hexdigest()
        kept = self._kept_name()
        self._name, self._is_written = kept or f"mark_{os.urandom(8).hex()}", bool(kept)
        self.mark = f"\n\nkernel void {self._name}() {{}}"

    def _kept_name(self) -> str | None:
        with suppress(OSError, ValueError, TypeError, AttributeError):
            name, checksums = json.loads(self._path.read_bytes())
            if name.isidentifier() and all(_checksum(self._folder / file) == kept for file, kept in checksums.items()):
                return str(name)
        return None

    def write(self) -> None:
        """Call this once the program has run, since PoCL compiles each kernel at its first launch."""
        if self._is_written:
            return
        self._is_written = True
        with suppress(OSError):  # the next process will build it again
            files = [file for entry in self._entries() for file in (entry / "program.bc", *entry.rglob("*.so"))]
            checksums = {str(file.relative_to(self._folder)): _checksum(file) for file in files}
            self._path.parent.mkdir(exist_ok=True)
            draft = self._path.with_name(self._name)
            draft.write_text(json.dumps([self._name, checksums]))
            draft.replace(self._path)

    def _entries(self) -> Iterator[Path]:
        for shelf in filter(self._is_new, self._folder.glob(_SHELVES)):
            for entry in filter(self._is_new, shelf.iterdir()):
                with suppress(FileNotFoundError):  # another process is still making it
                    if self._name.encode() in (entry / "program.bc").read_bytes():
                        yield entry

    def _is_new(self, path: Path) -> bool:
        return path.stat().st_mtime >= self._began


def _checksum(file: Path) -> int:
    return zlib.crc32(file.read_bytes())
