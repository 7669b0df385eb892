"""TensorFlow's protocol buffers, from the schemas that TensorBoard ships."""

from ...namespaces import from_extra

with from_extra("exchange", "tensorboard pyyaml google-crc32c"):
    from google.protobuf import text_format
    from google.protobuf.message import DecodeError
    from tensorboard.compat.proto.attr_value_pb2 import AttrValue
    from tensorboard.compat.proto.config_pb2 import RunMetadata, RunOptions
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.compat.proto.graph_pb2 import GraphDef
    from tensorboard.compat.proto.histogram_pb2 import HistogramProto
    from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef
    from tensorboard.compat.proto.node_def_pb2 import NodeDef
    from tensorboard.compat.proto.summary_pb2 import Summary
    from tensorboard.compat.proto.tensor_pb2 import TensorProto
    from tensorboard.compat.proto.tensor_shape_pb2 import TensorShapeProto
    from tensorboard.compat.proto.types_pb2 import DataType
    from tensorboard.compat.proto.variable_pb2 import VariableDef

__all__ = [
    "AttrValue",
    "DataType",
    "DecodeError",
    "Event",
    "GraphDef",
    "HistogramProto",
    "MetaGraphDef",
    "NodeDef",
    "RunMetadata",
    "RunOptions",
    "Summary",
    "TensorProto",
    "TensorShapeProto",
    "VariableDef",
    "text_format",
]
