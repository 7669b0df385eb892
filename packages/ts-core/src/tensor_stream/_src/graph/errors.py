"""The errors that running a graph can raise."""

from typing import Any


class OpError(Exception):
    """A run failed. `op` is the operation at fault, if any; the message names it and the line that built it."""

    def __init__(self, node_def: Any, op: Any, message: str) -> None:
        super().__init__(message)
        self.node_def, self.op, self.message = node_def, op, message

    @classmethod
    def _at(cls, op: Any, problem: object) -> "OpError":
        return cls(None, op, f"{op.type} '{op.name}': {problem}\n  built at {op._origin}")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (None, None, self.message)


class InvalidArgumentError(OpError):
    """An operation got a value, a shape or a device that it cannot work with."""


class FailedPreconditionError(OpError):
    """A variable was read before it had a value."""


class NotFoundError(OpError):
    """An evaluator, or a kernel for an operation, is not installed or not working."""


class ResourceExhaustedError(OpError):
    """A device ran out of memory."""


class OutOfRangeError(OpError):
    """An iterator has no more elements."""


class AlreadyExistsError(OpError):
    """A file that was to be made is there already."""


class PermissionDeniedError(OpError):
    """A file may not be read or written."""


class DataLossError(OpError):
    """A file is damaged."""


class UnimplementedError(OpError):
    """A run needs an operation or a file format that this version lacks."""


class UnknownError(OpError):
    """A Python function that the graph calls raised an exception."""


class InternalError(OpError):
    """A driver failed to build or to run a kernel."""


class DeadlineExceededError(OpError):
    """A run took longer than its timeout."""


class CancelledError(OpError):
    """An enqueue has met a closed queue, or a wait has outlasted its session."""


class AbortedError(OpError):
    """For programs that catch it: TensorFlow raises it when a parameter server has restarted."""


class UnavailableError(OpError):
    """For programs that catch it: TensorFlow raises it when it cannot reach a server."""


class UnauthenticatedError(OpError):
    """For programs that catch it: TensorFlow raises it when a remote file system refuses its credentials."""
