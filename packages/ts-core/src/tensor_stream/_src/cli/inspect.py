"""Describe a graph file or a checkpoint: TensorStream's, TensorFlow's, the Ruby gem's or a plugin's."""

import argparse
import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ..formats.checkpoints import open_checkpoint
from ..formats.checkpoints.prefixes import saved_model_file
from ..formats.checkpoints.reader import Checkpoint
from ..formats.graph_files import OUTPUTS, load_graph, locate_graph, read_graph_file
from ..formats.introspection import attributes, written_by
from ..graph import dtypes
from ..graph.errors import NotFoundError, UnimplementedError
from ..graph.graph import Graph
from ..graph.operation import Operation
from ..graph.shapes import describe
from ..graph.tensor import Tensor
from ..ops.basic.stand_ins import describe_unsupported

# What TensorFlow adds for its Saver, conditionals, variables and losses, which nobody feeds or fetches.
_BOOKKEEPING = re.compile(
    r"^save(_\d+)?/(Const|filename|control_dependency|Identity|restore_all)$"
    r"|/(switch_[tf]|pred_id|VarIsInitializedOp|ReadVariableOp(_\d+)?|assert_broadcastable/.*)$"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="a graph file, a SavedModel, or a checkpoint's prefix, file or folder"
    )


def main(arguments: argparse.Namespace) -> None:
    path, checkpoint = Path(arguments.file), None
    is_plugin_graph = locate_graph(path).plugin_format is not None
    if not (path.is_file() and path.suffix == ".meta"):
        with suppress(NotFoundError, *[UnimplementedError] * is_plugin_graph):
            checkpoint = open_checkpoint(arguments.file)
    if is_plugin_graph:
        print(*_graph_report(path, _contents_of(load_graph(path))), sep="\n")
    elif checkpoint is None or saved_model_file(path):
        if not (path.is_file() or saved_model_file(path)):
            raise FileNotFoundError(f"there is no file or checkpoint at {path}")
        print(*_graph_report(path, _graph_def_contents(path)), sep="\n")
    if checkpoint is not None:
        print(*_checkpoint_report(checkpoint), sep="\n")


def _checkpoint_report(checkpoint: Checkpoint) -> Iterator[str]:
    def described(name: str) -> str:
        dtype, shape = checkpoint.entries[name]
        value = f" = {checkpoint[name][()]!s}" if dtype in dtypes.NUMBERS and not shape else ""
        return f"{dtype.name if dtype else 'unsupported'}{describe(shape)}{value}"

    article = "an" if checkpoint.kind[0] in "AEIOU" else "a"
    total = sum(math.prod(entry.shape) for entry in checkpoint.entries.values())
    yield f"{checkpoint.prefix}: {article} {checkpoint.kind} checkpoint of {total:,} values"
    yield from _section("Variables", [(name, described(name)) for name in sorted(checkpoint.entries)])


class _Contents(NamedTuple):
    operations: Mapping[str, Operation]
    used: set[str]  # the nodes that others need, apart from gradients
    op_types: list[str]  # of every node
    collections: Iterable[str]
    outputs: Sequence[Tensor] = ()  # if the file declares them
    signatures: Mapping[str, Any] = {}


def _graph_def_contents(path: Path) -> _Contents:
    from ..formats.graphdef.importing import read_graph_def
    from ..formats.graphdef.nodes import needed_by

    meta_graph = read_graph_file(path)
    nodes = meta_graph.graph_def.node
    with Graph().as_default():
        built = read_graph_def(meta_graph.graph_def, {}, "").operations
    used = {name for node in nodes if not _is_gradient(node.name) for name in needed_by(node)}
    return _Contents(built, used, [node.op for node in nodes], meta_graph.collection_def, (), meta_graph.signature_def)


def _contents_of(graph: Graph) -> _Contents:
    ops = graph.get_operations()
    used = {name for op in ops if not _is_gradient(op.name) for name in _needed_by(op)}
    keys, outputs = graph.get_all_collection_keys(), graph.get_collection(OUTPUTS)
    return _Contents({op.name: op for op in ops}, used, [op.type for op in ops], keys, outputs)


def _needed_by(op: Operation) -> list[str]:
    """Conditionals and loops hold the results of their branches and bodies as attributes."""
    held = [x for value in attributes(op).values() if isinstance(value, tuple) for x in value if isinstance(x, Tensor)]
    return [*(x.op.name for x in (*op.inputs, *held)), *(other.name for other in op.control_inputs)]


def _graph_report(path: Path, contents: _Contents) -> Iterator[str]:
    built, used = contents.operations, contents.used
    shown = [op for name, op in built.items() if not _BOOKKEEPING.search(name) and not _is_gradient(name)]
    ends = [op for op in shown if op.name not in used and not _is_part_of_a_variable(op)]
    actions = [op for op in ends if not op.outputs or written_by(op)]
    outputs = contents.outputs or [y for op in ends if op.inputs and op not in actions for y in op.outputs]

    def outputs_of(*op_types: str) -> list[tuple[str, str]]:
        return _tensors(op.outputs[0] for op in shown if op.type in op_types)

    yield f"{path}: a graph of {len(contents.op_types):,} nodes"
    for key, signature in sorted(contents.signatures.items()):
        sides = ("input", signature.inputs), ("output", signature.outputs)
        rows = [(f"{side} {name}", tensors[name].name) for side, tensors in sides for name in sorted(tensors)]
        yield from () if key.startswith("__") else _section(f"Signature '{key}'", rows)
    yield from _section("Inputs", outputs_of("Placeholder", "PlaceholderWithDefault"))
    yield from _section("Outputs", _tensors(outputs))
    yield from _section("Operations to run", [(op.name, op.type) for op in actions])
    yield from _section("Variables", outputs_of("VariableV2"))
    counts = ", ".join(f"{op_type}({count})" for op_type, count in Counter(contents.op_types).most_common())
    yield from _section("Op types", [(line, "") for line in textwrap.wrap(counts, 100)])
    yield from _section("Collections", [(key, "") for key in sorted(contents.collections)])
    yield from _section("Cannot run here", [(line, "") for line in describe_unsupported(built.values())])


def _is_gradient(name: str) -> bool:
    return any(scope.startswith("gradient") for scope in name.split("/")[:-1])


def _is_part_of_a_variable(op: Operation) -> bool:
    return any(x.op.type == "VariableV2" and op.name.startswith(f"{x.op.name}/") for x in op.inputs[:1])


def _tensors(tensors: Iterable[Tensor]) -> list[tuple[str, str]]:
    return [(tensor.name, str(tensor._spec)) for tensor in tensors]


def _section(title: str, rows: list[tuple[str, str]]) -> Iterator[str]:
    if rows:
        width = max(len(name) for name, _ in rows)
        yield f"{title}:"
        yield from (f"  {name:<{width}}  {text}".rstrip() for name, text in rows)
