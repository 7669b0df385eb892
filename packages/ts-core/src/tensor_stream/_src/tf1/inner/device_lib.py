"""What programs import as `tensorflow.python.client.device_lib`."""

from ...plugins.registry import installed
from ...runtime.device_attributes import DeviceAttributes, attributes_of


def list_local_devices() -> list[DeviceAttributes]:
    """The working devices."""
    return attributes_of(installed().devices())
