"""Weights that lie in files beside the model. A model must not be able to read any other file."""

import os
from collections.abc import Iterator
from pathlib import Path

import onnx
from onnx import external_data_helper

from ..graphs import all_nodes


def load_external_data(model: onnx.ModelProto, file: Path) -> None:
    """`onnx` follows no link, so each is resolved here, and it is given the real file and the folder that allows it."""
    folders = _own_folders(file)
    for tensor in filter(external_data_helper.uses_external_data, _tensors(model)):
        locations = [entry for entry in tensor.external_data if entry.key == "location"]
        if len(locations) != 1:
            raise ValueError(f"'{tensor.name}' does not name one file")
        real = _real_file(locations[0].value, file)
        if (folder := next(filter(real.is_relative_to, folders), None)) is None:
            raise ValueError(f"{locations[0].value} is a link to {real}, which is outside the model's folder")
        locations[0].value = real.relative_to(folder).as_posix()
        external_data_helper.load_external_data_for_tensor(tensor, str(folder))


def _own_folders(file: Path) -> list[Path]:
    """Where the model seems to be and where it really is, which differ if it is a link."""
    folders = [file.parent.resolve(), file.resolve().parent]
    # Hugging Face's cache links a file into its repository's blobs, and may link it from there into the whole cache's.
    if file.is_symlink() and (blobs := (file.parent / file.readlink()).parent.resolve()).name == "blobs":
        folders += [blobs, blobs.parent.parent / "blobs"]
    return folders


def _real_file(location: str, model: Path) -> Path:
    relative = Path(os.path.normpath(location))
    if relative.anchor or ".." in relative.parts:
        raise ValueError(f"{location} is outside the model's folder")
    for folder in model.parent, model.resolve().parent:
        if (folder / relative).is_file():
            return (folder / relative).resolve()
    raise ValueError(f"there is no file {model.parent / relative}")


def _tensors(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    nodes = all_nodes([*model.graph.node, *(node for function in model.functions for node in function.node)])
    attributes = [each for node in nodes for each in node.attribute]
    graphs = [model.graph, *(each.g for each in attributes if each.HasField("g"))]
    yield from (tensor for graph in graphs for tensor in graph.initializer)
    yield from (each.t for each in attributes if each.HasField("t"))
    sparse = [tensor for graph in graphs for tensor in graph.sparse_initializer]
    sparse += [each.sparse_tensor for each in attributes if each.HasField("sparse_tensor")]
    yield from (part for tensor in sparse for part in (tensor.values, tensor.indices))
