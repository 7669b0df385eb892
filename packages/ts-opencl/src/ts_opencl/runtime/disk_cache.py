"""Built programs on disk, found by the name of any of their kernels. An entry that is damaged is simply not found."""

import hashlib
import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


class DiskCache:
    """Each kernel has a file that names its program's. A folder that cannot be written only costs later builds."""

    def __init__(self, folder: Path, *identity: str) -> None:
        self.folder = folder / hashlib.sha256(repr(identity).encode()).hexdigest()[:16]

    def entry_of(self, kernel: str) -> str | None:
        with suppress(OSError, ValueError):
            name, _, entry = (self.folder / kernel).read_text().partition(" ")
            return entry if name == kernel and entry.isalnum() else None
        return None

    def read(self, entry: str) -> bytes | None:
        with suppress(OSError, zlib.error):
            contents = zlib.decompress((self.folder / entry).read_bytes())
            return contents if _name_of(contents) == entry else None
        return None

    def write(self, kernels: Iterable[str], contents: bytes) -> None:
        with suppress(OSError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._replace(entry := _name_of(contents), zlib.compress(contents, 1))
            for kernel in kernels:
                self._replace(kernel, f"{kernel} {entry}".encode())

    def _replace(self, name: str, contents: bytes) -> None:
        """In one act, as other processes may be reading. Windows refuses if one is, and then its file serves."""
        draft = self.folder / f"{os.urandom(8).hex()}.partial"
        try:
            draft.write_bytes(contents)
            with suppress(PermissionError):
                draft.replace(self.folder / name)
        finally:
            draft.unlink(missing_ok=True)


def _name_of(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:32]
