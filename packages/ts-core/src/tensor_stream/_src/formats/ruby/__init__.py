"""The Ruby gem's graphs and checkpoints. This is a built-in plugin, written on the public API alone.

The readers need PyYAML, so they are imported late.
"""

import re
from pathlib import Path

from tensor_stream.extend import CheckpointFormat, GraphFormat, SavedValues, hookimpl

_BYTE_ORDER_MARK = re.compile(rb"^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)")


class RubyGraphs(GraphFormat):
    name, suffixes = "Ruby", (".yaml", ".yml")

    def locate(self, path: Path) -> Path | None:
        """A checkpoint's folder stands for its graph, and so does its `model.meta`, which is JSON."""
        if not path.is_file():
            return super().locate(path / "model.yaml")
        if path.name == "model.meta" and _start_of(path).startswith(b"{"):
            return path.with_suffix(".yaml")
        return path if path.suffix != ".ckpt" and _start_of(path).startswith(b"-") else super().locate(path)

    def read(self, file: Path) -> None:
        from .graphs import build_graph

        build_graph(file)


class RubyCheckpoints(CheckpointFormat):
    name, suffixes = "Ruby", (".ckpt",)

    def locate(self, path: Path) -> Path | None:
        """Other libraries use the suffix too, so a file must also start as the gem's do."""
        if super().locate(path):
            return path if _start_of(path).startswith((b"---", b"variables:")) else None
        return path if (path / "model.meta").is_file() and any(path.glob("model-*.ckpt")) else None

    def read(self, file: Path) -> SavedValues:
        from .checkpoints import RubyValues

        return RubyValues(file)


@hookimpl
def ts_file_formats() -> list[GraphFormat | CheckpointFormat]:
    return [RubyGraphs(), RubyCheckpoints()]


def _start_of(file: Path) -> bytes:
    """Its first characters, whether it is in UTF-8 or UTF-16."""
    with file.open("rb") as opened:
        return _BYTE_ORDER_MARK.sub(b"", opened.read(32)).replace(b"\0", b"")
