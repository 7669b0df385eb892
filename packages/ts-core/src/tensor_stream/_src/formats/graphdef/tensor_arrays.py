"""TensorFlow 1's TensorArrays and TensorFlow 2's TensorLists, as our TensorArray.

Ours is one tensor, its flow. That takes the place of a list, and of the scalar that orders an array's reads and writes.
The gradient of an array is then the gradient of that tensor, and the file's own nodes add its parts up.
"""

from collections import defaultdict
from collections.abc import Mapping
from copy import copy
from typing import Any

from ...graph.dtypes import DType
from ...graph.shapes import Dims
from ...graph.tensor import Tensor
from ...ops.basic.arithmetic import maximum
from ...ops.basic.control import no_op
from ...ops.basic.filling import fill, zeros_like
from ...ops.basic.shapes import shape
from ...ops.basic.sources import constant
from ...ops.flow.tensor_array import TensorArray
from .attributes import encode
from .messages import NodeDef
from .nodes import SHAPES, source_of
from .written_forms import Form

_PASS_ON = {"Enter", "Exit", "Merge", "Switch", "NextIteration", "Identity", "IdentityN", "StopGradient"}
_SUM_GRADIENTS = {"Add", "AddV2", "AddN", "ZerosLike"}
_GIVE_ELEMENTS = ("Read", "Gather", "Concat", "Size", "GetItem", "Stack", "Length")


class _Array(TensorArray):
    """As a subclass it is always one tensor, where a TensorArray that grows is two."""


def with_arrays_described(nodes: Mapping[str, NodeDef]) -> Mapping[str, NodeDef]:
    """Tell each op on an array what kind of array it is, and drop the noted shapes that our flows do not have."""
    on_arrays = [name for name, node in nodes.items() if node.op in FORMS]
    if not on_arrays:
        return nodes
    users = defaultdict[str, list[NodeDef]](list)
    for node in nodes.values():
        for name, index in map(source_of, node.input):
            users[name] += [node] * (index is not None and node.op in _PASS_ON | _SUM_GRADIENTS)
    changed = {name: _described(nodes[name], nodes) for name in on_arrays}
    pending = [nodes[name] for name in on_arrays if not any(word in nodes[name].op for word in _GIVE_ELEMENTS)]
    flows = set()
    while pending:
        if (node := pending.pop()).name not in flows:
            flows.add(node.name)
            changed.setdefault(node.name, copy(node)).attr.pop(SHAPES, None)
            pending += users[node.name]
    return {**nodes, **changed}


def _described(node: NodeDef, nodes: Mapping[str, NodeDef]) -> NodeDef:
    described, origin, seen = copy(node), node, set()
    while origin.op != "TensorArrayV3" and origin.input and origin.name not in seen:
        seen.add(origin.name)
        origin = nodes[source_of(origin.input[0])[0]]
        if origin.op == "TensorArrayGradV3":
            described.attr["is_gradient"].CopyFrom(encode(True))
        elif origin.op not in _PASS_ON:
            break
    if origin.op == "TensorArrayV3" and "dynamic_size" in origin.attr:
        described.attr["dynamic_size"].CopyFrom(origin.attr["dynamic_size"])
    return described


def _array(flow: Tensor, element_shape: Dims | None = None, dynamic_size: bool = False) -> TensorArray:
    empty = _Array(flow.dtype, shape(flow)[0], dynamic_size, element_shape=element_shape)
    return empty._with_flow(flow)


def _to_write(flow: Tensor, dynamic_size: bool = False, is_gradient: bool = False, **_: Any) -> TensorArray:
    """A write to an array's gradient takes the array's own flow, and gives one term of the gradient."""
    return _array(zeros_like(flow) if is_gradient else flow, None, dynamic_size)


def _new_array(
    size: Tensor, dtype: DType, element_shape: Dims | None = None, dynamic_size: bool = False, **_: Any
) -> list[Tensor]:
    """Its handle means nothing."""
    return [constant(b""), _Array(dtype, size, dynamic_size, element_shape=element_shape).flow]


