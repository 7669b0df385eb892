"""The packages in samples/plugins, installed from wheels beside a wheel of core."""

import ast
import re
from importlib.util import find_spec

import pytest

from support import ROOT

pytestmark = pytest.mark.slow

PLUGINS = ROOT / "samples" / "plugins"

MISH = """
import numpy as np
import tensor_stream as tf
from ts_mish import mish

def check(evaluator, dtype):
    value = np.array([-60000, -9, -1, -0.01, 0, 0.3, 2, 19, 21, 100, 60000, np.inf, np.nan], dtype)
    x = tf.placeholder(dtype, [None])
    y, session = mish(x), tf.Session(evaluator=evaluator)
    assert set(session.explain(y, {x: value}).placement.values()) == {f"/ts:{evaluator}:0"}
    with np.errstate(all="ignore"):
        expected = value * np.tanh(np.log1p(np.exp(value.astype(float))))
    np.testing.assert_allclose(session.run(y, {x: value}), expected, rtol=8 * np.finfo(dtype).eps)
"""


@pytest.fixture(scope="module")
def stranger(lasting_stranger):
    lasting_stranger.install(ROOT / "packages" / "ts-core", PLUGINS / "ts-array-api", PLUGINS / "ts-mish")
    return lasting_stranger


def test_the_array_api_evaluator_passes_with_no_fallback(stranger):
    report = stranger.report("--evaluator", "array_api_strict", "--no-fallback")
    assert report["Dtypes that it lacks"] == ["bfloat16", "float16"]
    assert {"RandomBits", "Put", "MatMul"} <= set(report["Ran natively"])
    assert "Conv2D" in report["Decomposed"]


def test_the_array_api_evaluator_imports_only_the_backend_api():
    nodes = [node for path in PLUGINS.glob("ts-array-api/src/*/*.py") for node in ast.walk(ast.parse(path.read_text()))]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert {module for module in modules if module.startswith(("tensor_stream", "ts_"))} == {"tensor_stream.backend"}


@pytest.mark.parametrize("library", ["array_api_strict", "torch", "cupy"])
def test_the_array_api_evaluator_trains_the_mlp(stranger, library):
    if not find_spec(library):
        pytest.skip(f"{library} is not installed")
    output = stranger.output(ROOT / "samples" / "mnist_mlp.py", "--steps", 40, "--dropout", TS_EVALUATOR=library)
    assert float(re.search(r"Test accuracy: ([\d.]+)", output)[1]) > 55


def test_mish_on_each_evaluator(stranger):
    program = """
for evaluator in ("reference", "opencl", "array_api_strict"):
    check(evaluator, "float32")
    check(evaluator, "float64")
check("opencl", "float16")
tf.testing.check_gradients(mish, np.linspace(-30, 30, 41), order=2, evaluator="reference")
"""
    stranger.output("-W", "error", "-c", MISH + program)


def test_mish_fuses_with_its_neighbours(stranger):
    program = """
x, weights = tf.placeholder(tf.float32, [None, 8]), tf.placeholder(tf.float32, [8, 8])
feeds = {x: np.ones((4, 8)), weights: np.ones((8, 8))}
for f in (tf.identity, mish):
    print([tf.Session(evaluator="opencl").explain(y, feeds).launches for y in (f(2 * x + 1) - x, f(x @ weights + 1))])
"""
    without, with_mish = stranger.output("-c", MISH + program).splitlines()
    assert with_mish == without
    assert with_mish.startswith("[1,")


def test_mish_without_ts_opencl(stranger):
    hidden = """
import sys, importlib_metadata
sys.modules["ts_opencl"], every = None, importlib_metadata.entry_points
importlib_metadata.entry_points = lambda group: [entry for entry in every(group=group) if entry.name != "opencl"]
"""
    program = "check('reference', 'float32'); print(tf.list_local_devices())"
    assert "opencl" not in stranger.output("-W", "error", "-c", hidden + MISH + program)
