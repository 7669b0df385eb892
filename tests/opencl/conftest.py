import pytest

from opencl_support import first_device, first_target


@pytest.fixture
def follow(monkeypatch):
    """Sets the device's schedules."""
    device, target = first_device(), first_target()
    return lambda *each: monkeypatch.setitem(device.evaluator._targets, device, target._replace(schedules=each))
