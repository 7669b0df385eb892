"""Discovery, on mocks with the figures that clinfo or the vendor gives for real devices."""

from types import SimpleNamespace

import pyopencl as cl
import pytest

from ts_opencl import OpenCLEvaluator, discovery

XE = "cl_intel_subgroups cl_intel_subgroup_local_block_io"
XE2 = f"{XE} cl_intel_subgroup_2d_block_io"
INTEL, NVIDIA, AMD = "Intel(R) Corporation", "NVIDIA Corporation", "Advanced Micro Devices, Inc."


def mock(vendor, units, megahertz, *, shares_memory, extensions="", platform="", kind=cl.device_type.GPU):
    return SimpleNamespace(
        vendor=vendor,
        type=kind,
        max_compute_units=units,
        max_clock_frequency=megahertz,
        host_unified_memory=shares_memory,
        extensions=extensions,
        platform=SimpleNamespace(name=platform or vendor),
        profile="FULL_PROFILE",
        single_fp_config=cl.device_fp_config.INF_NAN | cl.device_fp_config.ROUND_TO_NEAREST,
        driver_version="1.0",
        opencl_c_version="OpenCL C 1.2",
        global_mem_size=2**32,
        max_mem_alloc_size=2**30,
        local_mem_size=2**15,
        max_parameter_size=1024,
        max_work_group_size=256,
        max_work_item_sizes=[256] * 3,
        native_vector_width_float=1,
    )


# Each with its number of cores: subslices, Xe-cores, multiprocessors or work-group processors.
INTEGRATED = {
    "UHD 620": (mock(INTEL, 24, 1150, shares_memory=True), 3),
    "UHD 630 on macOS": (mock("Intel Inc.", 24, 1150, shares_memory=True, platform="Apple"), 3),
    "UHD of the N100": (mock(INTEL, 24, 750, shares_memory=True, extensions=XE), 2),
    "Iris Xe": (mock(INTEL, 96, 1300, shares_memory=True, extensions=XE), 6),
    "Iris Xe under Mesa": (mock("Intel", 6, 400, shares_memory=True, platform="rusticl"), 6),
    "Arc 140T": (mock(INTEL, 128, 2350, shares_memory=True, extensions=XE), 8),
    "Arc 140V": (mock(INTEL, 64, 1950, shares_memory=True, extensions=XE2), 8),
    "Radeon 780M": (mock(AMD, 6, 2700, shares_memory=True), 6),
    "Apple M1": (mock("Apple", 8, 1000, shares_memory=True), 8),
}
DISCRETE = {
    "GeForce MX150": (mock(NVIDIA, 3, 1531, shares_memory=False), 3),
    "Radeon RX 5700 XT": (mock(AMD, 20, 100, shares_memory=False), 20),  # ROCm 3.7 reports this clock
    "Arc A370M": (mock(INTEL, 128, 2050, shares_memory=False, extensions=XE), 8),
    "GeForce RTX 4060": (mock(NVIDIA, 24, 2460, shares_memory=False), 24),
    "Arc B580": (mock(INTEL, 160, 2850, shares_memory=False, extensions=XE2), 20),
    "Arc A770": (mock(INTEL, 512, 2400, shares_memory=False, extensions=XE), 32),
    "A100": (mock(NVIDIA, 108, 1410, shares_memory=False), 108),
}
MOCKS = INTEGRATED | DISCRETE | {"Core i7": (mock(INTEL, 8, 4700, shares_memory=True, kind=cl.device_type.CPU), 8)}


@pytest.fixture
def discover(monkeypatch):
    """Gives the targets of a machine with these devices, by name and fastest first."""
    monkeypatch.setattr(discovery, "Driver", lambda device, *_: SimpleNamespace(device=device))
    monkeypatch.setattr(discovery, "runs_long_loops", lambda driver: True)

    def discover(*names):
        listed = {name: SimpleNamespace(name=name, **vars(MOCKS[name][0])) for name in names}
        monkeypatch.setattr(discovery, "_listed", lambda: listed)
        found = discovery.discover(OpenCLEvaluator())
        assert list(found) == sorted(found, key=lambda device: -device.speed)  # core chooses by speed
        return {device.aliases[0]: target for device, target in found.items()}

    return discover


@pytest.mark.parametrize("name", MOCKS)
def test_schedules_are_given_real_cores(discover, name):
    assert {schedule.limits.cores for schedule in discover(name)[name].schedules} == {MOCKS[name][1]}


def test_only_intels_gpus_get_less_local_memory_than_they_have(discover):
    targets = discover("Arc A770", "A100", "Core i7")
    assert [target.schedules[0].limits.local_bytes for target in targets.values()] == [2**15, 2**14, 2**15]


@pytest.mark.parametrize("card", DISCRETE)
def test_a_discrete_card_outranks_an_integrated_gpu_and_that_the_cpu(discover, card):
    for integrated in INTEGRATED:
        assert list(discover("Core i7", integrated, card)) == [card, integrated, "Core i7"]


def test_cards_are_ranked_by_their_cores_and_not_by_intels_units(discover):
    ranked = ["A100", "Arc A770", "GeForce RTX 4060", "Arc A370M", "GeForce MX150", "Iris Xe"]
    assert list(discover(*reversed(ranked))) == ranked


@pytest.mark.parametrize(
    ("figure", "value", "lack"),
    [
        ("profile", "EMBEDDED_PROFILE", "64-bit integers"),
        ("single_fp_config", cl.device_fp_config.ROUND_TO_ZERO, "infinities and NaNs and no rounding to nearest"),
    ],
)
def test_a_device_without_the_arithmetic_that_kernels_use_is_ignored(discover, monkeypatch, figure, value, lack):
    monkeypatch.setattr(MOCKS["A100"][0], figure, value)
    with pytest.warns(UserWarning, match=f"A100 has no {lack}"):
        assert list(discover("A100", "Core i7")) == ["Core i7"]
