"""Philox4x32-10, as an elementwise function of the position, so that it fuses with the distribution."""

import numpy as np

from tensor_stream.backend import Kernel, Node, dtypes

from ..ir.terms import Map, Position, Scalar, Term
from .term_builder import TermBuilder

_PHILOX = """
$T philox_$T($T position, $T c, $T d, $T first, $T second) {
    const $T left = ($T)0xD2511F53u, right = ($T)0xCD9E8D57u;
    $T a = position >> 2, b = ($T)0;
    for (int round = 0; round < 10; round++, first += 0x9E3779B9u, second += 0xBB67AE85u) {
        const $T next_a = mul_hi(c, right) ^ b ^ first, next_c = mul_hi(a, left) ^ d ^ second;
        b = c * right, d = a * left, a = next_a, c = next_c;
    }
    return (position & 2u) == 0u ? ((position & 1u) == 0u ? a : b) : ((position & 1u) == 0u ? c : d);
}"""


def _random_bits(lowering: TermBuilder, node: Node) -> Term:
    word, draw = dtypes.uint32, lowering[node.inputs[0]]
    counter = [Map(word, formula, [draw]) for formula in ("convert_{T}({x})", "convert_{T}({x} >> 32)")]
    key = [Scalar(word, np.array(part, np.uint32)) for part in node.attrs["key"]]
    return Map(
        word, "philox_{T}({0}, {1}, {2}, {3}, {4})", [Position(word, node.outputs[0].size), *counter, *key], _PHILOX
    )


KERNELS = [Kernel("opencl", "RandomBits", _random_bits)]
