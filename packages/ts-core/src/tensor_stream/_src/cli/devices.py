"""List the evaluators and their devices, and say why anything is unavailable."""

import argparse
import textwrap
import warnings
from collections.abc import Iterator

from ... import __version__
from ..graph import dtypes
from ..planning.devices import find_device
from ..plugins.evaluator import API_VERSION, Device
from ..plugins.registry import INSTALL_ADVICE, Registry, installed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 if no device works."


def main(arguments: argparse.Namespace) -> int:
    with warnings.catch_warnings(action="ignore"):  # the report has them all
        registry = installed()
    print(f"ts-core {__version__}, plugin API {API_VERSION}")
    problems = {name: _problems_of(registry, name) for name in registry.evaluators}
    devices = registry.devices()
    for name, found in problems.items():
        print(f"\nevaluator {name}, from the plugin {registry.plugin_of[name]}")
        for device in registry.devices_of(name):
            print(textwrap.indent(described(device, devices), "  "))
        for problem in found:
            print(textwrap.indent(problem, "  "))
    for plugin, reason in registry.ignored.items():
        print(f"\nthe plugin {plugin} is ignored\n{textwrap.indent(reason, '  ')}\n  upgrade it, or uninstall it")
    if not devices:
        print(f"\nNo graph can run: {'fix an evaluator, or ' if registry.evaluators else ''}{INSTALL_ADVICE}.")
        return 1
    print(f"\nLarge work runs on {registry.best_device(None).name} by default.")
    return 0


def _problems_of(registry: Registry, evaluator: str) -> list[str]:
    """Why an evaluator has no devices, or what it warned of, such as a device that it left out."""
    with warnings.catch_warnings(action="always", category=UserWarning, record=True) as warned:
        if not registry.devices_of(evaluator):
            return [f"unavailable: {registry.problems[evaluator]}"]
    problems = (str(warning.message) for warning in warned)
    return [problem for problem in problems if not any(plugin in problem for plugin in registry.ignored)]


def described(device: Device, devices: list[Device]) -> str:
    facts = (f"  {label:<20}{value}" for label, value in _facts(device, devices))
    return "\n".join([f"{device.name}  {device.description}", *facts])


def _facts(device: Device, devices: list[Device]) -> Iterator[tuple[str, str]]:
    by_kind = (f"/{device.kind}:{index}" for index in range(len(devices)))
    yield "aliases", ", ".join([*(name for name in by_kind if find_device(name, devices) is device), *device.aliases])
    yield from device.limits.items()
    if device.max_elements < Device.max_elements:
        yield "largest tensor", f"{device.max_elements:,} elements"
    yield "float64", "yes" if dtypes.float64 in device.dtypes else "no"
    if lacking := sorted(dtype.name for dtype in dtypes.ALL if dtype not in device.dtypes):
        yield "left to the host", ", ".join(lacking)


def device_named(name: str | None) -> Device:
    """By default, the one that takes large work. An evaluator's name stands for its best."""
    registry = installed()
    if name is None or name in registry.evaluators:
        return registry.best_device(name)
    if device := find_device(name, registry.devices()):
        return device
    names = ", ".join(device.name for device in registry.devices()) or "none"
    raise ValueError(f"there is no device '{name}'; there are {names}")
