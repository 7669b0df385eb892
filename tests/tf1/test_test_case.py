import unittest
from pathlib import Path

import numpy as np
import pytest

import tensor_stream as tf


@pytest.fixture(autouse=True)
def on_the_reference(graph, monkeypatch):
    monkeypatch.setenv("TS_EVALUATOR", "reference")


def test_a_program_s_tests_get_graphs_sessions_and_folders():
    seen = []

    class Tests(tf.test.TestCase):
        def test_sessions(self):
            count = tf.Variable(1)
            self.evaluate(count.initializer)
            with self.test_session() as session:
                self.assertEqual(session.run(count.assign_add(1)), 2)
            self.assertAllEqual(count, 2)
            with self.session(), self.assertRaisesOpError("Variable"):
                count.eval()
            seen.append(Path(self.get_temp_dir()))

        def test_the_graph_is_new(self):
            self.assertEmpty(tf.global_variables())

        def test_jacobians(self):
            x = tf.constant([1.0, 2.0], tf.float64)
            with self.cached_session():
                self.assertLess(tf.test.compute_gradient_error(x, [2], tf.sin(x), [2]), 1e-6)
                self.assertNear(tf.test.compute_gradient_error(x, [2], tf.stop_gradient(x), [2]), 1, 1e-6)

    result = unittest.defaultTestLoader.loadTestsFromTestCase(Tests).run(unittest.TestResult())
    assert (result.testsRun, len(result.skipped), result.errors, result.failures) == (4, 1, [], [])
    assert not seen[0].exists()


@pytest.mark.parametrize(
    ("name", "passing", "failing"),
    [
        ("assertAllClose", ({"a": [1, np.ones(2)]}, {"a": [1 + 1e-7, [1, 1]]}), ({"a": 1}, {"a": 1.01})),
        ("assertAllClose", ([[1, 1]], np.ones((1, 2))), (1, np.ones(2))),
        ("assertAllEqual", (["é"], np.array(["é".encode()], object)), ([1, 2], [1, 3])),
        ("assertAllEqual", ([np.nan], [np.nan]), ([], [[]])),
        ("assertAllCloseAccordingToType", (np.float16(1), 1.0005), (np.float32(1), 1.0005)),
        ("assertNotAllClose", (1, 2), (1, 1)),
        ("assertArrayNear", ([1], [1.05], 0.1), ([1], [1.2], 0.1)),
        ("assertAllInRange", ([0, 1], 0, 1), ([0, 1], 0, 1, True)),
        ("assertAllGreater", ([1, 2], 0), ([1, 2], 1)),
        ("assertDTypeEqual", (np.int32(1), tf.int32), (np.int32(1), np.int64)),
    ],
)
def test_assertions(name, passing, failing):
    check = getattr(tf.test.TestCase("setUp"), name)
    check(*passing)
    with pytest.raises(AssertionError):
        check(*failing)
