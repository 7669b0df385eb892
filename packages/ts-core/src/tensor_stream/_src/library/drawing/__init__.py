"""Pictures of graphs."""

from .dot import to_graphviz
from .graphml import to_graphml

__all__ = ["to_graphml", "to_graphviz"]
