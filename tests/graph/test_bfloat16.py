import subprocess
import sys

import numpy as np
import pytest
from ml_dtypes import bfloat16

import tensor_stream as tf


def test_its_spellings_and_limits():
    assert {tf.as_dtype(each) for each in ("bfloat16", 14, bfloat16, np.dtype(bfloat16))} == {tf.bfloat16}
    assert (tf.bfloat16.size, tf.bfloat16.is_floating, tf.bfloat16.as_numpy_dtype) == (2, True, bfloat16)
    assert float(tf.bfloat16.max) == -float(tf.bfloat16.min) == 2.0**127 * (2 - 2**-7)


def test_a_program_without_it_does_not_load_ml_dtypes():
    program = "import sys, tensor_stream as tf; tf.Session(evaluator='reference').run(tf.constant(1.0) + 1)"
    program += "; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "ts_reference" in modules
    assert "ml_dtypes" not in modules


def test_constants_feeds_fetches_and_casts(reference):
    x = tf.placeholder(tf.bfloat16, [None])
    assert tf.constant(np.ones(2, bfloat16)).dtype is tf.constant([bfloat16(1)]).dtype is tf.bfloat16
    total, whole = reference.run([x + tf.constant([1, 1e30], tf.bfloat16), tf.cast(x, tf.int32)], {x: [3.14159, 257]})
    assert total.dtype == bfloat16
    assert total.tolist() == [4.125, float(bfloat16(1e30))]
    assert whole.tolist() == [3, 256]


@pytest.mark.parametrize("dtype", [tf.bfloat16, tf.float16])
def test_sums_and_products_are_rounded_once(reference, dtype):
    x, y = tf.placeholder(dtype, [1, 4096]), tf.placeholder(dtype, [4])
    results = [tf.reduce_sum(x), tf.matmul(x, x, transpose_b=True)[0, 0], tf.cumsum(x, 1)[0, -1], tf.reduce_prod(y)]
    got = reference.run(results, {x: np.ones([1, 4096]), y: [1024, 1024, 1 / 1024, 4]})
    assert [(each.dtype, float(each)) for each in got] == [(dtype.numpy, 4096)] * 4
