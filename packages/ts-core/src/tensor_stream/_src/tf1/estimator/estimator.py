"""The Estimator. Each of its methods builds a new graph, and takes the variables from the latest checkpoint."""

import copy
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ...formats.checkpoints import latest_checkpoint
from ...formats.files import PathName
from ...graph.graph import Graph, GraphKeys, get_default_graph
from ...graph.nesting import flatten
from ...library import metrics
from ...library.data.dataset import Dataset
from ...library.summary.files import FileWriterCache
from ...library.summary.operations import scalar
from ...library.train.checkpoints import list_variables, load_variable
from ...library.train.global_step import create_global_step, get_global_step
from ...library.train.saver import Saver
from ...ops.basic.control import group
from ...runtime.config import ConfigProto
from ...runtime.session import Session
from .. import logging
from ..training.hooks import FinalOpsHook, LoggingTensorHook, NanTensorHook, StopAtStepHook
from ..training.monitored_session import ChiefSessionCreator, MonitoredSession, MonitoredTrainingSession
from ..training.session_run_hook import SessionRunHook, checked_hooks
from ..training.warm_starting import warm_start
from ..training.writing_hooks import CheckpointSaverHook, CheckpointSaverListener
from .exporting import timestamped_folder, write_serving_model
from .results import write_results
from .run_config import RunConfig
from .specs import EstimatorSpec, ModeKeys, call_with_known, parameters_of

_MODEL_ARGUMENTS = {"features", "labels", "mode", "params", "config"}

InputFn = Callable[..., Any]
Hooks = Iterable[SessionRunHook] | None


class WarmStartSettings(NamedTuple):
    """The arguments of `tf.train.warm_start`, for an Estimator that has no checkpoint of its own yet."""

    ckpt_to_initialize_from: PathName
    vars_to_warm_start: Any = ".*"
    var_name_to_vocab_info: Any = None
    var_name_to_prev_var_name: Any = None


class _IteratorInitializerHook(SessionRunHook):
    """It runs after the lookup tables, which a dataset may use, have been initialized."""

    def __init__(self, iterator: Any) -> None:
        self._initializer = iterator.initializer

    def after_create_session(self, session: Session, coord: Any) -> None:
        session.run(self._initializer)


