"""The version of the TensorFlow interface that is followed."""

from ....compat.v1 import VERSION  # noqa: F401
