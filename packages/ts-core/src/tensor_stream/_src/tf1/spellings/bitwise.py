"""Functions of the bits of integers."""

from ...namespaces import on_first_use
from ...ops.math.bits import bitwise_and, bitwise_or, bitwise_xor, invert, left_shift, right_shift

__getattr__ = on_first_use(__name__)

__all__ = ["bitwise_and", "bitwise_or", "bitwise_xor", "invert", "left_shift", "right_shift"]
