"""The errors that running a graph can raise."""

from .graph.errors import FailedPreconditionError, InvalidArgumentError, NotFoundError, OpError, ResourceExhaustedError

__all__ = ["FailedPreconditionError", "InvalidArgumentError", "NotFoundError", "OpError", "ResourceExhaustedError"]
