"""The spellings of device names."""

import functools
import re
from collections.abc import Sequence

from ..plugins.evaluator import Device

_THIS_MACHINE = re.compile(r"/?(job:localhost|replica:0|task:0)(?=/|$)")
_BY_KIND = re.compile(r"(cpu|gpu)(?::(\d+|\*))?")


def is_unconstrained(name: str) -> bool:
    """Whether a name, such as "/job:localhost", leaves the device open."""
    return not _essence(name)


def find_device(name: str, devices: Sequence[Device]) -> Device | None:
    """The device that a name stands for. "/cpu:0" and "/gpu:0" are the best of their kind, of any evaluator."""
    wanted = _essence(name)
    if match := _BY_KIND.fullmatch(wanted):
        ranked = sorted((device for device in devices if device.kind == match[1]), key=lambda device: -device.speed)
        index = int(match[2]) if match[2] and match[2] != "*" else 0
        return ranked[index] if index < len(ranked) else None
    return next((device for device in devices if wanted in map(_essence, (device.name, *device.aliases))), None)


@functools.lru_cache
def _essence(name: str) -> str:
    return _THIS_MACHINE.sub("", name.lower()).strip("/").removeprefix("device:")
