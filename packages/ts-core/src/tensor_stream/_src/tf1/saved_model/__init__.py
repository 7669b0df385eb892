"""SavedModels: a folder with a graph, its variables, and the signatures that name its inputs and outputs."""

from ...namespaces import on_first_use
from . import builder, constants, loader, main_op, signature_constants, signature_def_utils, tag_constants, utils
from .builder import SavedModelBuilder as Builder
from .builder import simple_save
from .loader import load
from .loader import maybe_saved_model_directory as contains_saved_model
from .signature_def_utils import (
    build_signature_def,
    classification_signature_def,
    is_valid_signature,
    predict_signature_def,
    regression_signature_def,
)
from .utils import build_tensor_info, get_tensor_from_tensor_info

__getattr__ = on_first_use(
    __name__,
    maybe_saved_model_directory="_src.tf1.saved_model.loader:maybe_saved_model_directory",
    **{
        name: f"{module.__name__.removeprefix('tensor_stream.')}:{name}"
        for module in (constants, signature_constants, tag_constants)
        for name in filter(str.isupper, vars(module))
    },
)

__all__ = [
    "Builder",
    "build_signature_def",
    "build_tensor_info",
    "builder",
    "classification_signature_def",
    "constants",
    "contains_saved_model",
    "get_tensor_from_tensor_info",
    "is_valid_signature",
    "load",
    "loader",
    "main_op",
    "predict_signature_def",
    "regression_signature_def",
    "signature_constants",
    "signature_def_utils",
    "simple_save",
    "tag_constants",
    "utils",
]
