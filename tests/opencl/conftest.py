from dataclasses import replace

import pytest

from emulated_instructions import emulated
from opencl_support import first_device, first_target
from ts_opencl.codegen.gpu.schedule import GpuSchedule
from ts_opencl.quirks import nvidia, pocl
from ts_opencl.runtime.programs import Programs


@pytest.fixture
def follow(monkeypatch):
    """Sets the device's schedules."""
    device, target = first_device(), first_target()
    return lambda *each: monkeypatch.setitem(device.evaluator._targets, device, target._replace(schedules=each))


@pytest.fixture
def not_on_pocl():
    if first_target().driver.device.platform.name == pocl.PLATFORM:
        pytest.skip("PoCL takes minutes to build emulated instructions; test_oclgrind.py runs these")


@pytest.fixture
def offer(monkeypatch, follow):
    """Gives the device one matrix instruction, which is emulated unless it has it. Other limits can be changed too."""
    target, kernels = first_target(), Programs.kernels

    def give(instruction, **limits):
        if nvidia.capability(target.driver.device) not in instruction.capabilities:
            monkeypatch.setattr(Programs, "expect", lambda *_: None)
            monkeypatch.setattr(
                Programs, "kernels", lambda self, sources, user: kernels(self, [*map(emulated, sources)], user)
            )
        limits = replace(target.schedules[0].limits, instructions=(instruction,), local_bytes=48 * 1024, **limits)
        follow(schedule := GpuSchedule(limits))
        return schedule

    return give