def _joined(flow: Tensor, element_shape: Dims | None) -> list[Tensor]:
    """The elements joined along their first axis, and the length of each."""
    sizes = shape(flow, out_type="int64")
    return [_array(flow, element_shape).concat(), fill(sizes[:1], sizes[1])]


def _after_first(dims: Dims | None) -> Dims | None:
    return None if dims is None else (None, *dims)


def _dims(element_shape: Tensor) -> Dims | None:
    """A list's ops take its elements' shape as a tensor, with -1 for what is unknown."""
    value = element_shape._static_value
    if value is None or not value.ndim:
        return None
    return tuple(None if size is None or size < 0 else int(size) for size in value)


def _new_list(element_shape: Tensor, size: Any, element_dtype: DType, **_: Any) -> Tensor:
    flow: Tensor = _Array(element_dtype, size, element_shape=_dims(element_shape)).flow
    return flow


def _scattered_list(rows: Tensor, indices: Tensor, element_shape: Tensor, size: Any = 0, **_: Any) -> Any:
    flow = _new_list(element_shape, maximum(size, 0), rows.dtype)
    return _array(flow, dynamic_size=True).scatter(indices, rows).flow


def _set_item(flow: Tensor, at: Tensor, item: Tensor, resize_if_index_out_of_bounds: bool = False, **_: Any) -> Any:
    return _array(flow, dynamic_size=resize_if_index_out_of_bounds).write(at, item).flow


FORMS: dict[str, Form] = {
    "TensorArrayV3": _new_array,
    "TensorArrayGradV3": lambda handle, flow, **_: [handle, flow],
    "TensorArrayReadV3": lambda handle, at, flow, **_: _array(flow).read(at),
    "TensorArrayGatherV3": lambda handle, at, flow, element_shape=None, **_: _array(flow, element_shape).gather(at),
    "TensorArrayConcatV3": lambda handle, flow, element_shape_except0=None, **_: _joined(
        flow, _after_first(element_shape_except0)
    ),
    "TensorArraySizeV3": lambda handle, flow, **_: shape(flow)[0],
    "TensorArrayWriteV3": lambda handle, at, item, flow, **kind: _to_write(flow, **kind).write(at, item).flow,
    "TensorArrayScatterV3": lambda handle, at, rows, flow, **kind: _to_write(flow, **kind).scatter(at, rows).flow,
    "TensorArrayCloseV3": lambda handle, **_: no_op(),
    "TensorListReserve": _new_list,
    "EmptyTensorList": lambda element_shape, limit, element_dtype, **_: _new_list(element_shape, 0, element_dtype),
    "TensorListFromTensor": lambda rows, element_shape, **_: _Array(rows.dtype, shape(rows)[0]).unstack(rows).flow,
    "TensorListScatter": _scattered_list,
    "TensorListScatterV2": _scattered_list,
    "TensorListScatterIntoExistingList": lambda flow, rows, at, **_: (
        _array(flow, dynamic_size=True).scatter(at, rows).flow
    ),
    "TensorListSetItem": _set_item,
    "TensorListPushBack": lambda flow, item, **_: _set_item(flow, shape(flow)[0], item, True),
    "TensorListPopBack": lambda flow, element_shape, **_: [flow[:-1], _array(flow).read(shape(flow)[0] - 1)],
    "TensorListGetItem": lambda flow, at, element_shape, **_: _array(flow, _dims(element_shape)).read(at),
    "TensorListGather": lambda flow, at, element_shape, **_: _array(flow, _dims(element_shape)).gather(at),
    "TensorListStack": lambda flow, element_shape, **_: _array(flow, _dims(element_shape)).stack(),
    "TensorListConcat": lambda flow, element_shape=None, **_: _joined(flow, element_shape),
    "TensorListConcatV2": lambda flow, element_shape, lengths, **_: _joined(flow, _dims(element_shape)),
    "TensorListLength": lambda flow, **_: shape(flow)[0],
    "TensorListElementShape": lambda flow, shape_type, **_: shape(flow, out_type=shape_type)[1:],
}
