"""A run that communicates succeeds on every rank or on none.

Each exchange starts with a handshake, and one more follows the run's last check and precedes its updates. A rank whose
run fails, wherever it does, answers the next of these with a refusal.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import tensor_stream as tf
from tensor_stream.backend import Array, Value, on_host, planner

from .calls import AFTER_RUN, END_OF_RUN, Call, refusal
from .job import current, is_initialized, rank, size

COLLECTIVES: set[str] = set()  # the op types that communicate


@dataclass
class _Run:
    has_begun: bool = False  # whether it has come to a collective
    is_agreed: bool = False  # whether every rank has come to the end
    objection: Exception | None = None

    def joins(self, call: Call, conditions: Sequence[Array]) -> bool:
        """After a failed check a rank stays away, and goes on to the error that core raises for that check."""
        self.has_begun = True
        if not all(conditions):
            return False
        if objection := current().handshake.call(call):
            self.objection = objection
            raise objection
        return True


_run: ContextVar[_Run] = ContextVar("the run that the hook ts_run_contexts has begun; is ts-mpi installed?")


def around_run(fetches: Sequence[tf.Tensor | tf.Operation], fed: Iterable[Any]) -> AbstractContextManager[None] | None:
    return _together(fetches, fed) if is_initialized() and size() > 1 else None


@contextmanager
def _together(fetches: Sequence[tf.Tensor | tf.Operation], fed: Iterable[Any]) -> Iterator[None]:
    job, run = current(), _Run()
    token = _run.set(run)
    try:
        yield
    except Exception as error:
        if run.objection:
            raise run.objection.with_traceback(None) from None
        if run.has_begun or communicates(fetches, fed):
            job.handshake.announce(refusal(error, is_late=run.is_agreed))
            error.add_note(f"rank {job.rank} refused this step")
        raise
    finally:
        _run.reset(token)
    if run.has_begun and not run.is_agreed:  # its collectives were all in loops, whose bodies are plans of their own
        run.joins(AFTER_RUN, ())


def communicates(fetches: Iterable[tf.Tensor | tf.Operation], fed: Iterable[Any] = ()) -> bool:
    """Whether the fetches need a collective that is in no branch or loop."""
    given = {getattr(key, "name", key) for key in fed}
    pending, seen = list(fetches), set()
    while pending:
        element = pending.pop()
        op = element if isinstance(element, tf.Operation) else element.op
        if op not in seen and element.name not in given:
            if op.type in COLLECTIVES:
                return True
            seen.add(op)
            pending += (*op.inputs, *op.control_inputs)
    return False


def plan_exchange(
    call: Call,
    exchange: Callable[[Sequence[Array]], Sequence[Array]],
    inputs: Sequence[Value],
    plan_callback: Callable[[Callable[..., Sequence[Array]], Sequence[Value]], Sequence[Value]],
) -> Sequence[Value]:
    """Plan `exchange(arrays)`, which gives an array for each. It takes place if the checks so far hold on all ranks."""

    def guarded(*arrays: Array) -> Sequence[Array]:
        own, conditions = arrays[: len(inputs)], arrays[len(inputs) :]
        if not _run.get().joins(call, conditions):
            return own
        try:
            return exchange(own)
        except Exception as error:  # the others are past the handshake, and cannot be told
            current().handshake.abort(f"The job ends, as rank {rank()} failed while it {call.action}: {error!r}")

    planner().at_end(_plan_agreement)
    return plan_callback(guarded, [*inputs, *planner().conditions()])


def _plan_agreement() -> None:
    def agree(*conditions: Array) -> None:
        run = _run.get()
        run.is_agreed = run.joins(END_OF_RUN, conditions)

    # Waiting for a check on the exchanged values would stop the updates from fusing with their formulas.
    on_host(agree, [condition for condition in planner().conditions() if not _is_same_on_all_ranks(condition)])


def _is_same_on_all_ranks(value: Value) -> bool:
    """Whether it is computed from constants and the results of collectives alone."""
    pending, seen = [value], set()
    while pending:
        value = pending.pop()
        if value.constant is not None or (node := value.node) in seen:
            continue
        if node is None or (node.type == "Callback" and node.origin.type not in COLLECTIVES):
            return False
        seen.add(node)
        pending += () if node.type == "Callback" else node.inputs
    return True
