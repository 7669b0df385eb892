"""TensorFlow's GraphDef and MetaGraphDef, which are also our own graph format."""
