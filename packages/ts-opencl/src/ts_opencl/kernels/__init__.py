"""What this evaluator can run, and the terms that each op type becomes."""

from . import convolution, elementwise, layout, matmul, random, reductions, rows

KERNELS = [
    kernel
    for family in (elementwise, layout, reductions, matmul, convolution, random, rows)
    for kernel in family.KERNELS
]
