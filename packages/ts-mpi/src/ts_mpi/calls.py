"""What a rank says that it is about to do, and what is wrong if the ranks do not say the same."""

import functools
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tensor_stream.backend import errors

_DIFFERENCES_SHOWN = 5


@dataclass(frozen=True)
class Call:
    action: str  # completes "rank 0 ..."
    tensors: Mapping[str, str] = field(default_factory=dict)  # by name, the dtype and the shape
    error: type[Exception] | None = None  # for a refusal, the class to raise
    is_late: bool = False  # whether it is too late for all the ranks to keep their variables as they were

    @functools.cached_property
    def digest(self) -> int:
        """Equal for equal calls, and zero for a refusal."""
        return 0 if self.error else 1 + zlib.crc32(repr((self.action, self.tensors)).encode())


FINISHED = Call("has finished its program")
END_OF_RUN = Call("is at the end of its run")
AFTER_RUN = Call(END_OF_RUN.action, is_late=True)


def refusal(error: Exception, is_late: bool) -> Call:
    """The others raise an error of the same class, so that they all take the same `except` clause."""
    kind = type(error)
    if getattr(errors, kind.__name__, None) is kind or kind in (ValueError, TypeError):
        return Call(f"refused this step: {error}", error=kind, is_late=is_late)
    return Call(f"refused this step: {kind.__name__}: {error}", error=errors.UnknownError, is_late=is_late)


def objection(calls: Sequence[Call]) -> Exception:
    """The error for the ranks' calls, of which one is a refusal, or two differ."""
    kind, message = _diagnosis(calls)
    return kind(None, None, message) if issubclass(kind, errors.OpError) else kind(message)


def _diagnosis(calls: Sequence[Call]) -> tuple[type[Exception], str]:
    for rank, call in enumerate(calls):
        if call.error:
            return call.error, f"rank {rank} {call.action}"
    first = calls[0]
    rank, other = next((rank, call) for rank, call in enumerate(calls) if call.digest != first.digest)
    if first.action != other.action:
        problem = f"the ranks are out of step: rank 0 {first.action}, but rank {rank} {other.action}"
        return errors.FailedPreconditionError, problem
    differences = [
        f"'{name}' is {ours} on rank 0, but {theirs} on rank {rank}"
        for name in {**first.tensors, **other.tensors}
        if (ours := first.tensors.get(name, "missing")) != (theirs := other.tensors.get(name, "missing"))
    ] or [f"rank 0 and rank {rank} list the tensors in different orders"]
    if len(differences) > _DIFFERENCES_SHOWN:
        differences[_DIFFERENCES_SHOWN:] = [f"and {len(differences) - _DIFFERENCES_SHOWN} more"]
    return errors.FailedPreconditionError, "\n  ".join([f"the ranks differ where each {first.action}:", *differences])
