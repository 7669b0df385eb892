"""`tensor-stream tune`. Times are made up here, so that the winners are known."""

import json
from dataclasses import replace

import numpy as np
import pytest

import tensor_stream as tf
from opencl_support import finish, first_device, first_target, start
from support import assert_all_close, integers, normal
from tensor_stream._src.cli import main
from ts_opencl.codegen.cpu.schedule import CpuSchedule
from ts_opencl.codegen.gpu.schedule import GpuSchedule
from ts_opencl.codegen.schedule import ANY_PRODUCT
from ts_opencl.tuning import storage, trials

ENDLESS = """
import tensorflow as tf
x = tf.Variable(tf.ones([200, 200]))
session, step = tf.Session(evaluator="opencl"), tf.matmul(x, x)
session.run(x.initializer)
while True:
    session.run(step)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch, follow):
    follow(CpuSchedule(first_target().limits))
    monkeypatch.setenv("TS_OPENCL_TUNING", str(tmp_path))
    monkeypatch.setattr(CpuSchedule, "other_limits", lambda self, _: [replace(self.limits, vector_bytes=16)])
    monkeypatch.setattr(CpuSchedule, "alternatives", lambda *_: [[{"depth": 64}, {"depth": 128}]])
    return tmp_path


def product(session):
    session.run(session.feed(normal(130, 200)) @ normal(200, 24))


def depth_of(candidate):
    return next(depth for depth in (64, 128, 384, 256) if f"first_k += {depth};" in candidate.replay.compiled.source)


def tune(session):
    return list(first_device().evaluator.tune(first_device(), lambda: product(session), 600))


def reloaded():
    target = first_target()
    return storage.tuned(CpuSchedule(target.limits), target.driver.device)


def test_the_fastest_right_candidate_is_kept_and_used(opencl, folder, compiled, monkeypatch):
    is_right = trials.Trial.is_right
    monkeypatch.setattr(trials.Trial, "seconds", lambda _, candidate: depth_of(candidate))
    monkeypatch.setattr(trials.Trial, "is_right", lambda self, each: is_right(self, each) and depth_of(each) != 64)
    report = tune(opencl)
    assert "1 candidates gave wrong results, and were left out." in report
    assert reloaded().tuned == {"matmul float32 NN 1x256x24x200": {"planes": 1, "depth": 128}}
    product(opencl)
    assert "first_k += 128;" in compiled[-1].source


def test_a_wrong_result_is_noticed(opencl, folder, monkeypatch):
    results = trials.Trial._results
    monkeypatch.setattr(trials.Trial, "seconds", lambda _, candidate: depth_of(candidate))
    monkeypatch.setattr(
        trials.Trial, "_results", lambda self, each: [results(self, each)[0] + (depth_of(each) < 256) / 99]
    )
    tune(opencl)
    assert reloaded().tuned == {}


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda text: text[:-20], "is damaged"),
        (lambda text: "[]", "is damaged"),
        (lambda text: text.replace('"cores": ', '"cores": -'), "is damaged"),
        (None, "is from another driver"),
    ],
)
def test_a_bad_file_is_ignored_with_one_warning(folder, monkeypatch, spoil, problem):
    target = first_target()
    path = storage.path_for(CpuSchedule, target.limits, target.driver.device)
    storage.save(CpuSchedule(target.limits, {"a product": {"depth": 64}}), path, target.driver.device)
    assert reloaded().tuned
    if spoil:
        path.write_text(spoil(path.read_text()))
    else:
        monkeypatch.setattr(storage, "_FORMAT", 0)
    with pytest.warns(UserWarning, match=problem) as warned:
        assert not reloaded().tuned
    assert len(warned) == 1


@pytest.mark.slow
def test_the_command_stops_an_endless_program(tmp_path):
    (script := tmp_path / "train.py").write_text(ENDLESS)
    command = f"from tensor_stream._src.cli import main; assert not main(['tune', '--seconds', '16', {str(script)!r}])"
    output = finish(start(command, TS_OPENCL_TUNING=tmp_path))
    assert "1 of 1 ops were timed" in output
    assert json.loads(next(tmp_path.glob("tuning-*.json")).read_text())["limits"]


def test_what_cannot_be_tuned_is_said(capsys):
    assert main(["tune", "--device", "reference"]) == 1
    assert "/ts:reference:0 has nothing to tune" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("kind", [CpuSchedule, GpuSchedule])
def test_choices_drawn_at_random_give_right_results(opencl, compiled, follow, kind):
    random, a, b = (
        np.random.default_rng(0),
        integers(-3, 4, 70, 300, dtype="float32"),
        integers(-3, 4, 300, 52, dtype="float32"),
    )
    base = kind(replace(first_target().limits, instructions=()))
    follow(base)
    opencl.explain(opencl.feed(a) @ b, opencl.feeds)
    rounds = list(filter(None, base.alternatives(compiled[-1].launches[0].tasks[0].gemm)))
    for _ in range(4):
        choices = {name: value for each in rounds for name, value in random.choice(each).items()}
        follow(base.changed({ANY_PRODUCT: choices}, **vars(random.choice(base.other_limits(base.limits)))))
        assert_all_close(opencl.run([opencl.feed(a) @ b, tf.matmul(opencl.feed(a.T), b.T, True, True)]), [a @ b] * 2)
