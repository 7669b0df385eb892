"""Choosing the device and the kernel for each node."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from ..graph import errors
from ..graph.dtypes import DType
from ..graph.operation import Operation
from ..ir.nodes import Node
from ..plugins.evaluator import Device
from ..plugins.registry import Registry
from .devices import find_device, is_unconstrained


@dataclass(frozen=True)
class Policy:
    """What a session asks of its plans."""

    registry: Registry
    evaluator: str | None
    is_soft: bool
    gpus: Sequence[int] | None  # the only ones to use, by their numbers
    finds_nans: bool
    cpus: int  # this many are named, from "/cpu:0" on, even if there are fewer
    precision: DType | None = None  # the half type, under mixed precision

    def devices(self) -> list[Device]:
        devices = self.registry.devices()
        if self.gpus is None:
            return devices
        gpus = (find_device(f"/gpu:{number}", devices) for number in self.gpus)
        return [*(device for device in devices if device.kind != "gpu"), *filter(None, gpus)]

    def best_device(self) -> Device:
        best = self.registry.best_device(self.evaluator)
        if self.gpus is None:
            return best
        visible = [device for device in self.devices() if self.evaluator in (None, device.evaluator.name)]
        if not visible:
            raise errors.NotFoundError(None, None, f"the session's config hides every device, such as {best!r}")
        return max(visible, key=lambda device: device.speed)

    def placer(self) -> "Placer":
        """With no evaluator named, a run waits on the host for work that is worth a device."""
        host = None if self.evaluator else self.registry.host
        return Placer(self, host or self.best_device(), is_waiting=host is not None)


@dataclass(frozen=True)
class Placer:
    """Applies `tf.device`, the `ts_place` hook and the session's preference."""

    policy: Policy
    preferred: Device
    is_waiting: bool = False

    def preferring(self, device: Device) -> Self:
        return replace(self, preferred=device, is_waiting=False)

    def for_large_work(self) -> Self:
        return self.preferring(self.policy.best_device())

    @property
    def registry(self) -> Registry:
        return self.policy.registry

    def pinned(self, op: Operation) -> Device | None:
        """The device that `tf.device` named for an operation."""
        if not op.device or is_unconstrained(op.device):
            return None
        devices = self.policy.devices()
        device = find_device(op.device, devices)
        if device is None and (cpu := find_device("/cpu:0", devices)):
            device = find_device(op.device, [cpu] * self.policy.cpus)
        if device is None and not self.policy.is_soft:
            listed = ", ".join(map(repr, devices))
            raise errors.InvalidArgumentError._at(op, f"there is no device '{op.device}'; there are {listed}")
        return device

    def choose(self, node: Node, pinned: Device | None) -> Device:
        return self.registry.place(node, pinned, self.preferred, self._visible)

    @functools.cached_property
    def _visible(self) -> list[Device]:
        evaluator = self.preferred.evaluator
        if self.policy.gpus is None or evaluator.is_host:  # without loading the other evaluators' drivers
            return self.registry.devices_of(evaluator.name)
        return [device for device in self.policy.devices() if device.evaluator is evaluator]

    def candidates(self, first: Device) -> Iterator[Device]:
        """A device, and then those to fall back to."""
        yield first
        if self.registry.host is not None and self.registry.host is not first:
            yield self.registry.host
        yield from (device for device in self.policy.devices() if device not in (first, self.registry.host))


def why_not(device: Device, node: Node) -> str | None:
    """Why a device cannot hold a node's values, if it cannot."""
    for value in node.inputs + node.outputs:
        if value.dtype not in device.dtypes:
            return f"{device.name} has no {value.dtype.name}"
        if value.size > device.max_elements:
            return f"{device.name} holds at most {device.max_elements:,} elements in a tensor"
    return None
