"""Computing shape arithmetic and constant scalars while planning."""

from ..ir.nodes import Node
from ..ir.sizes import nominal
from ..plugins.evaluator import Segment
from ..plugins.registry import Registry

_LARGEST = 64


def fold(node: Node, registry: Registry) -> bool:
    """Give a pure node's outputs their constant values, if they are cheap to find. Arrays of floats are real work."""
    if any(value.constant is None or nominal(value.size) > _LARGEST for value in node.inputs):
        return False
    if any(nominal(value.size) > (1 if value.dtype.is_floating else _LARGEST) for value in node.outputs):
        return False
    host = registry.host
    if host is None or (kernel := registry.kernel(host, node)) is None:
        return False
    arrays, _ = host.evaluator.compile(Segment(host, [(node, kernel)], fetches=list(node.outputs)))((), ())
    for value, array in zip(node.outputs, arrays):
        value.constant = array
    return True
