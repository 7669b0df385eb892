"""The hooks through which core finds the format and its ops."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tensor_stream as tf
import ts_onnx
from tensor_stream import extend

from . import composites


class OnnxFormat(extend.GraphFormat):
    name, suffixes = "ONNX", (".onnx",)

    def read(self, file: Path) -> Sequence[tf.Tensor]:
        return list(ts_onnx.load(file).outputs.values())

    def write(self, session: Any, inputs: Sequence[tf.Tensor], outputs: Sequence[tf.Tensor], file: Path) -> None:
        ts_onnx.export(session, inputs, outputs, file)


@extend.hookimpl
def ts_file_formats() -> list[extend.GraphFormat]:
    return [OnnxFormat()]


@extend.hookimpl
def ts_ops() -> list[extend.OpDef]:
    return [composites.RESHAPE, composites.EXPAND, composites.SQUEEZE, composites.UNSQUEEZE]
