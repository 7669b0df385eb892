"""Optimizers, learning-rate schedules and checkpoints."""

from .._namespaces import on_first_use
from .adam import AdamOptimizer
from .adaptive import AdadeltaOptimizer, AdagradOptimizer, RMSPropOptimizer
from .decay import exponential_decay
from .global_step import create_global_step, get_global_step, get_or_create_global_step, global_step
from .gradient_descent import GradientDescentOptimizer, MomentumOptimizer
from .optimizer import Optimizer

__getattr__ = on_first_use(
    __name__,
    Coordinator="train.coordinator:Coordinator",
    FtrlOptimizer="train.ftrl:FtrlOptimizer",
    start_queue_runners="train.coordinator:start_queue_runners",
    cosine_decay="train.decay:cosine_decay",
    cosine_decay_restarts="train.decay:cosine_decay_restarts",
    inverse_time_decay="train.decay:inverse_time_decay",
    natural_exp_decay="train.decay:natural_exp_decay",
    piecewise_constant="train.decay:piecewise_constant",
    piecewise_constant_decay="train.decay:piecewise_constant",
    polynomial_decay="train.decay:polynomial_decay",
    ExponentialMovingAverage="train.moving_averages:ExponentialMovingAverage",
    Saver="train.saver:Saver",
    SaverDef="train.saver:SaverDef",
    NewCheckpointReader="train.checkpoints:NewCheckpointReader",
    init_from_checkpoint="train.checkpoints:init_from_checkpoint",
    list_variables="train.checkpoints:list_variables",
    load_checkpoint="train.checkpoints:load_checkpoint",
    load_variable="train.checkpoints:load_variable",
    checkpoint_exists="formats.checkpoints:checkpoint_exists",
    get_checkpoint_state="formats.checkpoints:get_checkpoint_state",
    latest_checkpoint="formats.checkpoints:latest_checkpoint",
    remove_checkpoint="formats.checkpoints:remove_checkpoint",
    export_meta_graph="train.meta_graph:export_meta_graph",
    import_meta_graph="train.meta_graph:import_meta_graph",
    write_graph="train.meta_graph:write_graph",
    summary_iterator="summary:summary_iterator",
)

__all__ = [
    "AdadeltaOptimizer",
    "AdagradOptimizer",
    "AdamOptimizer",
    "GradientDescentOptimizer",
    "MomentumOptimizer",
    "Optimizer",
    "RMSPropOptimizer",
    "create_global_step",
    "exponential_decay",
    "get_global_step",
    "get_or_create_global_step",
    "global_step",
]