class Estimator:
    """Trains, evaluates, runs and exports the model of `model_fn`, and keeps its checkpoints in `model_dir`.

    `model_fn` takes `features` and any of `labels`, `mode`, `params` and `config`, and gives an EstimatorSpec. An input
    function takes any of the last three, and gives features and labels, or features alone, or a dataset of either.
    """

    def __init__(
        self,
        model_fn: Callable[..., Any],
        model_dir: PathName | None = None,
        config: RunConfig | None = None,
        params: Any = None,
        warm_start_from: PathName | WarmStartSettings | None = None,
    ) -> None:
        if not isinstance(config, RunConfig | None):
            raise ValueError(f"config must be an instance of `RunConfig`, but provided {config}.")
        _check_model_fn(model_fn, params)
        config = config or RunConfig()
        folders = {os.fsdecode(folder) for folder in (model_dir, config.model_dir) if folder is not None}
        if len(folders) > 1:
            raise ValueError(f"model_dir are set both in constructor and RunConfig, with different values: {folders}")
        self._model_dir = folders.pop() if folders else tempfile.mkdtemp()
        if model_dir is None and config.model_dir is None:
            logging.warning("Using temporary folder as model directory: %s", self._model_dir)
        session_config = config.session_config or ConfigProto(allow_soft_placement=True)
        self._config = config.replace(model_dir=self._model_dir, session_config=session_config)
        self._model_fn = model_fn
        self._params: Any = copy.deepcopy({} if params is None else params)
        self._warm_start_settings = _warm_start_settings(warm_start_from)

    @property
    def model_dir(self) -> str:
        """The folder of the checkpoints and summaries."""
        return self._model_dir

    @property
    def config(self) -> RunConfig:
        """A copy of the settings."""
        return copy.deepcopy(self._config)

    @property
    def params(self) -> Any:
        """A copy of the hyperparameters."""
        return copy.deepcopy(self._params)

    @property
    def model_fn(self) -> Callable[..., EstimatorSpec]:
        """The model function with its `params`, as a function of `features`, `labels`, `mode` and `config`."""
        return self._call_model_fn

    def latest_checkpoint(self) -> str | None:
        """The prefix of the latest checkpoint, if there is one."""
        return latest_checkpoint(self._model_dir)

    def get_variable_names(self) -> list[str]:
        """The names in the latest checkpoint."""
        return [name for name, _ in list_variables(self._model_dir)]

    def get_variable_value(self, name: str) -> Any:
        """A value from the latest checkpoint."""
        return load_variable(self._model_dir, name)

    def eval_dir(self, name: str | None = None) -> str:
        """The folder in which `evaluate` writes its summaries."""
        return os.path.join(self._model_dir, f"eval_{name}" if name else "eval")  # noqa: PTH118 (keeps the spelling)

    def train(
        self,
        input_fn: InputFn,
        hooks: Hooks = None,
        steps: int | None = None,
        max_steps: int | None = None,
        saving_listeners: Iterable[CheckpointSaverListener] | None = None,
    ) -> Self:
        """Train until the input ends, or for `steps` more steps, or until the global step is `max_steps`."""
        if steps is not None and max_steps is not None:
            raise ValueError("Can not provide both steps and max_steps.")
        _check_positive(steps=steps, max_steps=max_steps)
        hooks, checkpoint = checked_hooks(hooks), self.latest_checkpoint()
        if max_steps is not None and checkpoint and load_variable(checkpoint, GraphKeys.GLOBAL_STEP) >= max_steps:
            logging.info("Skipping training since max_steps has already saved.")
            return self
        if steps or max_steps:
            hooks.append(StopAtStepHook(steps, max_steps))
        with self._new_graph():
            features, labels, input_hooks = self._inputs(input_fn, ModeKeys.TRAIN)
            spec, loss = self._model(features, labels, ModeKeys.TRAIN, checkpoint), None
            with self._training_session(spec, input_hooks + hooks, list(saving_listeners or ())) as session:
                while not session.should_stop():
                    _, loss = session.run([spec.train_op, spec.loss])
        if loss is None:
            logging.warning("Training made no steps. Perhaps the input is empty.")
        logging.info("Loss for final step: %s.", loss)
        return self

    def evaluate(
        self,
        input_fn: InputFn,
        steps: int | None = None,
        hooks: Hooks = None,
        checkpoint_path: PathName | None = None,
        name: str | None = None,
    ) -> dict[str, Any]:
        """The metrics, the mean of the batches' `loss`, and `global_step`, over all the input or `steps` batches."""
        _check_positive(steps=steps)
        hooks, checkpoint = checked_hooks(hooks), checkpoint_path or self.latest_checkpoint()
        with self._new_graph() as graph:
            features, labels, input_hooks = self._inputs(input_fn, ModeKeys.EVAL)
            spec = self._model(features, labels, ModeKeys.EVAL, checkpoint)
            if taken := spec.eval_metric_ops.keys() & {"loss", GraphKeys.GLOBAL_STEP}:
                raise ValueError(f"Metric with name {min(taken)} is not allowed, as the Estimator has one of that name")
            pairs = spec.eval_metric_ops | {"loss": metrics.mean(spec.loss)}
            update = group(flatten([update for _, update in pairs.values()]))
            values = {key: value for key, (value, _) in pairs.items()}
            final, count = FinalOpsHook(values | {GraphKeys.GLOBAL_STEP: get_global_step()}), 0
            with self._session(spec, checkpoint, [*input_hooks, *hooks, *spec.evaluation_hooks, final]) as session:
                while count != steps and not session.should_stop():
                    session.run(update)
                    count += 1
        results: dict[str, Any] = final.final_ops_values
        is_first = not Path(self.eval_dir(name)).is_dir()
        writer = FileWriterCache.get(self.eval_dir(name))
        if is_first:
            writer.add_graph(graph)
        write_results(writer, results)
        return results

    def predict(
        self,
        input_fn: InputFn,
        predict_keys: Iterable[str] | None = None,
        hooks: Hooks = None,
        checkpoint_path: PathName | None = None,
        yield_single_examples: bool = True,
    ) -> Iterator[Any]:
        """The predictions for each example, or for each batch, until the input ends."""
        hooks, checkpoint = checked_hooks(hooks), checkpoint_path or self.latest_checkpoint()
        with self._new_graph():  # it is left before the first result, or it would be the caller's default graph too
            features, _, input_hooks = self._inputs(input_fn, ModeKeys.PREDICT)
            spec = self._model(features, None, ModeKeys.PREDICT, checkpoint)
            predictions = _selected(spec.predictions, predict_keys)
            session = self._session(spec, checkpoint, [*input_hooks, *hooks, *spec.prediction_hooks])
        with session:
            while not session.should_stop():
                batch = session.run(predictions)
                yield from _examples(batch) if yield_single_examples else [batch]

    def export_saved_model(
        self,
        export_dir_base: PathName,
        serving_input_receiver_fn: Callable[[], Any],
        assets_extra: Mapping[str, PathName] | None = None,
        as_text: bool = False,
        checkpoint_path: PathName | None = None,
        strip_default_attrs: bool = True,
    ) -> bytes:
        """Write a SavedModel for serving, in a new folder that is named by the time. The result is that folder.

        `assets_extra` has files to copy, by their paths within the model's folder `assets.extra`.
        """
        checkpoint = checkpoint_path or self.latest_checkpoint()
        if not (checkpoint or self._warm_start_settings):
            raise ValueError(f"Couldn't find trained model at {self._model_dir}.")
        with self._new_graph():
            receiver = serving_input_receiver_fn()
            spec = self._model(receiver.features, None, ModeKeys.PREDICT, checkpoint)
            with timestamped_folder(export_dir_base) as (unfinished, folder):
                config = self._config.session_config
                write_serving_model(unfinished, spec, receiver, checkpoint, config, assets_extra or {}, as_text)
        return os.fsencode(folder)

    export_savedmodel = export_saved_model

    @contextmanager
    def _new_graph(self) -> Iterator[Graph]:
        with Graph().as_default() as graph, graph.device(self._config.device_fn):
            graph.seed = self._config.tf_random_seed
            create_global_step(graph)
            yield graph

    def _params_for(self, mode: str) -> Any:
        return self.params

    def _inputs(self, input_fn: InputFn, mode: str) -> tuple[Any, Any, list[SessionRunHook]]:
        given, hooks = call_with_known(input_fn, mode=mode, params=self._params_for(mode), config=self.config), []
        if isinstance(given, Dataset):
            iterator = given.make_initializable_iterator()
            given, hooks = iterator.get_next(), [_IteratorInitializerHook(iterator)]
        if not isinstance(given, list | tuple):
            return given, None, [*hooks]
        if len(given) != 2:
            raise ValueError(f"input_fn should return (features, labels) as a len 2 tuple, not {len(given)} items")
        return given[0], given[1], [*hooks]

    def _call_model_fn(self, features: Any, labels: Any, mode: str, config: RunConfig) -> EstimatorSpec:
        if labels is not None and "labels" not in parameters_of(self._model_fn):
            raise ValueError("model_fn does not take labels, but input_fn returns labels.")
        arguments = {"features": features, "labels": labels, "params": self._params_for(mode), "config": config}
        return self._as_spec(call_with_known(self._model_fn, mode=mode, **arguments))

    def _as_spec(self, given: Any) -> EstimatorSpec:
        if not isinstance(given, EstimatorSpec):
            raise ValueError(f"model_fn should return an EstimatorSpec, not {type(given).__name__}")
        return given

    def _model(self, features: Any, labels: Any, mode: str, checkpoint: PathName | None) -> EstimatorSpec:
        spec = self._call_model_fn(features, labels, mode, self.config)
        if not checkpoint and self._warm_start_settings:
            warm_start(*self._warm_start_settings)
        elif not checkpoint and mode != ModeKeys.TRAIN:
            logging.warning("Could not find trained model in %s, so the variables are initialized.", self._model_dir)
        return spec

    def _session(self, spec: EstimatorSpec, checkpoint: PathName | None, hooks: Hooks) -> MonitoredSession:
        config = self._config.session_config
        return MonitoredSession(ChiefSessionCreator(spec.scaffold, "", config, None, checkpoint), hooks)

    def _training_session(
        self, spec: EstimatorSpec, hooks: list[SessionRunHook], listeners: list[CheckpointSaverListener]
    ) -> MonitoredSession:
        graph, config = get_default_graph(), self._config
        if not any(summary.op.name == "loss" for summary in graph.get_collection(GraphKeys.SUMMARIES)):
            scalar("loss", spec.loss)
        graph.add_to_collection(GraphKeys.LOSSES, spec.loss)
        if not (spec.scaffold.saver or graph.get_collection(GraphKeys.SAVERS)):
            limits = config.keep_checkpoint_max, config.keep_checkpoint_every_n_hours
            saver = Saver(max_to_keep=limits[0], keep_checkpoint_every_n_hours=limits[1], defer_build=True)
            graph.add_to_collection(GraphKeys.SAVERS, saver)
        hooks = [*spec.training_chief_hooks, *hooks, NanTensorHook(spec.loss), *spec.training_hooks]
        if config.log_step_count_steps:
            hooks.append(LoggingTensorHook({"loss": spec.loss, "step": get_global_step()}, config.log_step_count_steps))
        savers = [hook for hook in hooks if isinstance(hook, CheckpointSaverHook)]
        if not savers and (config.save_checkpoints_secs or config.save_checkpoints_steps):
            interval = config.save_checkpoints_secs or None, config.save_checkpoints_steps or None
            savers.append(CheckpointSaverHook(self._model_dir, *interval, scaffold=spec.scaffold))
            hooks.append(savers[0])  # after the test for a NaN, so that a step whose loss is one is not saved
        if listeners and not savers:
            raise ValueError("saving_listeners need checkpoints: set save_checkpoints_steps or save_checkpoints_secs")
        if listeners:
            savers[0]._listeners += listeners
        return MonitoredTrainingSession(
            checkpoint_dir=self._model_dir,
            scaffold=spec.scaffold,
            hooks=hooks,
            save_checkpoint_secs=None,
            save_summaries_steps=config.save_summary_steps,
            config=config.session_config,
            log_step_count_steps=config.log_step_count_steps,
        )


