"""Optimizers with decoupled weight decay, and minimising a loss with SciPy."""

from ....namespaces import on_first_use
from .scipy_interface import ScipyOptimizerInterface
from .weight_decay import (
    AdamWOptimizer,
    DecoupledWeightDecayExtension,
    MomentumWOptimizer,
    extend_with_decoupled_weight_decay,
)

__getattr__ = on_first_use(__name__)

__all__ = [
    "AdamWOptimizer",
    "DecoupledWeightDecayExtension",
    "MomentumWOptimizer",
    "ScipyOptimizerInterface",
    "extend_with_decoupled_weight_decay",
]
