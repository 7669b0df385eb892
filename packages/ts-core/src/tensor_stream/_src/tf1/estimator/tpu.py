"""TPUEstimator, for programs that run it with `use_tpu=False`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ...formats.files import PathName
from ...namespaces import on_first_use
from ..training.session_run_hook import SessionRunArgs, SessionRunContext, SessionRunHook
from . import run_config
from .estimator import Estimator, Hooks
from .specs import EstimatorSpec, ModeKeys

__getattr__ = on_first_use(__name__)

__all__ = ["CrossShardOptimizer", "InputPipelineConfig", "RunConfig", "TPUConfig", "TPUEstimator", "TPUEstimatorSpec"]


class InputPipelineConfig:
    """The ways to feed a TPU. None changes anything here."""

    PER_SHARD_V1, PER_HOST_V1, PER_HOST_V2, BROADCAST, SLICED = range(1, 6)


@dataclass
class TPUConfig:
    """Settings for a TPU. None changes anything here."""

    iterations_per_loop: Any = 2
    num_shards: int | None = None
    num_cores_per_replica: int | None = None
    per_host_input_for_training: Any = True
    tpu_job_name: str | None = None
    initial_infeed_sleep_secs: float | None = None
    input_partition_dims: Any = None
    eval_training_input_configuration: int = InputPipelineConfig.PER_HOST_V1
    experimental_host_call_every_n_steps: int = 1


class RunConfig(run_config.RunConfig):
    """A `tf.estimator.RunConfig` with a `tpu_config`."""

    def __init__(
        self,
        tpu_config: TPUConfig | None = None,
        evaluation_master: str | None = None,
        master: str | None = None,
        cluster: Any = None,
        **kwargs: Any,
    ) -> None:
        if master or evaluation_master or cluster:
            raise NotImplementedError("a job runs in this process, so it takes no master and no cluster")
        super().__init__(**kwargs)
        self.tpu_config, self.cluster = tpu_config or TPUConfig(), None


class _HostCallHook(SessionRunHook):
    def __init__(self, fetches: Any) -> None:
        self._fetches = fetches

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(self._fetches)


@dataclass(eq=False)
class TPUEstimatorSpec:
    """Like an EstimatorSpec. `eval_metrics` and `host_call` each pair a function with a list or dict of arguments."""

    mode: str
    predictions: Any = None
    loss: Any = None
    train_op: Any = None
    eval_metrics: Any = None
    export_outputs: Any = None
    scaffold_fn: Callable[[], Any] | None = None
    host_call: Any = None
    training_hooks: Hooks = None
    evaluation_hooks: Hooks = None
    prediction_hooks: Hooks = None

    def as_estimator_spec(self) -> EstimatorSpec:
        """The same model, with the functions called."""
        calls = [_HostCallHook(_called(*self.host_call))] if self.host_call else []
        return EstimatorSpec(
            self.mode,
            self.predictions,
            self.loss,
            self.train_op,
            self.eval_metrics and _called(*self.eval_metrics),
            self.export_outputs,
            scaffold=self.scaffold_fn and self.scaffold_fn(),
            training_hooks=[*(self.training_hooks or ()), *calls],
            evaluation_hooks=[*(self.evaluation_hooks or ()), *calls],
            prediction_hooks=[*(self.prediction_hooks or ()), *calls],
        )


def _called(function: Callable[..., Any], arguments: Any) -> Any:
    return function(**arguments) if isinstance(arguments, Mapping) else function(*arguments)


class TPUEstimator(Estimator):
    """An Estimator that gives its model and input functions each mode's batch size, as `params["batch_size"]`."""

    def __init__(
        self,
        model_fn: Any = None,
        model_dir: PathName | None = None,
        config: RunConfig | None = None,
        params: Any = None,
        use_tpu: bool = True,
        train_batch_size: int | None = None,
        eval_batch_size: int | None = None,
        predict_batch_size: int | None = None,
        batch_axis: Any = None,
        eval_on_tpu: bool = True,
        export_to_tpu: bool = True,
        export_to_cpu: bool = True,
        warm_start_from: Any = None,
    ) -> None:
        if use_tpu:
            raise NotImplementedError("there is no TPU: pass use_tpu=False, and the model runs on the best device")
        if isinstance(params, Mapping) and "batch_size" in params:
            raise ValueError("batch_size is a reserved key of params; pass train_batch_size and its kin instead")
        super().__init__(model_fn, model_dir, config or RunConfig(), params, warm_start_from)
        modes = ModeKeys.TRAIN, ModeKeys.EVAL, ModeKeys.PREDICT
        self._batch_sizes = dict(zip(modes, (train_batch_size, eval_batch_size, predict_batch_size)))

    def _params_for(self, mode: str) -> Any:
        params, size = self.params, self._batch_sizes[mode]
        added = {"use_tpu": False} | ({} if size is None else {"batch_size": size})
        (params if isinstance(params, dict) else vars(params)).update(added)
        return params

    def _as_spec(self, given: Any) -> EstimatorSpec:
        return super()._as_spec(given.as_estimator_spec() if isinstance(given, TPUEstimatorSpec) else given)


def CrossShardOptimizer(opt: Any, reduction: Any = None, name: str = "", group_assignment: Any = None) -> Any:
    """The optimizer itself, as there is one shard."""
    return opt
