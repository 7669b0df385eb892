"""More optimizers, and minimising a loss with SciPy."""

from ....namespaces import on_first_use
from .adam_variants import LazyAdamOptimizer, NadamOptimizer
from .averaging import MovingAverageOptimizer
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
    "LazyAdamOptimizer",
    "MomentumWOptimizer",
    "MovingAverageOptimizer",
    "NadamOptimizer",
    "ScipyOptimizerInterface",
    "extend_with_decoupled_weight_decay",
]
