"""What tuning has found for a device. It changes results' rounding, so it is kept with settings, and not in a cache."""

import hashlib
import json
import os
import warnings
from pathlib import Path
from typing import Any

import platformdirs
import pyopencl as cl

from ..codegen.schedule import Limits, Schedule

_FORMAT = 1  # it changes whenever the schedules' choices do
_TUNED_LIMITS = ("cores", "vector_bytes", "group_size")


def _digest(item: Any) -> str:
    return hashlib.sha256(json.dumps(item, sort_keys=True).encode()).hexdigest()[:16]


def path_for(kind: type[Schedule], limits: Limits, device: cl.Device) -> Path:
    """Each setting that changes a device's limits has a file of its own."""
    folder = os.environ.get("TS_OPENCL_TUNING") or platformdirs.user_config_dir("tensor-stream", appauthor=False)
    reported = {name: each for name, each in vars(limits).items() if name != "instructions"}
    identity = [device.name, device.platform.name, kind.__name__, reported, [each.name for each in limits.instructions]]
    return Path(folder, f"tuning-{_digest(identity)}.json")


def _versions(device: cl.Device) -> list[Any]:
    return [_FORMAT, device.platform.version, device.driver_version]


def save(schedule: Schedule, path: Path, device: cl.Device) -> None:
    limits = {name: getattr(schedule.limits, name) for name in _TUNED_LIMITS}
    found = {"device": device.name, "versions": _versions(device), "limits": limits, "products": schedule.tuned}
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}.partial")
    draft.write_text(json.dumps(found | {"checksum": _digest(found)}, indent=1), "utf-8")
    draft.replace(path)


def tuned(schedule: Schedule, device: cl.Device) -> Schedule:
    """A schedule with what was found for it, if anything was. An edited choice could give wrong results."""
    path = path_for(type(schedule), schedule.limits, device)
    try:
        found = json.loads(path.read_bytes())
        if found.pop("checksum") != _digest(found):
            raise ValueError
    except (FileNotFoundError, NotADirectoryError):
        return schedule
    except (OSError, ValueError, KeyError, AttributeError, TypeError, RecursionError):
        problem = "is damaged"
    else:
        if found["versions"] == _versions(device):
            return schedule.changed(found["products"], **found["limits"])
        problem = "is from another driver, or another release of ts-opencl"
    warnings.warn(f"{path} {problem}, and is ignored; run `tensor-stream tune` again, or delete it", stacklevel=1)
    return schedule
