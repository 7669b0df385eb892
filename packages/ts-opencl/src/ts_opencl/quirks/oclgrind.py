"""Building with Oclgrind, the simulator."""

from ..codegen.launches import program_of
from ..runtime.building import Batch, Found, KernelBuilder, all_in

PLATFORM = "Oclgrind"


class OclgrindBuilder(KernelBuilder):
    """It crashes if two threads build at once. Its binaries depend on its own command line, so none is kept."""

    def stored(self, kernels: Batch) -> Found:
        return {}

    def build_all(self, kernels: Batch) -> Found:
        return all_in(self.compiled(program_of(kernels)), kernels)
