"""Tasks: the terms that one loop nest computes."""

from ..ir.attention import AttentionPass
from ..ir.stencils import Stencil
from ..ir.terms import Extent, Gemm, Lookup, Routine, Term

HEAVIEST = 96  # keeps a task's arguments within the 1,024 bytes that every device allows


class Task:
    """Terms that are computed together: elementwise ones, around one product, one extent of reductions, or stencils."""

    def __init__(self, level: int, size: int) -> None:
        self.level, self.size, self.weight = level, size, 0
        self.number = 0  # its place in the order of running
        self.members: set[Term] = set()
        self.gemm: Gemm | None = None
        self.routine: Routine | None = None
        self.attention: AttentionPass | None = None
        self.extent: Extent | None = None
        self.has_stencil = False
        self.stores: list[Term] = []
        self.aligned_reads: set[Term] = set()  # memory that it reads at the position being computed
        self.scattered_reads: set[Term] = set()
        self.lookups: list[Lookup] = []

    @property
    def anchor(self) -> object:
        """What decides the shape of its loops. Tasks with different ones cannot merge."""
        return self.gemm or self.extent or (Stencil if self.has_stencil else None)

    @property
    def work(self) -> int:
        """A rough count of its steps, in elements."""
        if self.gemm:
            return self.gemm.size * (1 + (self.gemm.layout.chunk or self.gemm.layout.depth) // 32)
        if attention := self.attention:
            return attention.batches * attention.queries * attention.keys * 8
        return self.routine.work if self.routine else self.extent.full_size if self.extent else self.size

    @property
    def reads(self) -> set[Term]:
        return self.aligned_reads | self.scattered_reads
