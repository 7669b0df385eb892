"""TensorFlow's protocol buffers, from the schemas that TensorBoard ships."""

from typing import Any

from ...namespaces import from_extra

with from_extra("exchange", "tensorboard pyyaml google-crc32c"):
    from google.protobuf import descriptor_pb2, message_factory, text_format
    from google.protobuf.message import DecodeError
    from tensorboard.compat.proto.attr_value_pb2 import AttrValue
    from tensorboard.compat.proto.config_pb2 import RunMetadata, RunOptions
    from tensorboard.compat.proto.event_pb2 import Event, SessionLog
    from tensorboard.compat.proto.graph_pb2 import GraphDef
    from tensorboard.compat.proto.histogram_pb2 import HistogramProto
    from tensorboard.compat.proto.meta_graph_pb2 import AssetFileDef, MetaGraphDef, SignatureDef, TensorInfo
    from tensorboard.compat.proto.node_def_pb2 import NodeDef
    from tensorboard.compat.proto.summary_pb2 import Summary, SummaryMetadata
    from tensorboard.compat.proto.tensor_pb2 import TensorProto
    from tensorboard.compat.proto.tensor_shape_pb2 import TensorShapeProto
    from tensorboard.compat.proto.types_pb2 import DataType
    from tensorboard.compat.proto.variable_pb2 import VariableDef


def _missing_messages() -> list[Any]:
    """The two that TensorBoard lacks."""
    known = MetaGraphDef.DESCRIPTOR
    schema = f"""
        name: "tensor_stream/saved_model.proto" package: "tensor_stream" dependency: "{known.file.name}"
        message_type {{
          name: "SavedModel"
          field {{ number: 1 name: "saved_model_schema_version" type: TYPE_INT64 }}
          field {{ number: 2 name: "meta_graphs" type_name: ".{known.full_name}" label: LABEL_REPEATED }}
        }}
        message_type {{
          name: "QueueRunnerDef"
          field {{ number: 1 name: "queue_name" type: TYPE_STRING }}
          field {{ number: 2 name: "enqueue_op_name" type: TYPE_STRING label: LABEL_REPEATED }}
          field {{ number: 3 name: "close_op_name" type: TYPE_STRING }}
          field {{ number: 4 name: "cancel_op_name" type: TYPE_STRING }}
          field {{ number: 5 name: "queue_closed_exception_types" type: TYPE_INT32 label: LABEL_REPEATED }}
        }}"""
    described = text_format.Parse(schema, descriptor_pb2.FileDescriptorProto()).SerializeToString()
    types = known.file.pool.AddSerializedFile(described).message_types_by_name
    return [message_factory.GetMessageClass(types[name]) for name in ("SavedModel", "QueueRunnerDef")]


SavedModel, QueueRunnerDef = _missing_messages()

__all__ = [
    "AssetFileDef",
    "AttrValue",
    "DataType",
    "DecodeError",
    "Event",
    "GraphDef",
    "HistogramProto",
    "MetaGraphDef",
    "NodeDef",
    "QueueRunnerDef",
    "RunMetadata",
    "RunOptions",
    "SavedModel",
    "SessionLog",
    "SignatureDef",
    "Summary",
    "SummaryMetadata",
    "TensorInfo",
    "TensorProto",
    "TensorShapeProto",
    "VariableDef",
    "text_format",
]
