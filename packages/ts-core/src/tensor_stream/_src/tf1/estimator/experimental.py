"""Hooks that stop `train_and_evaluate` early, by the results of its evaluations; and more metrics for those."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from ...namespaces import on_first_use
from .. import logging
from ..training.hooks import GlobalStepHook
from ..training.session_run_hook import SessionRunContext, SessionRunHook, SessionRunValues
from ..training.timers import SecondOrStepTimer
from .estimator import Estimator
from .results import read_eval_metrics
from .specs import EstimatorSpec, ModeKeys, call_with_known

__getattr__ = on_first_use(__name__)

__all__ = [
    "add_metrics",
    "make_early_stopping_hook",
    "read_eval_metrics",
    "stop_if_higher_hook",
    "stop_if_lower_hook",
    "stop_if_no_decrease_hook",
    "stop_if_no_increase_hook",
]

_Better = Callable[[float, float], bool]


def add_metrics(estimator: Estimator, metric_fn: Callable[..., dict[str, Any]]) -> Estimator:
    """The same model, with the metrics that a function of `labels`, `predictions`, `features` or `config` gives."""

    def model_fn(features: Any, labels: Any, mode: str, config: Any) -> EstimatorSpec:
        spec = estimator.model_fn(features, labels, mode, config)
        if mode != ModeKeys.EVAL:
            return spec
        added = call_with_known(
            metric_fn, features=features, labels=labels, predictions=spec.predictions, config=config
        )
        return spec._replace(eval_metric_ops=spec.eval_metric_ops | added)

    return Estimator(model_fn, estimator.model_dir, estimator.config, None, estimator._warm_start_settings)


class _StopOnPredicateHook(GlobalStepHook):
    def __init__(self, should_stop: Callable[[], bool], timer: SecondOrStepTimer) -> None:
        self._should_stop, self._timer = should_stop, timer

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step = int(run_values.results)
        if self._timer.should_trigger_for_step(step):
            self._timer.update_last_triggered_step(step)
            if self._should_stop():
                logging.info("Requesting early stopping at global step %d", step)
                run_context.request_stop()


def make_early_stopping_hook(
    estimator: Estimator,
    should_stop_fn: Callable[[], bool],
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> SessionRunHook:
    """A hook that calls `should_stop_fn` periodically. To give `run_every_steps`, set `run_every_secs` to None."""
    return _StopOnPredicateHook(should_stop_fn, SecondOrStepTimer(run_every_secs, run_every_steps))


def _history(estimator: Estimator, eval_dir: str | None, metric: str, min_steps: int) -> list[tuple[int, float]]:
    results = read_eval_metrics(eval_dir or estimator.eval_dir())
    if results and not any(metric in metrics for metrics in results.values()):
        raise KeyError(f"the evaluations have no metric '{metric}', only {', '.join(results[max(results)])}")
    return [(step, metrics[metric]) for step, metrics in results.items() if step >= min_steps and metric in metrics]


def _past_threshold(
    is_better: _Better,
    estimator: Estimator,
    metric_name: str,
    threshold: float,
    eval_dir: str | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> SessionRunHook:
    def should_stop() -> bool:
        return any(is_better(value, threshold) for _, value in _history(estimator, eval_dir, metric_name, min_steps))

    return make_early_stopping_hook(estimator, should_stop, run_every_secs, run_every_steps)


def _without_progress(is_better: _Better, history: list[tuple[int, float]], patience: int) -> bool:
    best = None
    for step, value in history:
        if best is None or is_better(value, best[1]):
            best = step, value
        if step - best[0] >= patience:
            return True
    return False


def stop_if_no_increase_hook(
    estimator: Estimator,
    metric_name: str,
    max_steps_without_increase: int,
    eval_dir: str | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> SessionRunHook:
    """Stops once a metric has not risen for that many steps. Evaluations before `min_steps` do not count."""

    def should_stop() -> bool:
        history = _history(estimator, eval_dir, metric_name, min_steps)
        return _without_progress(operator.gt, history, max_steps_without_increase)

    return make_early_stopping_hook(estimator, should_stop, run_every_secs, run_every_steps)


def stop_if_no_decrease_hook(
    estimator: Estimator,
    metric_name: str,
    max_steps_without_decrease: int,
    eval_dir: str | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> SessionRunHook:
    """Stops once a metric has not fallen for that many steps. Evaluations before `min_steps` do not count."""

    def should_stop() -> bool:
        history = _history(estimator, eval_dir, metric_name, min_steps)
        return _without_progress(operator.lt, history, max_steps_without_decrease)

    return make_early_stopping_hook(estimator, should_stop, run_every_secs, run_every_steps)


stop_if_higher_hook, stop_if_lower_hook = partial(_past_threshold, operator.gt), partial(_past_threshold, operator.lt)
stop_if_higher_hook.__doc__ = "Stops once a metric is above `threshold`."
stop_if_lower_hook.__doc__ = "Stops once a metric is below `threshold`."
