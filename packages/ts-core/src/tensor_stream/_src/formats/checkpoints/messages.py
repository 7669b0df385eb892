"""The messages of TensorFlow's checkpoints that TensorBoard's schemas lack, with the fields that are needed.

Shapes stay bytes, and so do packed floats, which NumPy reads much faster.
"""

from typing import Any

from ...namespaces import from_extra

with from_extra("exchange", "tensorboard pyyaml google-crc32c"):
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

_SCHEMA = """
name: "checkpoints.proto"
message_type {
  name: "Extent"
  field { number: 1 name: "start" type: TYPE_INT64 }
  field { number: 2 name: "length" type: TYPE_INT64 }
}
message_type {
  name: "Slice"
  field { number: 1 name: "extent" type_name: "Extent" label: LABEL_REPEATED }
}
message_type {
  name: "Version"
  field { number: 1 name: "producer" type: TYPE_INT32 }
}
message_type {
  name: "Header"
  field { number: 1 name: "num_shards" type: TYPE_INT32 }
  field { number: 2 name: "big_endian" type: TYPE_BOOL }
  field { number: 3 name: "version" type_name: "Version" }
}
message_type {
  name: "Entry"
  field { number: 1 name: "dtype" type: TYPE_INT32 }
  field { number: 2 name: "shape" type: TYPE_BYTES }
  field { number: 3 name: "shard_id" type: TYPE_INT32 }
  field { number: 4 name: "offset" type: TYPE_UINT64 }
  field { number: 5 name: "size" type: TYPE_UINT64 }
  field { number: 6 name: "crc32c" type: TYPE_FIXED32 }
  field { number: 7 name: "slices" type_name: "Slice" label: LABEL_REPEATED }
}
message_type {
  name: "V1Entry"
  field { number: 1 name: "name" type: TYPE_BYTES }
  field { number: 2 name: "shape" type: TYPE_BYTES }
  field { number: 3 name: "dtype" type: TYPE_INT32 }
  field { number: 4 name: "slices" type_name: "Slice" label: LABEL_REPEATED }
}
message_type {
  name: "V1Contents"
  field { number: 1 name: "entries" type_name: "V1Entry" label: LABEL_REPEATED }
}
message_type {
  name: "V1Values"
  field { number: 5 name: "float32" type: TYPE_BYTES label: LABEL_REPEATED }
  field { number: 6 name: "float64" type: TYPE_BYTES label: LABEL_REPEATED }
  field { number: 7 name: "int32" type: TYPE_INT32 label: LABEL_REPEATED }
  field { number: 8 name: "string" type: TYPE_BYTES label: LABEL_REPEATED }
  field { number: 10 name: "int64" type: TYPE_INT64 label: LABEL_REPEATED }
  field { number: 11 name: "bool" type: TYPE_BOOL label: LABEL_REPEATED }
  field { number: 13 name: "float16" type: TYPE_INT32 label: LABEL_REPEATED }
}
message_type {
  name: "V1Slice"
  field { number: 3 name: "values" type_name: "V1Values" }
}
message_type {
  name: "V1Record"
  field { number: 1 name: "contents" type_name: "V1Contents" }
  field { number: 2 name: "slice" type_name: "V1Slice" }
}
"""
MESSAGES: dict[str, Any] = message_factory.GetMessages(
    [text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto())], descriptor_pool.DescriptorPool()
)
