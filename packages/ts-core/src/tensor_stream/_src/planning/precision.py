"""Mixed precision: a float32 program's products take their operands in a half type, and its activations may be kept so.

Nothing else is rounded on the way. Sums, norms, softmax, losses and variables' updates compute in float32.
"""

import re
from collections.abc import Iterable, Sequence

from ..graph import dtypes
from ..graph.dtypes import DType
from ..graph.operation import Operation
from ..ir.nodes import Node, Value
from ..ops.basic.casts import CAST
from .builder import Builder
from .loss_scaling import has_small_gradients
from .subgraph import Subgraph

_PRODUCT = re.compile(r"(Batch)?MatMul(V2)?|Einsum(Grad)?|(Grouped|Depthwise)?Conv[23][Dd].*|Attention(Grad)?")
_SUMS = {"Sum", "Max", "Min", "ColumnMoments", "SegmentSums", "WeightedRowSums", "RunSums", "Scan"}
# From which of their operands on rounding could ruin these: a softmax's masked logits, and what may be close to zero.
_DELICATE = {"Max": 0, "Min": 0, "Log": 0, "Log1p": 0, "Sqrt": 0, "RealDiv": 1, "Attention": 3, "AttentionGrad": 4}
_KEEP_SIZE = {"Mul", "AddV2", "Sub", "SelectV2", "Reshape", "Transpose", "BroadcastTo"}


def _is_product(item: Node | Operation) -> bool:
    return bool(_PRODUCT.fullmatch(item.type))


def half_type_for(builder: Builder, subgraph: Subgraph, node: Node) -> DType | None:
    """The type for a product's operands, if it is to be narrowed. One that is a step of some other op is not."""
    half = builder.placer.policy.precision
    if half is None or node.dtype is not dtypes.float32 or not (_is_product(node) and _is_product(node.origin)):
        return None
    return half if half in builder.nodes[node].device.dtypes and _may_round(subgraph, node.origin, half) else None


def _may_round(subgraph: Subgraph, op: Operation, half: DType) -> bool:
    return not (op._is_exact or (half is dtypes.float16 and has_small_gradients(subgraph, op)))


def widened(result: Value) -> Value:
    """A narrowed product's result, which a compiler need not round at all."""
    result.storage = dtypes.float32
    return CAST(result, DstT=dtypes.float32)


def narrow_products(builder: Builder, subgraph: Subgraph, nodes: Iterable[Node]) -> None:
    for node in nodes:
        if half := half_type_for(builder, subgraph, node):
            builder.begin(node.origin, builder.nodes[node].device)
            (result,) = builder.emit(node.type, tuple(CAST(x, DstT=half) for x in node.inputs), node.attrs)
            builder.redirect(node, widened(result))
    builder.sort()


def mark_activations(subgraph: Subgraph, nodes: Sequence[Node], leaving: Iterable[Value], half: DType) -> None:
    """An activation lies between two products, with no sum before it, and nothing delicate after it."""
    delicate, before_product = set(leaving), set[Value]()
    for node in reversed(nodes):
        if _is_product(node) or node.type == "Scan" or not before_product.isdisjoint(node.outputs):
            before_product.update(node.inputs)
        delicate.update(node.inputs[_DELICATE.get(node.type, len(node.inputs)) :])
        if not (_is_product(node) or node.type in _SUMS or node.type == "Exp" or delicate.isdisjoint(node.outputs)):
            delicate.update(node.inputs)
    if half is dtypes.float16:
        delicate |= _unbounded(nodes)
    after_product: set[Value] = set()
    for node in nodes:
        if _is_product(node):
            after_product.update(value for value in node.outputs if value.storage)
        elif not (node.type in _SUMS or after_product.isdisjoint(node.inputs)):
            after_product.update(value for value in node.outputs if value.dtype.is_floating)
            for value in node.outputs if _may_round(subgraph, node.origin, half) else ():
                if value.dtype is dtypes.float32 and value in before_product and value not in delicate:
                    value.storage = half


def _unbounded(nodes: Sequence[Node]) -> set[Value]:
    """The forward pass's powers, as in a softmax or a norm that is spelt out, until something scales them down."""
    found: set[Value] = set()
    for node in nodes:
        is_power = node.type == "Exp" or node.origin.type == "Square"
        if not node.origin._differentiation and (is_power or (node.type in _KEEP_SIZE and found & {*node.inputs})):
            found.update(node.outputs)
    return found
