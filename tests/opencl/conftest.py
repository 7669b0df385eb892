import pytest

from opencl_support import first_device, first_target
from ts_opencl.runtime import replay


@pytest.fixture
def compiled(monkeypatch):
    """All that is compiled during the test."""
    found, compile_segment = [], replay.compile_segment
    monkeypatch.setattr(replay, "compile_segment", lambda *all: found.append(compile_segment(*all)) or found[-1])
    return found


@pytest.fixture
def follow(monkeypatch):
    """Sets the device's schedules."""
    device, target = first_device(), first_target()
    return lambda *each: monkeypatch.setitem(device.evaluator._targets, device, target._replace(schedules=each))
