import os
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_close, normal
from tensor_stream._src import cli
from tensor_stream._src.plugins import registry
from ts_opencl import discovery
from ts_opencl.runtime.building import KernelBuilder


def test_listing():
    assert tf.list_local_devices()[:2] == ["/ts:reference:0", "/ts:opencl:0"]


def test_the_report_has_versions_aliases_and_limits(capsys):
    assert cli.main(["devices"]) == 0
    report = capsys.readouterr().out
    for line in (r"\(ts-opencl \d", r"aliases .*/ts:opencl:0:0", r"largest buffer +[\d.]+ [MG]iB", r"work-group +\d+"):
        assert re.search(line, report), report


def test_the_report_says_how_to_get_a_driver(tmp_path):
    """In a process of its own, since the loader looks for drivers once."""
    command = [sys.executable, "-c", "from tensor_stream._src import cli; exit(cli.main(['devices']))"]
    environment = os.environ | {"OCL_ICD_VENDORS": str(tmp_path)}
    report = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "unavailable: no OpenCL device was found; install your GPU's OpenCL driver" in report.stdout
    assert "runs on /ts:reference:0" in report.stdout
    assert not report.stderr


@pytest.mark.parametrize(("working", "verdict"), [(0, "unavailable: "), (1, "an OpenCL device is ignored: ")])
@pytest.mark.parametrize(("slip", "fault"), [("*= C", "cannot build a kernel"), ("+= 3", "runs a kernel wrongly")])
def test_the_report_names_a_faulty_device(tmp_path, monkeypatch, capsys, working, verdict, slip, fault):
    made, build = [], KernelBuilder.compiled

    def faulty(self, source):
        made.append(self)
        return build(self, source if len(set(made)) <= working else source.replace("*= 3", slip))

    monkeypatch.setenv("TS_OPENCL_CACHE", str(tmp_path))
    device = next(iter(discovery._listed().values()))
    monkeypatch.setattr(discovery, "_listed", lambda: {"/ts:opencl:0:0": device, "/ts:opencl:0:1": device})
    monkeypatch.setattr(KernelBuilder, "compiled", faulty)
    fresh = registry._load.__wrapped__()
    monkeypatch.setattr(registry, "_load", lambda: fresh)
    assert cli.main(["devices"]) == 0
    assert f"{verdict}{device.name.strip()} {fault}" in capsys.readouterr().out
    assert len(fresh.devices_of("opencl")) == working


def test_a_driver_that_is_installed_twice_is_listed_once(monkeypatch):
    def platform(*names):
        devices = [SimpleNamespace(name=name) for name in names]
        return SimpleNamespace(name="Vendor", version="OpenCL 3.0", get_devices=lambda: devices)

    platforms = [platform(), platform("card", "card"), platform("card", "card"), platform("chip")]
    monkeypatch.setattr(discovery.cl, "get_platforms", lambda: platforms)
    names = {alias: device.name for alias, device in discovery._listed().items()}
    assert names == {"/ts:opencl:0:0": "card", "/ts:opencl:0:1": "card", "/ts:opencl:1:0": "chip"}


@pytest.mark.parametrize("name", ["/ts:opencl:0", "/job:localhost/ts:opencl:0", "/device:TS:opencl:0"])
def test_pinning_overrides_the_evaluator(reference, name):
    x = reference.feed(normal(3))
    with tf.device(name):
        y = x * 2
    assert reference.explain(y + 1, reference.feeds).placement == {"mul": "/ts:opencl:0", "add": "/ts:reference:0"}
    assert_close(reference.run(y + 1), normal(3) * 2 + 1)


@pytest.mark.parametrize("name", ["/cpu:0", "/device:CPU:0", "/job:localhost/replica:0/task:0/cpu:0", "/ts:opencl:0:0"])
def test_other_spellings(reference, name):
    with tf.device(name):
        y = reference.feed(normal(3)) * 2
    assert reference.explain(y, reference.feeds).placement["mul"] in tf.list_local_devices()


def test_a_missing_device_lists_those_present():
    with tf.device("/gpu:7"):
        y = tf.constant([1.0, 2.0]) * 2
    with pytest.raises(
        tf.errors.InvalidArgumentError, match=r"no device '/device:GPU:7'; there are /ts:reference:0.*/ts:opencl"
    ):
        tf.Session().run(y)
    assert tf.Session(allow_soft_placement=True).run(y).tolist() == [2, 4]


def test_the_default_session_keeps_small_work_on_the_host():
    x = tf.placeholder(tf.float32, [None])
    y, session = tf.exp(x), tf.Session()
    devices = [session.explain(y, {x: np.ones(size)}).placement["Exp"] for size in (10, 10**6)]
    assert devices == ["/ts:reference:0", "/ts:opencl:0"]


def test_the_default_session_fuses_a_training_step_of_many_small_ops():
    def devices(length):
        y = weight = tf.Variable(1.0)
        for _ in range(length):
            y = tf.sin(y)
        return [list(session.explain(each).devices) for each in (y, weight.assign_add(y))]

    session = tf.Session()
    assert devices(100) == [["/ts:reference:0"], ["/ts:reference:0"]]
    assert devices(600) == [["/ts:reference:0"], ["/ts:opencl:0"]]


def test_a_variable_follows_the_plan_that_needs_it():
    v, x = tf.Variable(1.0), tf.placeholder(tf.float32, [None])
    step, session = v.assign_add(tf.reduce_max(x)), tf.Session()
    session.run(v.initializer)
    assert [session.run(step, {x: np.ones(size)}) for size in (2, 10**6, 10**6, 2)] == [2, 3, 4, 5]


def test_a_model_split_over_evaluators_trains_alike():
    session = tf.Session(evaluator="reference")

    def trained(device):
        x = tf.constant(normal(6, 4))
        with tf.device(device):
            first = tf.Variable(normal(4, 5))
            hidden = tf.tanh(x @ first)
        second = tf.Variable(normal(5, 2))
        train = tf.train.AdamOptimizer(0.1).minimize(tf.reduce_mean(tf.square(hidden @ second)))
        session.run(tf.global_variables_initializer())
        assert (device or "/ts:reference:0") in session.explain(train).devices
        return [session.run([train, first, second]) for _ in range(4)][-1][1:]

    for got, expected in zip(trained("/ts:opencl:0"), trained(None)):
        assert_close(got, expected)


def test_the_default_session_chooses_for_each_branch():
    x, flag = tf.placeholder(tf.float32, [None, 1]), tf.placeholder(tf.bool, [])
    y, session = tf.cond(flag, lambda: tf.reduce_sum(x * tf.transpose(x)), lambda: tf.reduce_sum(x)), tf.Session()
    feeds = [{x: np.ones((1024, 1)), flag: value} for value in (True, False)]
    assert [list(session.explain(y, each).devices) for each in feeds] == [["/ts:opencl:0"], ["/ts:reference:0"]]
    assert [session.run(y, each) for each in feeds] == [1024**2, 1024]
