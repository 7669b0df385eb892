"""Estimators: a model function, and the loops that train, evaluate, run and export it."""

from ...namespaces import names_in, on_first_use
from ..training.hooks import (
    FeedFnHook,
    FinalOpsHook,
    GlobalStepWaiterHook,
    LoggingTensorHook,
    NanLossDuringTrainingError,
    NanTensorHook,
    StopAtStepHook,
)
from ..training.session_run_hook import SessionRunArgs, SessionRunContext, SessionRunHook, SessionRunValues
from ..training.timers import SecondOrStepTimer
from ..training.warm_starting import VocabInfo
from ..training.writing_hooks import (
    CheckpointSaverHook,
    CheckpointSaverListener,
    ProfilerHook,
    StepCounterHook,
    SummarySaverHook,
)
from . import experimental, export, inputs, tpu
from .estimator import Estimator, WarmStartSettings
from .exporters import BestExporter, Exporter, FinalExporter, LatestExporter
from .run_config import RunConfig
from .specs import EstimatorSpec, ModeKeys
from .training import EvalSpec, TrainSpec, train_and_evaluate

__getattr__ = on_first_use(
    __name__,
    **names_in(
        "_src.tf1.estimator.premade",
        """DNNClassifier DNNLinearCombinedClassifier DNNLinearCombinedRegressor DNNRegressor LinearClassifier
        LinearRegressor""",
    ),
    add_metrics="_src.tf1.estimator.experimental:add_metrics",
)

__all__ = [
    "BestExporter",
    "CheckpointSaverHook",
    "CheckpointSaverListener",
    "Estimator",
    "EstimatorSpec",
    "EvalSpec",
    "Exporter",
    "FeedFnHook",
    "FinalExporter",
    "FinalOpsHook",
    "GlobalStepWaiterHook",
    "LatestExporter",
    "LoggingTensorHook",
    "ModeKeys",
    "NanLossDuringTrainingError",
    "NanTensorHook",
    "ProfilerHook",
    "RunConfig",
    "SecondOrStepTimer",
    "SessionRunArgs",
    "SessionRunContext",
    "SessionRunHook",
    "SessionRunValues",
    "StepCounterHook",
    "StopAtStepHook",
    "SummarySaverHook",
    "TrainSpec",
    "VocabInfo",
    "WarmStartSettings",
    "experimental",
    "export",
    "inputs",
    "tpu",
    "train_and_evaluate",
]
