from tensor_stream._src.ops.basic.stand_ins import IDENTITY_N

from . import real

CASES = {"identity_n": (lambda x, y: IDENTITY_N.build_operation(x, y, x * x).outputs[1:], real(3), real(2, 2))}