def _check_model_fn(model_fn: Callable[..., Any] | None, params: Any) -> None:
    if model_fn is None:
        raise ValueError("model_fn must be provided to Estimator.")
    parameters = parameters_of(model_fn)
    if "features" not in parameters:
        raise ValueError(f"model_fn ({model_fn}) must include features argument.")
    if params is not None and "params" not in parameters:
        raise ValueError(f"model_fn ({model_fn}) does not include params argument, but params is passed to Estimator.")
    if unknown := [x.name for x in parameters.values() if x.name not in _MODEL_ARGUMENTS and x.default is x.empty]:
        raise ValueError(f"model_fn ({model_fn}) has following not expected args: {unknown}")


def _check_positive(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count <= 0:
            raise ValueError(f"Must specify {name} > 0, given: {count}")


def _warm_start_settings(given: PathName | WarmStartSettings | None) -> WarmStartSettings | None:
    if given is None or isinstance(given, WarmStartSettings):
        return given
    if not isinstance(given, str | bytes | os.PathLike):
        raise ValueError(f"warm_start_from must be a path or a WarmStartSettings, not {type(given).__name__}")
    return WarmStartSettings(given)


def _selected(predictions: Any, keys: Iterable[str] | None) -> Any:
    if not keys:
        return predictions
    if not isinstance(predictions, dict):
        raise ValueError("predict_keys argument is not valid in case of non-dict predictions.")
    wanted = {keys} if isinstance(keys, str) else set(keys)
    if not wanted & predictions.keys():
        raise ValueError(f"Expected to run at least one output from {list(predictions)}, provided {keys}.")
    return {key: value for key, value in predictions.items() if key in wanted}


def _examples(batch: Any) -> Iterable[Any]:
    sizes = {np.shape(values)[:1] for values in (batch.values() if isinstance(batch, dict) else [batch])}
    if len(sizes) != 1 or sizes == {()}:
        raise ValueError(
            f"Batch length of predictions should be same, not {sizes}; or pass yield_single_examples=False"
        )
    return (dict(zip(batch, example)) for example in zip(*batch.values())) if isinstance(batch, dict) else batch
