"""The installed plugins, and what they register."""

import functools
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pluggy

from ..backend import API_VERSION, Device, Evaluator, Kernel, Node, errors, hookimpl
from . import hooks

INSTALL_ADVICE = "install ts-reference (NumPy) or ts-opencl beside ts-core"


@hookimpl(trylast=True)
def ts_place(pinned: Device | None, preferred: Device) -> Device:
    """The default policy."""
    return pinned or preferred


@contextmanager
def _isolated(plugin: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        warnings.warn(f"the plugin '{plugin}' is ignored: {type(error).__name__}: {error}", stacklevel=1)


class Registry:
    """Evaluators, devices and kernels. Each is looked up when it is first needed."""

    def __init__(self) -> None:
        self.manager = pluggy.PluginManager("tensor_stream")
        self.manager.add_hookspecs(hooks)
        self.manager.register(sys.modules[__name__], "default placement")
        self.evaluators: dict[str, Evaluator] = {}
        self.problems: dict[str, str] = {}
        self._devices: dict[str, list[Device]] = {}
        self._kernels: dict[str, dict[str, list[Kernel]]] = {}
        self._lock = threading.RLock()

    def register(self, plugin: object, name: str) -> None:
        self.manager.register(plugin, name)
        try:
            self._ask(name, "ts_ops")
            evaluators: list[Evaluator] = self._ask(name, "ts_evaluators")
            for evaluator in evaluators:
                if evaluator.api_version != API_VERSION:
                    raise ValueError(f"it is written for API {evaluator.api_version}, and ts-core has {API_VERSION}")
        except Exception:
            self.manager.unregister(name=name)
            raise
        self.evaluators |= {evaluator.name: evaluator for evaluator in evaluators}

    def _ask(self, plugin: str, hook: str, **arguments: Any) -> list[Any]:
        """One plugin's answer, so that its failure is its own."""
        others = [other for name, other in self.manager.list_name_plugin() if name != plugin]
        return [item for answer in self.manager.subset_hook_caller(hook, others)(**arguments) for item in answer]

    def devices_of(self, evaluator: str) -> list[Device]:
        """An evaluator's devices. If it has none, `problems` says why."""
        with self._lock:
            if evaluator not in self._devices:
                try:
                    self._devices[evaluator] = list(self.evaluators[evaluator].devices())
                except Exception as error:
                    self._devices[evaluator], self.problems[evaluator] = [], str(error)
            return self._devices[evaluator]

    def devices(self, names: Iterable[str] | None = None) -> list[Device]:
        """The devices of the named evaluators or of all, the host's first."""
        ordered = sorted(self.evaluators if names is None else names, key=lambda n: (not self.evaluators[n].is_host, n))
        return [device for name in ordered for device in self.devices_of(name)]

    @functools.cached_property
    def host(self) -> Device | None:
        hosts = self.devices(name for name, evaluator in self.evaluators.items() if evaluator.is_host)
        return min(hosts, key=lambda device: device.evaluator.name != "reference", default=None)

    def best_device(self, evaluator: str | None) -> Device:
        """The best device of one evaluator, or of all."""
        if evaluator is not None and evaluator not in self.evaluators:
            present = ", ".join(sorted(self.evaluators)) or f"none; {INSTALL_ADVICE}"
            raise errors.NotFoundError(None, None, f"there is no evaluator '{evaluator}'; installed: {present}")
        devices = self.devices(None if evaluator is None else [evaluator])
        if devices:
            return max(devices, key=lambda device: device.speed)
        if not self.evaluators:
            raise errors.NotFoundError(None, None, f"running a graph needs an evaluator: {INSTALL_ADVICE}")
        names = self.evaluators if evaluator is None else [evaluator]
        reasons = (f"the evaluator '{n}' is unavailable: {self.problems.get(n, 'it has no devices')}" for n in names)
        raise errors.NotFoundError(None, None, "; ".join(reasons))

    def kernel(self, device: Device, node: Node) -> Kernel | None:
        """The kernel for a node. The latest plugin to register one has the say."""
        table = self._kernels.get(device.evaluator.name) or self._load_kernels(device.evaluator.name)
        for kernel in reversed(table.get(node.type, ())):
            if node.dtype in kernel.dtypes and (kernel.accepts is None or kernel.accepts(node)):
                return kernel
        return None

    def _load_kernels(self, evaluator: str) -> dict[str, list[Kernel]]:
        table: dict[str, list[Kernel]] = {}
        for plugin, _ in self.manager.list_name_plugin():
            with _isolated(plugin):
                for kernel in self._ask(plugin, "ts_kernels", evaluator=evaluator):
                    if kernel.evaluator == evaluator:
                        table.setdefault(kernel.op_type, []).append(kernel)
        return self._kernels.setdefault(evaluator, table)


_loading = threading.RLock()


@functools.cache
def _load() -> Registry:
    from importlib_metadata import entry_points  # slow to import, and not needed to build a graph

    registry = Registry()
    for entry in entry_points(group="tensor_stream"):
        with _isolated(entry.name):
            registry.register(entry.load(), entry.name)
    return registry


def installed() -> Registry:
    """The registry of the plugins in the entry-point group `tensor_stream`."""
    with _loading:
        return _load()
