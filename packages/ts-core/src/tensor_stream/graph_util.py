"""Changing GraphDefs: freezing their variables, and cutting away what inference does not need."""

from ._src.formats.graphdef.importing import import_graph_def
from ._src.library.graph_util import convert_variables_to_constants, extract_sub_graph, remove_training_nodes
from ._src.namespaces import on_first_use

__getattr__ = on_first_use(__name__)

__all__ = ["convert_variables_to_constants", "extract_sub_graph", "import_graph_def", "remove_training_nodes"]
