"""The classes through which a plugin adds a file format."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..graph.dtypes import Array, DType
from ..graph.tensor import Tensor

if TYPE_CHECKING:
    from pathlib import Path  # slow to import


class FileFormat:
    name: str = ""  # as messages show it, such as "ONNX"
    suffixes: tuple[str, ...] = ()  # in lower case, with the dot

    def locate(self, path: Path) -> Path | None:
        """The file to read if `path` is in this format, and otherwise None. By default its suffix decides.

        It is asked about the paths of other formats too, so it must be quick and need no optional package.
        """
        return path if path.name.lower().endswith(self.suffixes) and path.is_file() else None


class GraphFormat(FileFormat):
    """A kind of graph file, for `tf.load_graph`, `tf.train.import_meta_graph` and `tensor-stream inspect`."""

    def read(self, file: Path) -> Sequence[Tensor] | None:
        """Build the file's graph in the default graph, which is new. Raise ValueError if the file is damaged.

        The result is the outputs that the file declares, if it does. They become the collection "outputs".
        """
        raise NotImplementedError

    def write(self, session: Any, inputs: Sequence[Tensor], outputs: Sequence[Tensor], file: Path) -> None:
        """Write the graph from `inputs` to `outputs`, with the values of its variables in a `tf.Session`. Optional."""
        raise NotImplementedError(f"{self.name} files can be read, but not written")


class CheckpointFormat(FileFormat):
    """A kind of checkpoint, for `Saver.restore`, `tf.train.load_checkpoint` and `tensor-stream inspect`."""

    def read(self, file: Path) -> Mapping[str, Array]:
        """The arrays by name. Raise ValueError if the file is damaged."""
        raise NotImplementedError


class SavedValues(dict[str, Array]):
    """A result of `CheckpointFormat.read`, to subclass if the format's names or dtypes are not the variables' own."""

    def for_variable(self, name: str, dtype: DType) -> Array | None:
        """The array with which to restore a variable, or None if there is none."""
        return self.get(name)
