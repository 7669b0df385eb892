"""The devices, described as by `tensorflow.python.client.device_lib`."""

from typing import NamedTuple

from ..plugins.registry import installed


class DeviceAttributes(NamedTuple):
    """A device, under the name that `tf.device` knows it by."""

    name: str
    device_type: str
    physical_device_desc: str


def list_local_devices() -> list[DeviceAttributes]:
    """The CPU devices and then the GPUs, each the fastest first."""
    ranked = sorted(installed().devices(), key=lambda device: -device.speed)
    return [
        DeviceAttributes(f"/device:{kind}:{index}", kind, repr(device))
        for kind in ("CPU", "GPU")
        for index, device in enumerate(device for device in ranked if device.kind == kind.lower())
    ]
