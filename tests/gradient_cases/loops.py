import tensor_stream as tf

from . import real


def rewritten(rows, row):
    array = tf.TensorArray(tf.float64, 0, dynamic_size=True).unstack(rows)
    return array.write(1, row).write(4, row * array.read(1)).stack()


CASES = {"TensorArray": (rewritten, real(3, 2), real(2))}

# A loop's gradient has none of its own, so it is checked to the first order, in tests/ops/flow/test_loops.py.
NOT_DIFFERENTIABLE = {"While", "WhileGrad"}
