"""The devices, and settings for them. Memory always grows as it is needed, and placement is always soft."""

import sys
from typing import Any, NamedTuple

from ..namespaces import on_first_use
from .inner.device_lib import list_local_devices

__getattr__ = on_first_use(__name__)

__all__ = ["list_physical_devices", "set_memory_growth", "set_soft_device_placement"]

experimental = sys.modules[__name__]


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The devices, or those of the type "CPU" or "GPU". Each has a `name` and a `device_type`."""
    devices = (PhysicalDevice(device.name, device.device_type) for device in list_local_devices())
    return [device for device in devices if device_type in (None, device.device_type)]


def set_memory_growth(device: Any, enable: bool) -> None:
    """Nothing changes."""


def set_soft_device_placement(enabled: bool) -> None:
    """Nothing changes."""
