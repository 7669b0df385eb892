"""Optimizers and learning-rate schedules."""

from .adam import AdamOptimizer
from .adaptive import AdadeltaOptimizer, AdagradOptimizer, RMSPropOptimizer
from .decay import exponential_decay
from .global_step import create_global_step, get_global_step, get_or_create_global_step, global_step
from .gradient_descent import GradientDescentOptimizer, MomentumOptimizer
from .optimizer import Optimizer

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
