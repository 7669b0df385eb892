"""All of `tensor_stream`, under the version number of the TensorFlow interface that it follows."""

from .._src.namespaces import same_as_tf

__version__ = VERSION = "1.15.5"

__getattr__, __dir__ = same_as_tf(__name__)
