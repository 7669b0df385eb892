"""From one node of a GraphDef to our operations. Most nodes are one operation of the same type."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from ...graph.graph import get_default_graph
from ...graph.operation import Operation
from ...graph.tensor import Tensor
from ...ir.file_form import Unshared
from ...ir.op_def import DEFINITIONS, OpDef
from ...namespaces import upper_layer
from ...ops.basic.sources import CONST
from ...ops.convolution.data_formats import channels_last, in_layout, sizes_channels_last
from ...ops.state.variables import VARIABLE
from ...plugins.op_types import import_all_ops
from ...plugins.registry import installed
from ..introspection import written_by
from .attributes import decode
from .limits import MAX_COUNT
from .messages import NodeDef
from .nodes import EXACT, EXTENDED
from .read_forms import ALIASES, FORMS
from .signatures import Signature

# For the ops that can take images with the channels first: which inputs are such images, or their sizes.
_IMAGE_INPUTS = {
    **dict.fromkeys(("Conv2D", "DepthwiseConv2dNative", "MaxPool", "AvgPool", "FusedBatchNormV3"), (0,)),
    **dict.fromkeys(("Conv2DBackpropInput", "DepthwiseConv2dNativeBackpropInput"), (0, 2)),
    **dict.fromkeys(("Conv2DBackpropFilter", "DepthwiseConv2dNativeBackpropFilter"), (0, 2)),
    **dict.fromkeys(("MaxPoolGrad", "MaxPoolGradGrad"), (0, 1, 2)),
    **dict.fromkeys(("AvgPoolGrad", "FusedBatchNormGradV3"), (0, 1)),
}

# The private modules above this one that define op types.
_OTHER_OP_TYPES = [
    *(f"_src.library.example_parsing.{module}" for module in ("definitions", "serialization")),
    *(f"_src.tf1.queues.{module}" for module in ("definitions", "producers", "readers")),
]


def translate(node: NodeDef, inputs: Sequence[Tensor], find: Callable[[str], Tensor], **overrides: Any) -> Any:
    """Build a node's operation or outputs. NotImplementedError if its type is unknown."""
    is_extended = node.op.startswith(EXTENDED)
    op_type = ALIASES.get(node.op) or node.op.removeprefix(EXTENDED)
    definition = definition_of(op_type)
    form = definition.file_form if definition else None
    if form is Unshared.PLAN_ONLY or (form is Unshared.NAMESAKE and not is_extended):
        raise NotImplementedError
    if definition is None and op_type not in FORMS:
        raise NotImplementedError
    defaults = Signature(definition).defaults if definition else {}
    keys = [key for key in node.attr if key in defaults or not (key.startswith("_") or _is_type(key, node))]
    attrs = {key: decode(node.attr[key], find) for key in keys} | overrides
    attrs |= {key: float(decode(node.attr[EXACT + key])) for key in keys if EXACT + key in node.attr}
    if node.op in ALIASES and op_type != VARIABLE.type:
        attrs.pop("dtype", None)  # the ops on resources have it in place of `T`
    if op_type == "FusedBatchNormGradV3" and len(inputs) == 5:  # before V3, it had no third reserve input
        inputs = [*inputs, inputs[-1]]
    _check_counts(definition, inputs, attrs)
    results = _build(op_type, inputs, attrs)
    if op_type == CONST.type and attrs["value"].size > MAX_COUNT and not any(attrs["value"].strides):
        results.outputs[0]._known_value = None  # or a cast, say, would spell out its one repeated element
    return results


def _check_counts(definition: OpDef | None, inputs: Sequence[Tensor], attrs: Mapping[str, Any]) -> None:
    """Building an op takes time for each output, and for each element of the inputs that decide their shapes."""
    counts = {f"its {key}": attrs[key] for key in ("num", "num_split", "num_partitions") if key in attrs}
    for at, name in definition.known.items() if definition else ():
        counts[f"the size of its {name}"] = inputs[at].shape.num_elements() or 0
    for what, count in counts.items():
        if count > MAX_COUNT:
            raise ValueError(f"{what} is {count:,}, which is over the limit of {MAX_COUNT:,}")


def _is_type(key: str, node: NodeDef) -> bool:
    """Whether an attribute only repeats the dtypes of some inputs or outputs, as `T` and `Tidx` do."""
    is_named_so = key.startswith("T") or (key == "output_types" and not node.op.startswith(EXTENDED))
    return is_named_so and node.attr[key].WhichOneof("value") in ("type", "list")


def _build(op_type: str, inputs: Sequence[Tensor], attrs: dict[str, Any]) -> Any:
    if attrs.get("data_format") == "NCHW" and op_type in _IMAGE_INPUTS:
        return _with_channels_first(op_type, inputs, attrs)
    if op_type in FORMS and (results := FORMS[op_type](*inputs, **attrs)) is not None:
        return results
    definition = DEFINITIONS[op_type]
    attrs = Signature(definition).ours(attrs)
    attrs |= {key: attrs[key] % 2**32 for key in ("seed", "seed2") if key in attrs}
    if definition.variables:
        return _with_variables(definition, inputs, attrs)
    return definition.build_operation(*inputs, **attrs)


def _with_variables(definition: OpDef, inputs: Sequence[Tensor], attrs: Mapping[str, Any]) -> Operation:
    """In TensorFlow the result of a write refers to the variable, so that it can be written again."""
    given = inputs[: definition.variables]
    variables = [next(iter(written_by(x.op)), x) for x in given]
    if constant := next((x for x in variables if x.op.type != VARIABLE.type), None):
        raise TypeError(f"it needs a variable, and '{constant.op.name}' is none")
    with get_default_graph().control_dependencies(x for x in given if x.op.type != VARIABLE.type):
        return definition.build_operation(*variables, *inputs[len(given) :], **attrs)


def _with_channels_first(op_type: str, inputs: Sequence[Tensor], attrs: dict[str, Any]) -> list[Tensor]:
    def moved(at: int, x: Tensor) -> Tensor:
        return (sizes_channels_last if x.shape.ndims == 1 else channels_last)(x, "NCHW") if at in images else x

    images, changed = _IMAGE_INPUTS[op_type], attrs | {"data_format": "NHWC"}
    for key in attrs.keys() & {"ksize", "strides", "dilations", "explicit_paddings"}:
        each = len(attrs[key]) // 4
        changed[key] = attrs[key][:each] + attrs[key][2 * each :] + attrs[key][each : 2 * each]
    first, *others = _build(op_type, [moved(at, x) for at, x in enumerate(inputs)], changed).outputs
    return [first if op_type.endswith("Filter") else in_layout(first, "NCHW"), *others]


def definition_of(op_type: str) -> OpDef | None:
    if op_type not in DEFINITIONS:
        define_everything()
    return DEFINITIONS.get(op_type)


@cache
def define_everything() -> None:
    """Op types are defined when their modules or plugins are first used."""
    import_all_ops()
    for namespace in ("data", "data.experimental", "lookup", "summary", *_OTHER_OP_TYPES):
        upper_layer(namespace)
    installed()
