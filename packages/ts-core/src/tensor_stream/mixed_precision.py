"""Loss scaling, for training in float16. `tf.train.experimental` has the same names."""

from ._src.library.train.loss_scales import DynamicLossScale, FixedLossScale, LossScale
from ._src.library.train.mixed_precision import (
    MixedPrecisionLossScaleOptimizer,
    disable_mixed_precision_graph_rewrite,
    enable_mixed_precision_graph_rewrite,
)
from ._src.namespaces import on_first_use

__getattr__ = on_first_use(__name__, experimental="mixed_precision")

__all__ = [
    "DynamicLossScale",
    "FixedLossScale",
    "LossScale",
    "MixedPrecisionLossScaleOptimizer",
    "disable_mixed_precision_graph_rewrite",
    "enable_mixed_precision_graph_rewrite",
]
