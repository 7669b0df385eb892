"""Building with Oclgrind, the simulator."""

import pyopencl as cl

from ..codegen.launches import program_of
from ..runtime.building import Batch, KernelBuilder

PLATFORM = "Oclgrind"


class OclgrindBuilder(KernelBuilder):
    """It crashes if two threads build at once. Its binaries depend on its own command line, so none is kept."""

    def stored(self, kernels: Batch) -> dict[str, cl.Program]:
        return {}

    def build_all(self, kernels: Batch) -> dict[str, cl.Program]:
        return dict.fromkeys((kernel.name for kernel in kernels), self.compiled(program_of(kernels)))
