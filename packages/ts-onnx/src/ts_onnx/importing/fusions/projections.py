"""The products that give attention its queries, keys and values, as one product with their weights side by side."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from onnx import NodeProto, helper

from tensor_stream.extend import Array

from ..protos import full_type_of
from ..values import Value


class _Projection(NamedTuple):
    product: NodeProto
    sum: NodeProto | None
    weights: Array
    bias: Array


def with_projections_merged(nodes: Sequence[NodeProto], values: MutableMapping[str, Any]) -> list[NodeProto]:
    """Nodes that give all the same values. The constants that they need are added to `values`."""
    users, groups = defaultdict(list), defaultdict(list)
    for node in nodes:
        for name in node.input:
            users[name].append(node)
    for node in nodes:
        if found := _projection(node, users, values):
            groups[node.input[0], len(found.weights), found.weights.dtype].append(found)
    merged = [group for group in groups.values() if len(group) > 1]
    instead: dict[str, Iterable[NodeProto]] = {}
    for group in merged:
        instead |= {node.output[0]: () for each in group for node in (each.product, each.sum) if node}
        instead[group[0].product.output[0]] = _merged(group, values)
    return [each for node in nodes for each in instead.get(next(iter(node.output), ""), [node])]


def _projection(node: NodeProto, users: Mapping[str, list[NodeProto]], values: Mapping[str, Any]) -> _Projection | None:
    """Only one that is then reshaped into heads: elementwise ops would no longer fuse with a part of a product."""

    def constant(name: str) -> Array | None:
        return value.array if isinstance(value := values.get(name), Value) else None

    if not _is_binary(node, "MatMul") or (weights := constant(node.input[1])) is None or weights.ndim != 2:
        return None
    found = _Projection(node, None, weights, np.zeros(weights.shape[1], weights.dtype))
    if len(following := users[node.output[0]]) == 1 and _is_binary(add := following[0], "Add"):
        bias = constant(add.input[add.input[0] == node.output[0]])
        if bias is not None and (bias.shape, bias.dtype) == (found.bias.shape, weights.dtype):
            found, following = found._replace(sum=add, bias=bias), users[add.output[0]]
    return found if {each.op_type for each in following} - {"Shape"} == {"Reshape"} else None


def _is_binary(node: NodeProto, op_type: str) -> bool:
    return full_type_of(node) == op_type and (len(node.input), len(node.output), len(node.attribute)) == (2, 1, 0)


def _merged(group: Sequence[_Projection], values: MutableMapping[str, Any]) -> Iterator[NodeProto]:
    first = group[0].product
    weights, bias, widths, product, total = (f"{first.output[0]} (merged {at})" for at in range(5))
    values[weights] = Value(np.concatenate([each.weights for each in group], 1))
    values[bias] = Value(np.concatenate([each.bias for each in group]))
    values[widths] = Value(np.array([len(each.bias) for each in group]))
    yield helper.make_node("MatMul", [first.input[0], weights], [product], first.name)
    if any(each.sum for each in group):
        yield helper.make_node("Add", [product, bias], [total])
        yield helper.make_node("Split", [total, widths], [(x.sum or x.product).output[0] for x in group], axis=-1)
        yield helper.make_node("Split", [product, widths], [x.product.output[0] * bool(x.sum) for x in group], axis=-1)
    else:
        yield helper.make_node("Split", [product, widths], [x.product.output[0] for x in group], axis=-1)
