"""Describe a graph file or a checkpoint: TensorStream's, TensorFlow's or the Ruby gem's."""

import argparse
import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ..formats.checkpoints import open_checkpoint
from ..formats.checkpoints.reader import Checkpoint
from ..graph import dtypes
from ..graph.errors import NotFoundError
from ..graph.graph import Graph
from ..graph.operation import Operation
from ..graph.shapes import describe
from ..graph.tensor import Tensor
from ..ops.basic.stand_ins import describe_unsupported

_GRAPH_SUFFIXES = (".meta", ".yaml", ".yml")
# What TensorFlow adds for its Saver, conditionals, variables and losses, which nobody feeds or fetches.
_BOOKKEEPING = re.compile(
    r"^save(_\d+)?/(Const|filename|control_dependency|Identity|restore_all)$"
    r"|/(switch_[tf]|pred_id|VarIsInitializedOp|ReadVariableOp(_\d+)?|assert_broadcastable/.*)$"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a graph file, or a checkpoint's prefix, file or folder")


def main(arguments: argparse.Namespace) -> None:
    path, checkpoint = Path(arguments.file), None
    if not (path.is_file() and path.suffix in _GRAPH_SUFFIXES):
        with suppress(NotFoundError):
            checkpoint = open_checkpoint(arguments.file)
    if checkpoint is None and not (path.is_file() or (path / "model.yaml").is_file()):
        raise FileNotFoundError(f"there is no file or checkpoint at {path}")
    if checkpoint is None or (checkpoint.kind == "Ruby" and (path / "model.yaml").is_file()):
        print(*_graph_report(path), sep="\n")
    if checkpoint is not None:
        print(*_checkpoint_report(checkpoint), sep="\n")


def _checkpoint_report(checkpoint: Checkpoint) -> Iterator[str]:
    def described(name: str) -> str:
        dtype, shape = checkpoint.entries[name]
        value = f" = {checkpoint[name][()]!s}" if dtype in dtypes.NUMBERS and not shape else ""
        return f"{dtype.name if dtype else 'unsupported'}{describe(shape)}{value}"

    total = sum(math.prod(entry.shape) for entry in checkpoint.entries.values())
    yield f"{checkpoint.prefix}: a {checkpoint.kind} checkpoint of {total:,} values"
    yield from _section("Variables", [(name, described(name)) for name in sorted(checkpoint.entries)])


def _graph_report(path: Path) -> Iterator[str]:
    from ..formats.graph_files import read_graph_file
    from ..formats.graphdef.importing import read_graph_def
    from ..formats.graphdef.nodes import needed_by, written_by

    meta_graph = read_graph_file(path)
    nodes = meta_graph.graph_def.node
    with Graph().as_default():
        built = read_graph_def(meta_graph.graph_def, {}, "").operations
    used = {name for node in nodes if not _is_gradient(node.name) for name in needed_by(node)}
    shown = [op for name, op in built.items() if not _BOOKKEEPING.search(name) and not _is_gradient(name)]
    ends = [op for op in shown if op.name not in used and not _is_part_of_a_variable(op)]
    actions = [op for op in ends if not op.outputs or written_by(op)]

    def outputs_of(*op_types: str) -> list[tuple[str, str]]:
        return _tensors(op.outputs[0] for op in shown if op.type in op_types)

    yield f"{path}: a graph of {len(nodes):,} nodes"
    yield from _section("Inputs", outputs_of("Placeholder", "PlaceholderWithDefault"))
    yield from _section("Outputs", _tensors(y for op in ends if op.inputs and op not in actions for y in op.outputs))
    yield from _section("Operations to run", [(op.name, op.type) for op in actions])
    yield from _section("Variables", outputs_of("VariableV2"))
    counts = ", ".join(f"{op_type}({count})" for op_type, count in Counter(n.op for n in nodes).most_common())
    yield from _section("Op types", [(line, "") for line in textwrap.wrap(counts, 100)])
    yield from _section("Collections", [(key, "") for key in sorted(meta_graph.collection_def)])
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
