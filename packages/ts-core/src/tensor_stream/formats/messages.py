"""TensorFlow's protocol buffers, from the schemas that TensorBoard ships."""

from .._namespaces import from_extra

with from_extra("exchange", "tensorboard pyyaml google-crc32c"):
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.compat.proto.graph_pb2 import GraphDef
    from tensorboard.compat.proto.histogram_pb2 import HistogramProto
    from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef
    from tensorboard.compat.proto.node_def_pb2 import NodeDef
    from tensorboard.compat.proto.summary_pb2 import Summary

__all__ = ["Event", "GraphDef", "HistogramProto", "MetaGraphDef", "NodeDef", "Summary"]
