import functools
import sys

import importlib_metadata
import numpy as np
import pytest

import tensor_stream as tf
import ts_reference
from support import assert_close, normal
from tensor_stream import backend
from tensor_stream._src import cli
from tensor_stream._src.plugins import registry
from ts_reference.kernels import KERNELS


@pytest.fixture
def plugins(monkeypatch):
    """A registry that starts empty, for the sessions of one test."""
    fresh = registry.Registry()
    monkeypatch.setattr(registry, "_load", lambda: fresh)
    return fresh


class Boxes(backend.Evaluator):
    """Keeps each array in a list, so that a value which misses a transfer breaks."""

    name, api_version = "boxes", 1

    def __init__(self, *op_types):
        self.op_types, self.calls = op_types, []

    def devices(self):
        return [backend.Device(self, 0, "gpu", "a box", speed=5)]

    def to_device(self, array, device):
        return [array.copy()]

    def to_host(self, array, device):
        return np.array(array[0])

    def _boxed(self, op_type):
        def kernel(*boxes, **attrs):
            self.calls.append(op_type)
            return [KERNELS[op_type](*(content for (content,) in boxes), **attrs)]

        return kernel

    @backend.hookimpl
    def ts_evaluators(self):
        return [self]

    @backend.hookimpl
    def ts_kernels(self):
        return [backend.Kernel(self.name, op_type, self._boxed(op_type)) for op_type in self.op_types]


def test_core_alone_says_what_to_install(plugins):
    with pytest.raises(tf.errors.NotFoundError, match="install ts-reference"):
        tf.Session().run(tf.constant(1) + 1)


def test_an_unknown_evaluator_lists_those_present():
    with pytest.raises(tf.errors.NotFoundError, match="no evaluator 'cuda'; installed: opencl, reference"):
        tf.Session(evaluator="cuda")


