"""Hooks that stop a run, feed it, or log its values."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...graph.graph import get_default_graph
from ...graph.tensor import TensorLike
from ...library.train.global_step import get_global_step
from ...runtime.session import Session
from .. import logging
from .session_run_hook import SessionRunArgs, SessionRunContext, SessionRunHook, SessionRunValues
from .timers import SecondOrStepTimer

_POLL_SECONDS = 0.5


class GlobalStepHook(SessionRunHook):
    """A hook that fetches the global step. A fetched variable has its value from after the run's writes."""

    _global_step_tensor: TensorLike

    def begin(self) -> None:
        if (step := get_global_step()) is None:
            raise RuntimeError(f"Global step should be created to use {type(self).__name__}.")
        self._global_step_tensor = step

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(self._global_step_tensor)

    def _step_in(self, session: Session) -> int:
        return int(session.run(self._global_step_tensor))


class StopAtStepHook(GlobalStepHook):
    """Stops after `num_steps` more global steps, or at the global step `last_step`. Give one of the two."""

    def __init__(self, num_steps: int | None = None, last_step: int | None = None) -> None:
        if (num_steps is None) == (last_step is None):
            raise ValueError(f"give either num_steps or last_step, not {num_steps} and {last_step}")
        self._num_steps, self._last_step = num_steps, last_step

    def after_create_session(self, session: Session, coord: Any) -> None:
        if self._last_step is None:
            self._last_step = self._step_in(session) + (self._num_steps or 0)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if run_values.results >= self._last_step:
            run_context.request_stop()


class GlobalStepWaiterHook(GlobalStepHook):
    """Delays the first run until another thread has brought the global step to `wait_until_step`."""

    def __init__(self, wait_until_step: int) -> None:
        self._wait_until_step, self._has_started = wait_until_step, wait_until_step <= 0

    def before_run(self, run_context: SessionRunContext) -> Any:
        while not self._has_started and self._step_in(run_context.session) < self._wait_until_step:
            time.sleep(_POLL_SECONDS)
        self._has_started = True


class LoggingTensorHook(SessionRunHook):
    """Logs `tensors` at the level INFO: a list of tensors or names, or a dict of them by label.

    It does so in the first run and then `every_n_iter` runs or `every_n_secs` seconds, and with `at_end` at the end.
    `formatter` makes the message from a dict of the values.
    """

    def __init__(
        self,
        tensors: Any,
        every_n_iter: int | None = None,
        every_n_secs: float | None = None,
        at_end: bool = False,
        formatter: Callable[[dict[Any, Any]], str] | None = None,
    ) -> None:
        if every_n_iter is not None and every_n_iter <= 0:
            raise ValueError(f"invalid every_n_iter={every_n_iter}: it must be positive")
        is_periodic = every_n_iter is not None or every_n_secs is not None
        if (every_n_iter is not None and every_n_secs is not None) or not (is_periodic or at_end):
            raise ValueError("give at_end, or exactly one of every_n_iter and every_n_secs, or both")
        self._labels = sorted(tensors) if isinstance(tensors, Mapping) else list(tensors)
        self._tensors = dict(tensors) if isinstance(tensors, Mapping) else {item: item for item in self._labels}
        self._timer = SecondOrStepTimer(every_n_secs, every_n_iter) if is_periodic else None
        self._at_end, self._formatter = at_end, formatter

    def begin(self) -> None:
        if self._timer:
            self._timer.reset()
        self._runs = 0
        self._fetches = [_tensor_for(self._tensors[label]) for label in self._labels]

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        self._is_due = self._timer is not None and self._timer.should_trigger_for_step(self._runs)
        return SessionRunArgs(self._fetches) if self._is_due else None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if self._is_due:
            self._log(run_values.results)
        self._runs += 1

    def end(self, session: Session) -> None:
        if self._at_end:
            self._log(session.run(self._fetches))

    def _log(self, results: list[Any]) -> None:
        seconds = self._timer.update_last_triggered_step(self._runs)[0] if self._timer else None
        values = dict(zip(self._labels, results))
        with np.printoptions(suppress=True):
            if self._formatter:
                logging.info(self._formatter(values))
                return
            text = ", ".join(f"{label!s} = {value!s}" for label, value in values.items())
        logging.info(text if seconds is None else f"{text} ({seconds:.3f} sec)")


def _tensor_for(given: Any) -> Any:
    """A name without an index means the only output of that operation."""
    graph = get_default_graph()
    if not isinstance(given, str) or ":" in given:
        return graph.as_graph_element(given)
    outputs = graph.get_operation_by_name(given).outputs
    if len(outputs) != 1:
        raise ValueError(f"the name '{given}' is ambiguous, as that operation has {len(outputs)} outputs")
    return outputs[0]


class NanLossDuringTrainingError(RuntimeError):
    """The loss that a NanTensorHook watches is NaN."""

    def __init__(self, message: str = "NaN loss during training.") -> None:
        super().__init__(message)


class NanTensorHook(SessionRunHook):
    """Raises NanLossDuringTrainingError if the loss is NaN, or without `fail_on_nan_loss` only stops."""

    def __init__(self, loss_tensor: Any, fail_on_nan_loss: bool = True) -> None:
        self._loss_tensor, self._fails = loss_tensor, fail_on_nan_loss

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(self._loss_tensor)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if np.isnan(run_values.results).any():
            logging.log(logging.ERROR if self._fails else logging.WARN, "Model diverged with loss = NaN.")
            if self._fails:
                raise NanLossDuringTrainingError
            run_context.request_stop()


class FinalOpsHook(SessionRunHook):
    """Runs `final_ops` at the end, and keeps the results in `final_ops_values`."""

    def __init__(self, final_ops: Any, final_ops_feed_dict: Any = None) -> None:
        self._final_ops, self._feed_dict = final_ops, final_ops_feed_dict
        self.final_ops_values: Any = None

    def end(self, session: Session) -> None:
        if self._final_ops is not None:
            self.final_ops_values = session.run(self._final_ops, feed_dict=self._feed_dict)


class FeedFnHook(SessionRunHook):
    """Adds the feeds that `feed_fn()` gives to each run."""

    def __init__(self, feed_fn: Callable[[], Any]) -> None:
        self.feed_fn = feed_fn

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(None, self.feed_fn())
