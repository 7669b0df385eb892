"""Run, fine-tune and export ONNX models. docs/onnx.md is the manual."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import backend
    from .exporting.model import export
    from .importing.model import Model, load

__all__ = ["Model", "backend", "export", "load"]

# Every session loads this package's plugin, so `onnx` itself is imported only when one of these is used.
_HOMES = {"Model": ".importing.model", "load": ".importing.model", "export": ".exporting.model"}


def __getattr__(name: str) -> Any:
    if name == "backend":
        return importlib.import_module(".backend", __name__)
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
