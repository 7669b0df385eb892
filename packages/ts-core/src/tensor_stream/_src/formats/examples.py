"""The messages that TFRecord files usually hold. TensorBoard's schemas lack them."""

from typing import Any

from ..namespaces import from_extra

with from_extra("exchange", "tensorboard pyyaml google-crc32c"):
    from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory, text_format
    from google.protobuf.message import DecodeError

__all__ = [
    "BytesList",
    "DecodeError",
    "Example",
    "Feature",
    "FeatureList",
    "FeatureLists",
    "Features",
    "FloatList",
    "Int64List",
    "SequenceExample",
    "json_format",
]

_SCHEMA = """
name: "example.proto" package: "tensorflow" syntax: "proto3"
message_type { name: "BytesList" field { number: 1 name: "value" label: LABEL_REPEATED type: TYPE_BYTES } }
message_type { name: "FloatList" field { number: 1 name: "value" label: LABEL_REPEATED type: TYPE_FLOAT } }
message_type { name: "Int64List" field { number: 1 name: "value" label: LABEL_REPEATED type: TYPE_INT64 } }
message_type {
  name: "Feature"
  oneof_decl { name: "kind" }
  field { number: 1 name: "bytes_list" type_name: "BytesList" oneof_index: 0 }
  field { number: 2 name: "float_list" type_name: "FloatList" oneof_index: 0 }
  field { number: 3 name: "int64_list" type_name: "Int64List" oneof_index: 0 }
}
message_type {
  name: "Features"
  field { number: 1 name: "feature" label: LABEL_REPEATED type_name: "FeatureEntry" }
  nested_type {
    name: "FeatureEntry" options { map_entry: true }
    field { number: 1 name: "key" type: TYPE_STRING }
    field { number: 2 name: "value" type_name: "Feature" }
  }
}
message_type { name: "FeatureList" field { number: 1 name: "feature" label: LABEL_REPEATED type_name: "Feature" } }
message_type {
  name: "FeatureLists"
  field { number: 1 name: "feature_list" label: LABEL_REPEATED type_name: "FeatureListEntry" }
  nested_type {
    name: "FeatureListEntry" options { map_entry: true }
    field { number: 1 name: "key" type: TYPE_STRING }
    field { number: 2 name: "value" type_name: "FeatureList" }
  }
}
message_type { name: "Example" field { number: 1 name: "features" type_name: "Features" } }
message_type {
  name: "SequenceExample"
  field { number: 1 name: "context" type_name: "Features" }
  field { number: 2 name: "feature_lists" type_name: "FeatureLists" }
}
"""
# A pool of their own, since TensorFlow may have put messages of the same names in the default one.
_CLASSES: dict[str, Any] = message_factory.GetMessages(
    [text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto())], descriptor_pool.DescriptorPool()
)


def _message(name: str, doc: str) -> Any:
    message = _CLASSES[f"tensorflow.{name}"]
    message.__module__, message.__doc__ = __name__, doc  # pickle finds a class by its module
    return message


BytesList = _message("BytesList", "Strings, in `value`.")
FloatList = _message("FloatList", "float32 numbers, in `value`.")
Int64List = _message("Int64List", "int64 numbers, in `value`.")
Feature = _message("Feature", "One of `bytes_list`, `float_list` and `int64_list`.")
Features = _message("Features", "A Feature for each name, in `feature`.")
FeatureList = _message("FeatureList", "A Feature for each step of a sequence, in `feature`.")
FeatureLists = _message("FeatureLists", "A FeatureList for each name, in `feature_list`.")
Example = _message("Example", "One record of a data set, with its `features`.")
SequenceExample = _message("SequenceExample", "One record with a `context` of Features, and `feature_lists`.")
