"""Building several nodes as one, where that saves a pass over memory.

A fusion takes a node's inputs and attributes, and looks back through the inputs' origins. It gives the node's result,
or None if it does not apply. The earlier nodes have been built too, and run only if something else needs them.
"""

from collections.abc import Callable

from ..values import Origin, Value
from .attention import attention, swapped_last_axes
from .images import group_norm, padded_convolution
from .projections import with_projections_merged

__all__ = ["fused", "with_projections_merged"]

_FUSIONS: dict[str, list[Callable[..., Value | None]]] = {
    "Conv": [padded_convolution],
    "MatMul": [attention],
    "Reshape": [group_norm, swapped_last_axes],
}


def fused(node: Origin) -> Value | None:
    results = (fusion(*node.inputs, **node.attributes) for fusion in _FUSIONS.get(node.op_type, ()))
    return next(filter(None, results), None)
