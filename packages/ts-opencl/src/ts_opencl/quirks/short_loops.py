"""The schedule for a driver that silently ends a work-item's loops after so many rounds, as Mesa's llvmpipe does."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from tensor_stream.backend import DType, nominal, sizes

from ..codegen.cpu.schedule import CpuSchedule
from ..codegen.function import Function
from ..codegen.schedule import Limits
from ..ir.terms import Extent, Gemm

_LONGEST_SUM = 512
_LOCAL_BYTES = 2048  # which keeps a product's tiles small


class ShortLoopSchedule(CpuSchedule):
    """Each work-item does one small tile. Tasks do not share kernels, as llvmpipe takes minutes to build a long one."""

    has_own_functions = False
    has_serial_routines = uses_winograd = False
    lanes = 4

    def __init__(self, limits: Limits) -> None:
        super().__init__(replace(limits, vector_bytes=16, local_bytes=_LOCAL_BYTES, argument_bytes=0))

    def reduction_chunk(self, extent: Extent) -> int | None:
        return _LONGEST_SUM if nominal(extent.count) > _LONGEST_SUM else None

    def depth_chunk(self, gemm: Gemm) -> int | None:
        return _LONGEST_SUM if nominal(gemm.layout.depth) > _LONGEST_SUM else None

    def scores_worth_fusing(self, dtype: DType, depths: int) -> None:
        return None

    def groups(self, functions: Sequence[Function]) -> int:
        return functools.reduce(sizes.greatest_of, (function.tiles for function in functions))

    def is_serial(self, functions: Sequence[Function]) -> bool:
        return False
