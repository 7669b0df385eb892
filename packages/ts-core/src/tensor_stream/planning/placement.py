"""Choosing the device and the kernel for each node."""

from collections.abc import Iterator

from ..backend import Device, Node, errors
from ..graph.operation import Operation
from ..plugins.registry import Registry
from .devices import find_device, is_unconstrained


class Placer:
    """Applies `tf.device`, the `ts_place` hook and the session's preference."""

    def __init__(self, registry: Registry, preferred: Device, soft: bool) -> None:
        self.registry, self.preferred, self._soft = registry, preferred, soft
        self._hook = registry.manager.hook.ts_place
        self._named: dict[str, Device | None] = {"": None}

    def pinned(self, op: Operation) -> Device | None:
        """The device that `tf.device` named for an operation."""
        if op.device not in self._named:
            devices = self.registry.devices()
            device = find_device(op.device, devices)
            if device is None and not self._soft and not is_unconstrained(op.device):
                listed = ", ".join(map(repr, devices))
                raise errors.InvalidArgumentError._at(op, f"there is no device '{op.device}'; there are {listed}")
            self._named[op.device] = device
        return self._named[op.device]

    def choose(self, node: Node, pinned: Device | None) -> Device:
        device: Device = self._hook(node=node, pinned=pinned, preferred=self.preferred)
        return device

    def candidates(self, first: Device) -> Iterator[Device]:
        """A device, and then those to fall back to."""
        yield first
        if self.registry.host is not None and self.registry.host is not first:
            yield self.registry.host
        yield from (device for device in self.registry.devices() if device not in (first, self.registry.host))


def why_not(device: Device, node: Node) -> str | None:
    """Why a device cannot hold a node's values, if it cannot."""
    for value in node.inputs + node.outputs:
        if value.dtype not in device.dtypes:
            return f"{device.name} has no {value.dtype.name}"
        if value.size > device.max_elements:
            return f"{device.name} holds at most {device.max_elements:,} elements in a tensor"
    return None
