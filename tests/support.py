"""What the tests share."""

import zlib
from pathlib import Path

import numpy as np

import tensor_stream as tf

ROOT = Path(__file__).parent.parent
FLOATS = ["float16", "float32", "float64"]
INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
_TOLERANCES = {"bfloat16": 3e-2, "float16": 4e-3, "float32": 2e-5, "float64": 1e-12}


class CheckedSession(tf.Session):
    """Fails any run that leaves its evaluator, except for the op types in `on_host`. It remembers feeds."""

    def __init__(self, evaluator):
        super().__init__(evaluator=evaluator)
        self.evaluator, self.feeds, self.on_host = evaluator, {}, set()

    def feed(self, value, dtype=None):
        """A placeholder of unknown first size that every run feeds with `value`, so that planning cannot fold it."""
        value = np.asarray(value, dtype)
        placeholder = tf.placeholder(value.dtype, [None, *value.shape[1:]] if value.ndim else [])
        self.feeds[placeholder] = value
        return placeholder

    def run(self, fetches, feed_dict=None):
        feeds = self.feeds | (feed_dict or {})
        for name, device in self.explain(fetches, feeds).placement.items():
            op = self.graph.get_operation_by_name(name)
            assert device.startswith(f"/ts:{self.evaluator}:") or op.type in self.on_host or op.device, (op, device)
        return super().run(fetches, feeds)

    def initialize(self):
        self.run(tf.global_variables_initializer())


def normal(*shape, dtype="float32", seed=0):
    """Numbers that depend only on the arguments."""
    return np.random.default_rng([zlib.crc32(repr(shape).encode()), seed]).standard_normal(shape).astype(dtype)


def integers(low, high, *shape, dtype="int32", seed=0):
    return np.random.default_rng([zlib.crc32(repr(shape).encode()), seed]).integers(low, high, shape).astype(dtype)


def assert_close(got, expected, dtype=None):
    """Integers must be equal; floats must agree to their rounding, relative to the largest expected element."""
    got, expected = np.asarray(got), np.asarray(expected)
    assert got.shape == expected.shape
    assert got.dtype == (dtype or expected.dtype)
    if got.dtype.name not in _TOLERANCES:
        np.testing.assert_array_equal(got, expected)
        return
    tolerance, finite = _TOLERANCES[got.dtype.name], np.abs(expected[np.isfinite(expected)].astype(float))
    got, expected = got.astype(float), expected.astype(float)
    np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance * finite.max(initial=0))


def assert_all_close(got, expected, dtype=None):
    for one, other in zip(got, expected, strict=True):
        assert_close(one, other, dtype)
