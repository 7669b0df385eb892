"""Optimizers, learning-rate schedules and checkpoints."""

from ._src.library.train.adam import AdamOptimizer
from ._src.library.train.adaptive import AdadeltaOptimizer, AdagradOptimizer, RMSPropOptimizer
from ._src.library.train.decay import exponential_decay
from ._src.library.train.global_step import create_global_step, get_global_step, get_or_create_global_step, global_step
from ._src.library.train.gradient_descent import GradientDescentOptimizer, MomentumOptimizer
from ._src.library.train.optimizer import Optimizer
from ._src.namespaces import on_first_use

__getattr__ = on_first_use(
    __name__,
    Coordinator="_src.library.train.coordinator:Coordinator",
    FtrlOptimizer="_src.library.train.ftrl:FtrlOptimizer",
    QueueRunner="_src.tf1.queues.runners:QueueRunner",
    add_queue_runner="_src.tf1.queues.runners:add_queue_runner",
    queue_runner="_src.tf1.queues.runners",
    start_queue_runners="_src.tf1.queues.runners:start_queue_runners",
    cosine_decay="_src.library.train.decay:cosine_decay",
    cosine_decay_restarts="_src.library.train.decay:cosine_decay_restarts",
    inverse_time_decay="_src.library.train.decay:inverse_time_decay",
    natural_exp_decay="_src.library.train.decay:natural_exp_decay",
    piecewise_constant="_src.library.train.decay:piecewise_constant",
    piecewise_constant_decay="_src.library.train.decay:piecewise_constant",
    polynomial_decay="_src.library.train.decay:polynomial_decay",
    ExponentialMovingAverage="_src.library.train.moving_averages:ExponentialMovingAverage",
    Saver="_src.library.train.saver:Saver",
    SaverDef="_src.library.train.saver:SaverDef",
    NewCheckpointReader="_src.library.train.checkpoints:NewCheckpointReader",
    init_from_checkpoint="_src.library.train.checkpoints:init_from_checkpoint",
    list_variables="_src.library.train.checkpoints:list_variables",
    load_checkpoint="_src.library.train.checkpoints:load_checkpoint",
    load_variable="_src.library.train.checkpoints:load_variable",
    checkpoint_exists="_src.formats.checkpoints:checkpoint_exists",
    get_checkpoint_state="_src.formats.checkpoints:get_checkpoint_state",
    latest_checkpoint="_src.formats.checkpoints:latest_checkpoint",
    remove_checkpoint="_src.formats.checkpoints:remove_checkpoint",
    export_meta_graph="_src.library.train.meta_graph:export_meta_graph",
    import_meta_graph="_src.library.train.meta_graph:import_meta_graph",
    write_graph="_src.library.train.meta_graph:write_graph",
    replica_device_setter="_src.tf1.ops.control:replica_device_setter",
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