HEADER = """
import sys
from tensor_stream.backend import hookimpl
from ts_reference.evaluator import ReferenceEvaluator
"""
EVALUATOR = """
class Other(ReferenceEvaluator):
    name, is_host = "other", False
    {}
@hookimpl
def ts_evaluators(): return [Other()]
"""
FAULTS = {
    "No module named 'absent'": "import absent",
    "SyntaxError": "def",
    "SystemExit: no licence": "sys.exit('no licence')",
    "written for API 99, and ts-core has 1": EVALUATOR.format("api_version = 99"),
    "evaluator 'reference' already, from the plugin 'reference'": EVALUATOR.format("name = 'reference'"),
    "unknown hook 'ts_evaluator'": "@hookimpl\ndef ts_evaluator(): ...",
    "KeyError": "@hookimpl\ndef ts_ops(): yield {}[0]",
    "SystemExit: 3": "@hookimpl\ndef ts_evaluators(): sys.exit(3)",
    "ZeroDivisionError": EVALUATOR.format("") + "@hookimpl\ndef ts_kernels(): 1 / 0",
    "has no attribute 'evaluator'": "@hookimpl\ndef ts_kernels(): return ['Add']",
    "IndexError": "@hookimpl\ndef ts_place(): [][0]",
    "must give a Device or None, not '/gpu:0'": "@hookimpl\ndef ts_place(): return '/gpu:0'",
}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes the installed plugins the reference evaluator and the distribution ts-extra 2.5, which has this source."""

    def install(source, entry="extra"):
        (tmp_path / "ts_extra.py").write_text(HEADER + source)
        (info := tmp_path / "ts_extra-2.5.dist-info").mkdir()
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: ts-extra\nVersion: 2.5\n")
        (info / "entry_points.txt").write_text(f"[tensor_stream]\n{entry} = ts_extra\n")
        monkeypatch.syspath_prepend(tmp_path)
        entries = importlib_metadata.entry_points(group="tensor_stream")
        found = [each for each in entries if each.value in ("ts_extra", "ts_reference")]
        monkeypatch.setattr(importlib_metadata, "entry_points", lambda group: found)
        monkeypatch.setattr(registry, "_load", functools.cache(registry._load.__wrapped__))

    yield install
    sys.modules.pop("ts_extra", None)


@pytest.mark.parametrize("reason", FAULTS)
def test_a_broken_plugin_gives_one_warning_and_the_others_work(install, capsys, reason):
    install(FAULTS[reason])
    x = tf.placeholder(tf.float32, [])
    with pytest.warns(UserWarning, match=r"^the plugin 'extra' \(ts-extra 2.5\) is ignored") as warned:
        assert [tf.Session().run(x * x + n, {x: 3}) for n in (1, 2)] == [10, 11]
        assert tf.list_local_devices() == ["/ts:reference:0"]
    assert [reason in str(warning.message) for warning in warned] == [True]
    with pytest.raises(tf.errors.NotFoundError, match=reason):
        tf.Session(evaluator="other")
    assert cli.main(["devices"]) == 0
    assert reason in capsys.readouterr().out.partition("(ts-extra 2.5) is ignored")[2]


def test_an_evaluator_without_devices_is_explained_and_does_not_warn(install, capsys):
    install(EVALUATOR.format("def devices(self): sys.exit('plug the board in')"))
    assert tf.Session().run(tf.constant(1) + 1) == 2
    assert cli.main(["devices"]) == 0
    assert "(ts-extra 2.5)\n  unavailable: SystemExit: plug the board in" in capsys.readouterr().out


def test_another_package_replaces_a_kernel_whatever_its_name(install):
    kernel = "Kernel('reference', 'Neg', abs)"
    install(f"from tensor_stream.backend import Kernel\n@hookimpl\ndef ts_kernels(): return [{kernel}]", entry="a")
    assert tf.Session().run(-tf.constant(2)) == 2


def test_the_report_says_what_to_install(plugins, capsys):
    assert cli.main(["devices"]) == 1
    assert "No graph can run: install ts-reference" in capsys.readouterr().out


def test_a_plugin_for_another_api_is_refused(plugins):
    boxes = Boxes()
    boxes.api_version = 99
    with pytest.raises(ValueError, match="written for API 99"):
        plugins.register(boxes, "boxes")
    assert not plugins.evaluators


def test_what_a_device_lacks_falls_back_to_the_host(plugins):
    boxes = Boxes("Mul", "AddV2")
    plugins.register(ts_reference, "reference")
    plugins.register(boxes, "boxes")
    x = tf.placeholder(tf.float32, [3])
    y = tf.exp(tf.square(x)) + x
    session, feeds = tf.Session(evaluator="boxes"), {x: normal(3)}
    explanation = session.explain(y, feeds)
    assert explanation.placement == {"Square": "/ts:boxes:0", "Exp": "/ts:reference:0", "add": "/ts:boxes:0"}
    assert "/ts:boxes:0 has no Exp for float32" in str(explanation)
    assert boxes.calls == []
    assert_close(session.run(y, feeds), np.exp(normal(3) ** 2) + normal(3))
    assert boxes.calls == ["Mul", "AddV2"]


@pytest.mark.parametrize("with_host", [True, False])
def test_primitives_are_enough_to_train_a_convolution(plugins, with_host):
    boxes = Boxes(*(op_type for op_type in KERNELS if not op_type.startswith("Conv")))
    plugins.register(boxes, "boxes")
    if with_host:
        plugins.register(ts_reference, "reference")
    images, filter = tf.Variable(normal(2, 5, 6, 2)), tf.Variable(normal(3, 2, 2, 3))
    loss = tf.reduce_mean(tf.square(tf.nn.conv2d(images, filter, [2, 1], "SAME", dilations=[1, 2])))
    fetches = [tf.train.AdamOptimizer(0.1).minimize(loss), images, filter]

    def trained(evaluator):
        with tf.Session(evaluator=evaluator) as session:
            session.run(tf.global_variables_initializer())
            return [session.run(fetches) for _ in range(3)][-1][1:]

    got = trained("boxes")
    assert {"MatMul", "Crop", "Embed"} <= set(boxes.calls)
    if not with_host:
        plugins.register(ts_reference, "reference")
    for one, other in zip(got, trained("reference")):
        assert_close(one, other)


def test_a_plugin_can_place_nodes(plugins):
    class ProductsInBoxes:
        @backend.hookimpl
        def ts_place(self, node):
            return plugins.devices_of("boxes")[0] if node.type == "Mul" else None

    for name, plugin in {"reference": ts_reference, "boxes": Boxes("Mul"), "placer": ProductsInBoxes()}.items():
        plugins.register(plugin, name)
    x = tf.placeholder(tf.float32, [])
    placement = tf.Session(evaluator="reference").explain(x * x + x, {x: 1}).placement
    assert placement == {"mul": "/ts:boxes:0", "add": "/ts:reference:0"}


def test_the_first_gpu_is_the_strongest(plugins):
    class TwoBoxes(Boxes):
        def devices(self):
            return [backend.Device(self, index, "gpu", "a box", speed) for index, speed in enumerate([2, 9])]

    plugins.register(TwoBoxes("Neg"), "boxes")
    x = tf.placeholder(tf.float32, [])
    with tf.device("/device:GPU:0"):
        y = -x
    assert tf.Session().explain(y, {x: 1}).placement == {"Neg": "/ts:boxes:1"}


def test_programs_can_ask_for_a_gpu(plugins):
    plugins.register(ts_reference, "reference")
    assert (tf.test.is_gpu_available(), tf.test.gpu_device_name()) == (False, "")
    plugins.register(Boxes(), "boxes")
    assert (tf.test.is_gpu_available(), tf.test.gpu_device_name()) == (True, "/device:GPU:0")
    assert not (tf.test.is_gpu_available(cuda_only=True) or tf.test.is_built_with_cuda())
