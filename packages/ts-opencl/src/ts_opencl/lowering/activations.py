"""Gradients of activations, each kept whole so that no part of it is computed early and stored."""

import numpy as np

from tensor_stream.backend import Kernel, Node

from ..ir.terms import Map, Scalar, Term
from .elementwise import elementwise
from .term_builder import TermBuilder


def _leaky_relu_grad(lowering: TermBuilder, node: Node) -> Term:
    alpha = Scalar(node.dtype, np.array(node.attrs["alpha"], node.dtype.numpy))
    return Map(node.dtype, "{y} > ({T})0 ? {x} : {x} * {z}", [*(lowering[value] for value in node.inputs), alpha])


KERNELS = [
    Kernel("opencl", "LeakyReluGrad", _leaky_relu_grad),
    elementwise("EluGrad", "{y} < ({T})0 ? {x} * ({y} + ({T})1) : {x}"),
    elementwise("SoftplusGrad", "{x} / (({T})1 + exp(-{y}))"),
    elementwise("SoftsignGrad", "{x} / (({T})1 + fabs({y})) / (({T})1 + fabs({y}))"),
]
