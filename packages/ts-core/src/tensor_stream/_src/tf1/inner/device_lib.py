"""What programs import as `tensorflow.python.client.device_lib`."""

from typing import Any

from ...plugins.registry import installed
from ...runtime.device_attributes import DeviceAttributes, attributes_of


def list_local_devices(session_config: Any = None) -> list[DeviceAttributes]:
    """The working devices. No setting of `session_config` changes them."""
    return attributes_of(installed().devices())
