"""What this evaluator can run, and the terms that each op type becomes."""

from . import convolution, elementwise, layout, matmul, random, reductions

KERNELS = [
    kernel for family in (elementwise, layout, reductions, matmul, convolution, random) for kernel in family.KERNELS
]
