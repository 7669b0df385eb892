"""The base class of a program's own unit tests."""

import os
import random
import re
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import numpy as np

import tensor_stream as tf

from ...graph.device_names import merged
from ...graph.nesting import flatten, map_nested
from ...graph.tensor import TensorLike
from ...namespaces import from_extra, upper_layer

with from_extra("programs", "absl-py"):
    from absl.testing import absltest

_SEED = 87654321


def main(argv: list[str] | None = None) -> None:
    """Run the tests of the main module."""
    absltest.main(argv=argv or sys.argv)


class _CheckedThread(threading.Thread):
    _error: Exception | None = None

    def run(self) -> None:
        try:
            super().run()
        except Exception as error:
            self._error = error

    def join(self, timeout: float | None = None) -> None:
        super().join(timeout)
        if self._error:
            raise AssertionError(f"a checked thread has failed: {self._error}") from self._error


class TestCase(absltest.TestCase):
    """absl's `TestCase`, with a new graph and fixed seeds for each test, sessions, and assertions about arrays."""

    def __init__(self, methodName: str = "runTest") -> None:
        super().__init__(methodName)
        self._cached_session: tf.Session | None = None
        self._folder: str | None = None

    def setUp(self) -> None:
        super().setUp()
        random.seed(_SEED)
        np.random.seed(_SEED)
        if not tf.executing_eagerly():
            try:
                tf.reset_default_graph()
            except AssertionError:  # whatever runs the tests has opened a graph
                self.enter_context(tf.Graph().as_default())
        tf.set_random_seed(_SEED)

    def get_temp_dir(self) -> str:
        """A folder for this test, which is removed after it."""
        if self._folder is None:
            folder = tempfile.TemporaryDirectory()
            self.addCleanup(folder.cleanup)
            self._folder = folder.name
        return self._folder

    @contextmanager
    def session(
        self, graph: Any = None, config: Any = None, use_gpu: bool = False, force_gpu: bool = False
    ) -> Iterator[Any]:
        """A new default session, which is closed after the block. It chooses its devices as any session does."""
        with tf.Session(graph=graph, config=config) as session:
            yield session

    @contextmanager
    def cached_session(
        self, graph: Any = None, config: Any = None, use_gpu: bool = False, force_gpu: bool = False
    ) -> Iterator[Any]:
        """Like `session`, but the whole test has the same one for a graph."""
        graph = graph or tf.get_default_graph()
        if self._cached_session is None or self._cached_session.graph is not graph:
            self._cached_session = tf.Session(graph=graph, config=config)
            self.addCleanup(self._cached_session.close)
        with graph.as_default(), self._cached_session.as_default():
            yield self._cached_session

    def test_session(
        self, graph: Any = None, config: Any = None, use_gpu: bool = False, force_gpu: bool = False
    ) -> Any:
        """`session` if a graph is given, and otherwise `cached_session`."""
        if self._testMethodName == "test_session":  # its name makes test runners collect it
            self.skipTest("not a test")
        return (self.cached_session if graph is None else self.session)(graph, config)

    def evaluate(self, tensors: Any) -> Any:
        """The values of some fetches: eagerly, in the default session, or else in the cached one."""
        if tf.executing_eagerly():
            return map_nested(lambda x: x.numpy() if isinstance(x, TensorLike) else None, tensors)
        with nullcontext(default) if (default := tf.get_default_session()) else self.cached_session() as session:
            return session.run(tensors)

    def checkedThread(self, target: Callable[..., Any], args: Any = None, kwargs: Any = None) -> threading.Thread:
        """A thread that is yet to be started. If it raises an exception, joining it fails the test."""
        return _CheckedThread(target=target, args=args or (), kwargs=kwargs, daemon=True)

    def _array(self, value: Any) -> Any:
        if any(isinstance(leaf, TensorLike) for leaf in flatten(value)):
            value = self.evaluate(tf.convert_to_tensor(value))
        return np.asarray(value)

    def _pairs(self, a: Any, b: Any, msg: str | None) -> Iterator[tuple[Any, Any]]:
        """The arrays at each place of two nestings, each pair of one shape."""
        a, b = (
            x._asdict() if hasattr(x, "_asdict") and isinstance(other, Mapping) else x for x, other in ((a, b), (b, a))
        )
        if isinstance(a, Mapping) or isinstance(b, Mapping):
            self.assertTrue(
                isinstance(a, Mapping) and isinstance(b, Mapping) and set(a) == set(b), msg or f"{a} != {b}"
            )
            for key in a:
                yield from self._pairs(a[key], b[key], msg)
        elif all(isinstance(x, list | tuple) for x in (a, b)) and not all(map(np.isscalar, (*a, *b))):
            self.assertEqual(len(a), len(b), msg)
            for pair in zip(a, b):
                yield from self._pairs(*pair, msg)
        else:
            a, b = self._array(a), self._array(b)
            self.assertEqual(a.shape, b.shape, f"the shapes differ. {msg or ''}")
            yield a, b

    def assertAllClose(self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: str | None = None) -> None:
        """Arrays or nestings of them must have the same shapes, and differ by at most `atol + rtol * abs(b)`."""
        for pair in self._pairs(a, b, msg):
            first, second = (x.astype(np.float32) if x.dtype.name == "bfloat16" else x for x in pair)
            np.testing.assert_allclose(first, second, rtol, atol, err_msg=msg or "")

    def assertAllCloseAccordingToType(
        self,
        a: Any,
        b: Any,
        rtol: float = 1e-6,
        atol: float = 1e-6,
        float_rtol: float = 1e-6,
        float_atol: float = 1e-6,
        half_rtol: float = 1e-3,
        half_atol: float = 1e-3,
        bfloat16_rtol: float = 1e-2,
        bfloat16_atol: float = 1e-2,
        msg: str | None = None,
    ) -> None:
        """`assertAllClose`, with the tolerances of the coarser dtype."""
        a, b = self._array(a), self._array(b)
        for dtype, relative, absolute in [
            ("float32", float_rtol, float_atol),
            ("float16", half_rtol, half_atol),
            ("bfloat16", bfloat16_rtol, bfloat16_atol),
        ]:
            if dtype in (a.dtype.name, b.dtype.name):
                rtol, atol = max(rtol, relative), max(atol, absolute)
        self.assertAllClose(a, b, rtol, atol, msg)

    def assertNotAllClose(self, a: Any, b: Any, **kwargs: Any) -> None:
        """`assertAllClose` must fail."""
        with self.assertRaises(AssertionError, msg="the values are close"):
            self.assertAllClose(a, b, **kwargs)

    def assertAllEqual(self, a: Any, b: Any, msg: str | None = None) -> None:
        """The shapes and the elements must be equal. NaN equals NaN, and text equals its UTF-8."""
        for first, second in self._pairs(a, b, msg):
            np.testing.assert_array_equal(_as_bytes(first), _as_bytes(second), err_msg=msg or "")

    def assertNotAllEqual(self, a: Any, b: Any, msg: str | None = None) -> None:
        """`assertAllEqual` must fail."""
        with self.assertRaises(AssertionError, msg=msg or "the values are equal"):
            self.assertAllEqual(a, b)

    def assertNear(self, f1: float, f2: float, err: float, msg: str | None = None) -> None:
        """Two numbers must differ by at most `err`."""
        self.assertTrue(f1 == f2 or abs(f1 - f2) <= err, f"{f1} != {f2} +/- {err}. {msg or ''}")

    def assertArrayNear(self, farray1: Any, farray2: Any, err: float, msg: str | None = None) -> None:
        """`assertNear` for each pair of numbers of two lists."""
        self.assertEqual(len(farray1), len(farray2), msg)
        for first, second in zip(farray1, farray2):
            self.assertNear(float(first), float(second), err, msg)

    def assertNDArrayNear(self, ndarray1: Any, ndarray2: Any, err: float, msg: str | None = None) -> None:
        """The norm of the difference must be less than `err`."""
        self.assertLess(np.linalg.norm(self._array(ndarray1) - self._array(ndarray2)), err, msg)

    def _assert_all(self, compare: Any, a: Any, bound: Any) -> None:
        self.assertTrue(np.all(compare(a := self._array(a), bound)), f"not all are {compare.__name__} to {bound}: {a}")

    def assertAllGreater(self, a: Any, comparison_target: Any) -> None:
        """Each element must be greater."""
        self._assert_all(np.greater, a, comparison_target)

    def assertAllGreaterEqual(self, a: Any, comparison_target: Any) -> None:
        """Each element must be greater or equal."""
        self._assert_all(np.greater_equal, a, comparison_target)

    def assertAllLess(self, a: Any, comparison_target: Any) -> None:
        """Each element must be less."""
        self._assert_all(np.less, a, comparison_target)

    def assertAllLessEqual(self, a: Any, comparison_target: Any) -> None:
        """Each element must be less or equal."""
        self._assert_all(np.less_equal, a, comparison_target)

    def assertAllInRange(
        self,
        target: Any,
        lower_bound: Any,
        upper_bound: Any,
        open_lower_bound: bool = False,
        open_upper_bound: bool = False,
    ) -> None:
        """Each element must be within the bounds."""
        self._assert_all(
            np.greater if open_lower_bound else np.greater_equal, target := self._array(target), lower_bound
        )
        self._assert_all(np.less if open_upper_bound else np.less_equal, target, upper_bound)

    def assertAllInSet(self, target: Any, expected_set: Any) -> None:
        """Each element must be one of these."""
        self._assert_all(np.isin, target, list(expected_set))

    def assertDTypeEqual(self, target: Any, expected_dtype: Any) -> None:
        """The value must have this dtype."""
        self.assertEqual(tf.as_dtype(self._array(target).dtype), tf.as_dtype(expected_dtype))

    def assertShapeEqual(self, np_array: Any, tf_tensor: Any, msg: str | None = None) -> None:
        """An array's shape must be a tensor's static one."""
        self.assertEqual(list(np_array.shape), tf_tensor.shape.as_list(), msg)

    def assertProtoEquals(self, expected_message_maybe_ascii: Any, message: Any, msg: str | None = None) -> None:
        """A protocol buffer must equal another, or one in the text format."""
        if isinstance(expected := expected_message_maybe_ascii, str):
            expected = upper_layer("_src.formats.graphdef.messages:text_format").Parse(expected, type(message)())
        self.assertEqual(str(expected), str(message), msg)

    def assertDeviceEqual(self, device1: str | None, device2: str | None, msg: str | None = None) -> None:
        """Two names must stand for the same device."""
        self.assertEqual(merged("", device1 or ""), merged("", device2 or ""), msg)

    @contextmanager
    def captureWritesToStream(self, stream: IO[str]) -> Iterator[Any]:
        """Divert a file descriptor, such as `sys.stderr`'s. After the block, the result's `contents()` has the text."""
        file, number = Path(tempfile.mkdtemp(dir=self.get_temp_dir()), "captured"), stream.fileno()
        stream.flush()
        original = os.dup(number)
        try:
            with file.open("wb") as opened:
                os.dup2(opened.fileno(), number)
            yield SimpleNamespace(contents=lambda: file.read_text("utf-8"))
        finally:
            stream.flush()
            os.dup2(original, number)
            os.close(original)

    @contextmanager
    def assertRaisesWithPredicateMatch(  # type: ignore[override]
        self, exception_type: Any, expected_err_re_or_predicate: str | Callable[[Any], bool]
    ) -> Iterator[None]:
        """The block must raise this class, with a message that holds a pattern or an error that passes a test."""
        with self.assertRaises(exception_type) as caught:
            yield
        test, error = expected_err_re_or_predicate, caught.exception
        self.assertTrue(test(error) if callable(test) else re.search(test, str(error)), f"the wrong error: {error}")

    def assertRaisesOpError(self, expected_err_re_or_predicate: str | Callable[[Any], bool]) -> Any:
        """`assertRaisesWithPredicateMatch` for the errors of a run."""
        return self.assertRaisesWithPredicateMatch(tf.errors.OpError, expected_err_re_or_predicate)

    # Python has dropped these spellings since the programs were written.
    assertEquals, assertNotEquals = absltest.TestCase.assertEqual, absltest.TestCase.assertNotEqual
    assertRaisesRegexp, assertRegexpMatches = absltest.TestCase.assertRaisesRegex, absltest.TestCase.assertRegex
    assertItemsEqual = absltest.TestCase.assertCountEqual


def _as_bytes(array: Any) -> Any:
    if array.dtype.kind not in "OSU":
        return array
    return np.vectorize(lambda x: x.encode() if isinstance(x, str) else x, [object])(array.astype(object))
