import subprocess
import sys

import numpy as np
import pytest
from ml_dtypes import bfloat16

import tensor_stream as tf
from tensor_stream._src.runtime.dlpack import type_code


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


def test_its_bytes_and_its_text():
    x = tf.constant([1.5, -2], tf.bfloat16)
    decoded = [tf.decode_raw(b"\xc0\x3f", tf.bfloat16), tf.decode_raw(b"\x3f\xc0", tf.bfloat16, little_endian=False)]
    again = [tf.parse_tensor(tf.serialize_tensor(each), tf.bfloat16) for each in (x, x[1])]
    with tf.Session(evaluator="reference") as session:
        assert [each.tolist() for each in session.run(decoded + again)] == [[1.5], [1.5], [1.5, -2], -2]
        assert session.run(tf.as_string(x, precision=1)).tolist() == [b"1.5", b"-2.0"]


def test_summaries_printing_datasets_and_callbacks(capsys):
    values = np.array([[0.5, 1], [0, 0.25]], bfloat16)
    x = tf.data.make_one_shot_iterator(tf.data.Dataset.from_tensor_slices(values).padded_batch(2, [3])).get_next()
    x = tf.ensure_shape(tf.py_func(lambda array: array[:, :2], [x], tf.bfloat16), [2, 2])
    tf.summary.scalar("scalar", x[0, 0])
    tf.summary.histogram("histogram", x)
    tf.summary.image("image", x[None, :, :, None])
    summary, _ = tf.Session().run([tf.summary.merge_all(), tf.print(x[0])])
    scalar, histogram, image = tf.Summary.FromString(summary).value
    assert (scalar.simple_value, histogram.histo.sum, image.image.width) == (0.5, 1.75, 2)
    assert capsys.readouterr().err == "[0.5 1]\n"


def test_a_device_array_and_its_capsule():
    x = tf.placeholder(tf.bfloat16, [2])
    doubled = tf.Session().run(x * 2, {x: tf.DeviceArray([1.5, 3], tf.bfloat16)}, on_device=True)
    assert (doubled.dtype, np.asarray(doubled).tolist()) == (tf.bfloat16, [3, 6])
    capsules = [each.__dlpack__() for each in (np.ones(1, "i"), np.ones(1, "I"), np.ones(1, "f"), doubled)]
    assert [type_code(capsule).value for capsule in capsules] == [0, 1, 2, 4]


def test_the_gradient_checker():
    x = np.array([0.3, -1, 2], bfloat16)
    tf.testing.check_gradients(tf.tanh, x, evaluator="reference")
    with pytest.raises(AssertionError, match="order 1"):
        tf.testing.check_gradients(lambda x: 4 * x + tf.stop_gradient(-8 * x), x / 16, evaluator="reference")
