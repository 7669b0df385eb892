"""Has evaluators compile a session's segments, and tells the user where the work has gone."""

import sys
import warnings
from copy import copy
from typing import Self

from ..graph import dtypes
from ..ir.nodes import Node
from ..ops.basic.callbacks import CALLBACK
from ..planning.stages import WORTH_A_DEVICE, Stage, elements_of
from ..plugins.evaluator import Program, Segment
from ..plugins.fixed_sizes import compile_segment
from .profiling import Profiler


class Compiler:
    def __init__(self, logs: bool) -> None:
        self._logs = logs
        self._said: set[str] = set()
        self._profiler: Profiler | None = None

    def profiled(self, profiler: Profiler) -> Self:
        twin = copy(self)
        twin._profiler = profiler
        return twin

    def __call__(self, stage: Stage, segment: Segment) -> Program:
        for node, _ in segment.steps:
            op, reason = node.origin, stage.builder.nodes[node].fallback
            if self._logs and self._is_new(line := f"{op.name}: ({op.type}): {segment.device.name}"):
                print(line + (f", since {reason}" if reason else ""), file=sys.stderr)
            if reason and _deserves_a_warning(node, reason) and self._is_new(reason):
                message = f"{op.type} '{op.name}' and its like run on {segment.device.name}, since {reason}"
                warnings.warn_explicit(message, RuntimeWarning, *_place(op._origin))
        return self._profiler.compile(segment) if self._profiler else compile_segment(segment)

    def _is_new(self, remark: str) -> bool:
        is_new = remark not in self._said
        self._said.add(remark)
        return is_new


def _deserves_a_warning(node: Node, reason: str) -> bool:
    """A device without float64 sends whole programs to the host, however small their ops."""
    return (elements_of([node]) >= WORTH_A_DEVICE or reason.endswith("has no float64")) and not _is_host_work(node)


def _is_host_work(node: Node) -> bool:
    return node.type == CALLBACK.type or any(value.dtype is dtypes.string for value in node.inputs + node.outputs)


def _place(origin: str) -> tuple[str, int]:
    file, _, line = origin.rpartition(":")
    return file, int(line)
