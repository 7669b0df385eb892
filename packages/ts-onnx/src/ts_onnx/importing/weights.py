"""Which of a model's initializers are weights that training may change."""

import onnx

from ..graphs import all_nodes

# The inputs that are statistics or settings, although they are floats.
_NOT_LEARNED = {
    "BatchNormalization": range(3, 5),
    "Clip": range(1, 3),
    "DequantizeLinear": range(1, 3),
    "Dropout": range(1, 3),
    "NonMaxSuppression": range(2, 5),
    "OneHot": range(3),
    "Pad": range(1, 4),
    "Pow": range(1, 2),
    "QuantizeLinear": range(1, 3),
    "Resize": range(1, 4),
    "RotaryEmbedding": range(1, 3),
    "Upsample": range(1, 2),
}
_FLOATS = (onnx.TensorProto.BFLOAT16, onnx.TensorProto.FLOAT16, onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)


def weights_of(graph: onnx.GraphProto) -> list[onnx.TensorProto]:
    """The initializers that are floats, other than scalars, statistics and settings."""
    # PyTorch writes equal initializers once, and gives them their other names with Identity.
    originals = {y: x for node in graph.node if node.op_type == "Identity" for x, y in zip(node.input, node.output)}
    fixed = {
        originals.get(name, name)
        for node in all_nodes(graph.node)
        for at, name in enumerate(node.input)
        if at in _NOT_LEARNED.get(node.op_type, ()) or node.op_type.startswith(("QGemm", "QLinear"))
    }
    return [x for x in graph.initializer if x.data_type in _FLOATS and x.dims and x.name not in fixed]
