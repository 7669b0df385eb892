"""Devices, as TensorFlow describes them."""

from collections.abc import Iterable
from typing import NamedTuple

from ..plugins.evaluator import Device


class DeviceAttributes(NamedTuple):
    """A device, under a name that `tf.device` knows it by."""

    name: str
    device_type: str
    physical_device_desc: str


def attributes_of(devices: Iterable[Device]) -> list[DeviceAttributes]:
    """The CPU devices and then the GPUs, each the fastest first."""
    ranked = sorted(devices, key=lambda device: -device.speed)
    return [
        DeviceAttributes(f"/device:{kind}:{index}", kind, repr(device))
        for kind in ("CPU", "GPU")
        for index, device in enumerate(device for device in ranked if device.kind == kind.lower())
    ]
