"""Sets of integers or strings, each held along the last axis of a dense or a sparse tensor."""

from ...namespaces import on_first_use
from ...ops.io.sets import set_difference, set_intersection, set_size, set_union

difference, intersection, size, union = set_difference, set_intersection, set_size, set_union

__getattr__ = on_first_use(__name__)

__all__ = ["difference", "intersection", "set_difference", "set_intersection", "set_size", "set_union", "size", "union"]
