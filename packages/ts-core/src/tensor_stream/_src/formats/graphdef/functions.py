"""TensorFlow 2's conditionals, loops and calls, whose nodes name functions in the graph's library."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from ...graph import dtypes
from ...graph.graph import Branch
from ...graph.shapes import TensorShape
from ...graph.tensor import Tensor
from ...ops.basic.casts import cast
from ...ops.basic.control import identity
from ...ops.basic.filling import zeros
from ...ops.flow.loops import loop
from ...ops.state.variables import VARIABLE
from .attributes import decode
from .messages import DataType, GraphDef, NodeDef
from .nodes import reference
from .switches import conditional

# Builds a function's nodes for some arguments. A result is None where the function gives an empty Optional.
Call: TypeAlias = Callable[[str, Sequence[Tensor]], list[Any]]

# Inside a function, an input names an output. These are the names for each op that has several.
_BATCH_NORM = ("y", "batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2", "reserve_space_3")
_BATCH_NORM_GRAD = ("x_backprop", "scale_backprop", "offset_backprop", "reserve_space_4", "reserve_space_5")
OUTPUT_NAMES = {
    **dict.fromkeys(("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"), _BATCH_NORM),
    **dict.fromkeys(("FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3"), _BATCH_NORM_GRAD),
    **dict.fromkeys(("SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"), ("loss", "backprop")),
    **dict.fromkeys(("TopK", "TopKV2"), ("values", "indices")),
    **dict.fromkeys(("Unique", "UniqueWithCounts"), ("y", "idx", "count")),
    "BroadcastGradientArgs": ("r0", "r1"),
    "LogMatrixDeterminant": ("sign", "log_abs_determinant"),
    "MaxPoolWithArgmax": ("output", "argmax"),
    "Svd": ("s", "u", "v"),
    "DenseToDenseSetOperation": ("result_indices", "result_values", "result_shape"),
    "Qr": ("q", "r"),
    "TensorListPopBack": ("output_handle", "tensor"),
    **dict.fromkeys(("TensorListConcat", "TensorListConcatV2"), ("tensor", "lengths")),
    "ListDiff": ("out", "idx"),
}
_PARSERS = ("ParseExample", "ParseExampleV2", "ParseSingleExample")
_PARSED = ("sparse_indices", "sparse_values", "sparse_shapes", "dense_values", "ragged_values", "ragged_row_splits")
_LISTS = ("Split", "SplitV", "Unpack", "ShapeN", "IdentityN", "ConcatOffset", "DynamicPartition", "DecodeCSV")


def as_graph_def(function: Any) -> tuple[GraphDef, list[str], list[str | None]]:
    """A function's nodes, the names of its arguments among them, and the inputs that name its results."""
    op_types = {node.name: node.op for node in function.node_def}
    sparse_counts = {x.name: len(x.attr["sparse_types"].list.type) for x in function.node_def if x.op in _PARSERS}

    def respelled(text: str) -> str:
        if text.count(":") != 2:
            return text
        name, output, index = text.split(":")
        if op_types[name] in _PARSERS:
            return reference(name, _PARSED.index(output) * sparse_counts[name] + int(index))
        names = OUTPUT_NAMES.get(op_types[name], ())
        return reference(name, names.index(output) if names else int(index))

    arguments = [argument.name for argument in function.signature.input_arg]
    graph_def = GraphDef(node=[NodeDef(name=name, op="NoOp") for name in arguments])
    for node in function.node_def:
        graph_def.node.add(name=node.name, op=node.op, input=map(respelled, node.input), attr=node.attr)
    results = [function.ret[result.name] for result in function.signature.output_arg]
    is_empty = [op_types.get(result.partition(":")[0]) == "OptionalNone" for result in results]
    return graph_def, arguments, [None if empty else respelled(x) for x, empty in zip(results, is_empty)]


def functions_with_gradients(library: Any) -> list[str]:
    """The functions to which a program gave gradients of their own."""
    return [gradient.function_name for gradient in library.gradient]


def has_unnamed_outputs(op_type: str) -> bool:
    """Whether, if an op has several outputs, we cannot tell which of them a function means."""
    return op_type not in (*OUTPUT_NAMES, *_LISTS, *_PARSERS, *CALLERS)


def _branch_off(call: Call, node: NodeDef, inputs: Sequence[Tensor]) -> list[Tensor]:
    """For its gradient, a branch also gives its intermediate values, for which the other has empty Optionals."""
    predicate, graph, branches = cast(inputs[0], dtypes.bool_), inputs[0].graph, []
    for key, side in (("then_branch", True), ("else_branch", False)):
        branch = Branch(predicate, side, graph._scopes.branch)
        with graph._scoped(branch=branch):
            branches.append(call(decode(node.attr[key]), inputs[1:]))
        branch.is_open = False
    filled = [[zeros([], b.dtype) if a is None else a for a, b in zip(*pair)] for pair in (branches, branches[::-1])]
    return conditional(predicate, filled, (False, False))


def _repeat(call: Call, node: NodeDef, inputs: Sequence[Tensor]) -> list[Tensor]:
    """TensorFlow passes the variables that a loop uses around with its other values."""
    moving = [at for at, x in enumerate(inputs) if x.op.type != VARIABLE.type]
    shapes = (decode(node.attr["output_shapes"]) if "output_shapes" in node.attr else ()) or [None] * len(inputs)
    lists = {at for at, kind in enumerate(node.attr["T"].list.type) if kind == DataType.Value("DT_VARIANT")}
    shapes = [None if at in lists else dims for at, dims in enumerate(shapes)]  # a list is a scalar only there

    def among_variables(values: Sequence[Tensor]) -> list[Tensor]:
        changed = dict(zip(moving, values))
        return [changed.get(at, x) for at, x in enumerate(inputs)]

    def body(*values: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        results = call(decode(node.attr["body"]), among_variables(values))
        return [results[at] for at in moving], []

    def test(*values: Tensor) -> Tensor:
        return cast(call(decode(node.attr["cond"]), among_variables(values))[0], dtypes.bool_)

    lasts, _ = loop(test, body, [inputs[at] for at in moving], [TensorShape(shapes[at]) for at in moving])
    return among_variables(lasts)


def with_effects(results: Sequence[Tensor | None], effects: Sequence[Any]) -> list[Tensor | None]:
    """A function's results, after the operations that it runs for their own sake."""
    if not effects:
        return list(results)
    with effects[0].graph.control_dependencies(effects):
        return [None if y is None else identity(y) for y in results or [zeros([])]]


CALLERS: dict[str, Callable[[Call, NodeDef, Sequence[Tensor]], list[Tensor]]] = {
    **dict.fromkeys(("If", "StatelessIf"), _branch_off),
    **dict.fromkeys(("While", "StatelessWhile"), _repeat),
    **dict.fromkeys(
        ("PartitionedCall", "StatefulPartitionedCall"), lambda call, node, inputs: call(decode(node.attr["f"]), inputs)
    ),
}
