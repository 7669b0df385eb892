"""Training with an evaluation after each checkpoint."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...runtime.session import Session
from ..training.session_run_hook import checked_hooks
from ..training.writing_hooks import CheckpointSaverListener
from .estimator import Estimator, Hooks, InputFn
from .exporters import Exporter


def _check(input_fn: InputFn, name: str, steps: int | None) -> None:
    if not callable(input_fn):
        raise TypeError(f"`input_fn` must be callable, given: {input_fn}")
    if steps is not None and steps <= 0:
        raise ValueError(f"Must specify {name} > 0, given: {steps}")


@dataclass
class TrainSpec:
    """The arguments of `Estimator.train`, for `train_and_evaluate`."""

    input_fn: InputFn
    max_steps: int | None = None
    hooks: Hooks = None
    saving_listeners: Iterable[CheckpointSaverListener] | None = None

    def __post_init__(self) -> None:
        _check(self.input_fn, "max_steps", self.max_steps)
        self.hooks = tuple(checked_hooks(self.hooks))


@dataclass
class EvalSpec:
    """The arguments of `Estimator.evaluate`, the exporters, and the least time between evaluations.

    As in TensorFlow's local jobs, `start_delay_secs` changes nothing.
    """

    input_fn: InputFn
    steps: int | None = 100
    name: str | None = None
    hooks: Hooks = None
    exporters: Any = None
    start_delay_secs: float = 120
    throttle_secs: float = 600

    def __post_init__(self) -> None:
        _check(self.input_fn, "steps", self.steps)
        if self.throttle_secs < 0:
            raise ValueError(f"Must specify throttle_secs >= 0, given: {self.throttle_secs}")
        self.hooks = tuple(checked_hooks(self.hooks))
        self.exporters = (self.exporters,) if isinstance(self.exporters, Exporter) else tuple(self.exporters or ())
        if not all(isinstance(exporter, Exporter) for exporter in self.exporters):
            raise TypeError(f"`exporters` must be an Exporter, or several, given: {self.exporters}")
        names = [exporter.name for exporter in self.exporters]
        if not all(names) or len(set(names)) < len(names):
            raise ValueError(f"`exporters` must have unique names, which are not empty, given: {names}")


class _Evaluator(CheckpointSaverListener):
    def __init__(self, estimator: Estimator, spec: EvalSpec, max_steps: int | None) -> None:
        self._estimator, self._spec, self._max_steps = estimator, spec, max_steps
        self._has_trained = False  # the first save is of the model as it was found
        self._step: int | None = None
        self._next_time = time.monotonic()
        self.results: dict[str, Any] | None = None
        self.exports: list[bytes | None] = []

    def after_save(self, session: Session, global_step_value: int) -> None:
        is_final = self._max_steps is not None and global_step_value >= self._max_steps
        if self._has_trained and not is_final and time.monotonic() >= self._next_time:
            self._evaluate(global_step_value, is_final=False)
        self._has_trained = True

    def end(self, session: Session, global_step_value: int) -> None:
        if global_step_value != self._step:
            self._evaluate(global_step_value, is_final=True)
        else:  # the input, or a hook, ended training just after an evaluation
            self._export(is_final=True)

    def _evaluate(self, step: int, is_final: bool) -> None:
        spec = self._spec
        self._step, self._next_time = step, time.monotonic() + spec.throttle_secs
        self.results = self._estimator.evaluate(spec.input_fn, spec.steps, spec.hooks, name=spec.name)
        self.exports = [None] * len(spec.exporters)
        self._export(is_final)

    def _export(self, is_final: bool) -> None:
        """Each exporter that has not yet exported this checkpoint gets its turn."""
        estimator = self._estimator
        for at, exporter in enumerate(self._spec.exporters):
            self.exports[at] = self.exports[at] or exporter.export(
                estimator=estimator,
                export_path=str(Path(estimator.model_dir, "export", exporter.name)),
                checkpoint_path=estimator.latest_checkpoint(),
                eval_result=self.results,
                is_the_final_export=is_final,
            )


def train_and_evaluate(
    estimator: Estimator, train_spec: TrainSpec, eval_spec: EvalSpec
) -> tuple[dict[str, Any] | None, list[bytes | None]]:
    """Train, and evaluate and export the last checkpoint and those before it that `throttle_secs` allows.

    The result is the last evaluation's metrics, and what each exporter gave for it.
    """
    for given, kind in ((estimator, Estimator), (train_spec, TrainSpec), (eval_spec, EvalSpec)):
        if not isinstance(given, kind):
            raise TypeError(f"expected a tf.estimator.{kind.__name__}, but got {type(given).__name__}")
    evaluator = _Evaluator(estimator, eval_spec, train_spec.max_steps)
    listeners = [*(train_spec.saving_listeners or ()), evaluator]
    estimator.train(train_spec.input_fn, train_spec.hooks, max_steps=train_spec.max_steps, saving_listeners=listeners)
    return evaluator.results, evaluator.exports
