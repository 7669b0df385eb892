"""For a package that adds ops, namespaces, file formats or a front end. docs/extending.md has examples."""

from .._src.autodiff.decompositions import decomposed, gradient_from_decomposition
from .._src.formats.building import as_op_name, build_named, unsupported
from .._src.formats.introspection import (
    Conditional,
    Loop,
    Subgraph,
    attributes,
    conditional_of,
    loop_of,
    static_value,
    subgraph,
    written_by,
)
from .._src.graph import dtypes
from .._src.graph.dtypes import Array
from .._src.graph.tensor import Spec
from .._src.ir.nodes import Value
from .._src.ir.op_def import OpDef, no_gradient
from .._src.plugins.elementwise import binary, unary
from .._src.plugins.file_formats import CheckpointFormat, GraphFormat, SavedValues
from .._src.plugins.hooks import hookimpl
from .._src.plugins.op_types import OP_TYPES

__all__ = [
    "OP_TYPES",
    "Array",
    "CheckpointFormat",
    "Conditional",
    "GraphFormat",
    "Loop",
    "OpDef",
    "SavedValues",
    "Spec",
    "Subgraph",
    "Value",
    "as_op_name",
    "attributes",
    "binary",
    "build_named",
    "conditional_of",
    "decomposed",
    "dtypes",
    "gradient_from_decomposition",
    "hookimpl",
    "loop_of",
    "no_gradient",
    "static_value",
    "subgraph",
    "unary",
    "unsupported",
    "written_by",
]
