"""The installed plugins, and what they register."""

import functools
import importlib
import pkgutil
import sys
import threading
import warnings
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import pluggy

from ..graph import errors
from ..ir.nodes import Node
from ..namespaces import is_reserved
from . import hooks
from .evaluator import API_VERSION, Device, Evaluator, Kernel
from .file_formats import CheckpointFormat, FileFormat, GraphFormat
from .hooks import hookimpl

if TYPE_CHECKING:
    from pathlib import Path  # slow to import

INSTALL_ADVICE = "install ts-reference (NumPy) or ts-opencl beside ts-core, from the same clone or git URL"
_BUNDLED = ("ts_reference", "ts_opencl")
_BUILT_IN = {"'ruby' (ts-core)": "tensor_stream._src.formats.ruby"}
_FAILURES = (Exception, SystemExit)
_NO_CONTEXT: AbstractContextManager[None] = nullcontext()

Format = TypeVar("Format", bound=FileFormat)


class _Unloaded(NamedTuple):
    name: str
    module: str
    load: Callable[[], object]


@hookimpl(trylast=True)
def ts_place(pinned: Device | None, preferred: Device) -> Device:
    """The default policy."""
    return pinned or preferred


class Registry:
    """Evaluators, devices, kernels, file formats and namespaces. Each is looked up when it is first needed.

    A plugin that fails, in whichever hook, gives one warning and is never asked again.
    """

    def __init__(self) -> None:
        self.manager = pluggy.PluginManager("tensor_stream")
        self.manager.add_hookspecs(hooks)
        self.manager.register(sys.modules[__name__], "default placement")
        self.evaluators: dict[str, Evaluator] = {}
        self.plugin_of: dict[str, str] = {}  # by evaluator
        self.problems: dict[str, str] = {}  # why an evaluator has no devices
        self.ignored: dict[str, str] = {}  # why a plugin is left out
        self.unloaded: list[_Unloaded] = []
        self._file_formats: list[tuple[str, FileFormat]] = []  # each with its plugin
        self._namespaces: dict[str, tuple[str, str]] = {}  # the plugin and the source of each
        self._run_contexts: list[Callable[..., AbstractContextManager[None] | None]] = []
        self._devices: dict[str, list[Device]] = {}
        self._kernels: dict[str, dict[str, list[Kernel]]] = {}
        self._lock = threading.RLock()

    def register(self, plugin: object, name: str) -> None:
        """Add all that a plugin gives, or raise and add nothing."""
        self.manager.register(plugin, name)
        try:
            self.manager.check_pending()
            evaluators: dict[str, Evaluator] = {}
            for evaluator in self._ask(name, "ts_evaluators"):
                if evaluator.api_version != API_VERSION:
                    raise ValueError(f"it is written for API {evaluator.api_version}, and ts-core has {API_VERSION}")
                if evaluator.name in self.evaluators | evaluators:
                    owner = self.plugin_of.get(evaluator.name, name)
                    raise ValueError(f"there is an evaluator '{evaluator.name}' already, from the plugin {owner}")
                evaluators[evaluator.name] = evaluator
            self._ask(name, "ts_ops")
            file_formats, namespaces = self._file_formats_of(name), self._namespaces_of(name)
            self._run_contexts += self._ask(name, "ts_run_contexts")
        except BaseException:
            self.manager.unregister(name=name)
            raise
        self.evaluators |= evaluators
        self.plugin_of |= dict.fromkeys(evaluators, name)
        self._file_formats += [(name, file_format) for file_format in file_formats]
        self._namespaces |= {key: (name, source) for key, source in namespaces.items()}
        self._kernels.clear()

    def _file_formats_of(self, plugin: str) -> list[FileFormat]:
        file_formats = self._ask(plugin, "ts_file_formats")
        for each in file_formats:
            if not (isinstance(each, GraphFormat | CheckpointFormat) and each.name):
                raise TypeError(f"ts_file_formats must give named GraphFormats or CheckpointFormats, not {each!r}")
        return file_formats

    def _namespaces_of(self, plugin: str) -> dict[str, str]:
        namespaces = dict(ChainMap(*self._hook_of(plugin, "ts_namespaces")()))
        for key, source in namespaces.items():
            if not (key.isidentifier() and not key.startswith("_") and isinstance(source, str)):
                raise TypeError(f"ts_namespaces must map public names to 'module' or 'module:name', not {key!r}")
            if key in self._namespaces:
                raise ValueError(f"there is a tf.{key} already, from the plugin {self._namespaces[key][0]}")
            if is_reserved(key):
                raise ValueError(f"there is a tf.{key} already")
        return namespaces

    def load_plugins(self) -> None:
        """Register the plugins that are not yet. One that uses the registry while it is being imported has to wait."""
        while ready := next((each for each in self.unloaded if not _is_being_imported(each.module)), None):
            self.unloaded.remove(ready)
            with self.isolated(ready.name):
                self.register(ready.load(), ready.name)

    @contextmanager
    def isolated(self, plugin: str) -> Iterator[None]:
        """Around a plugin's own code, so that its failure stops nothing else."""
        try:
            yield
        except _FAILURES as error:
            self.manager.set_blocked(plugin)
            self.ignored[plugin] = _described(error)
            warnings.warn(f"the plugin {plugin} is ignored: {self.ignored[plugin]}", stacklevel=1)

    def _plugins(self) -> list[str]:
        return [name for name, plugin in self.manager.list_name_plugin() if plugin is not None]

    def _hook_of(self, plugin: str, hook: str) -> pluggy.HookCaller:
        """One plugin's part of a hook, so that its failure is its own."""
        others = [self.manager.get_plugin(name) for name in self._plugins() if name != plugin]
        return self.manager.subset_hook_caller(hook, others)

    def _ask(self, plugin: str, hook: str, **arguments: Any) -> list[Any]:
        return [item for answer in self._hook_of(plugin, hook)(**arguments) for item in answer]

    def file_formats(self, kind: type[Format]) -> list[Format]:
        return [each for plugin, each in self._file_formats if isinstance(each, kind) and plugin not in self.ignored]

    def locate(self, kind: type[Format], path: "Path") -> "tuple[Format, Path] | None":
        """The format of this kind that knows a path, and the file to read. Built-in plugins are asked last."""
        for plugin, file_format in self._file_formats:
            if isinstance(file_format, kind) and plugin not in self.ignored:
                with self.isolated(plugin), suppress(OSError):  # an unreadable file is not the plugin's fault
                    if (file := file_format.locate(path)) is not None:
                        return file_format, file
        return None

    def namespace(self, name: str) -> Any:
        """What a plugin gives as `tf.<name>`, or None."""
        plugin, source = self._namespaces.get(name, ("", ""))
        if not source or plugin in self.ignored:
            return None
        return pkgutil.resolve_name(source) if ":" in source else importlib.import_module(source)

    def devices_of(self, evaluator: str) -> list[Device]:
        """An evaluator's devices. If it has none, `problems` says why."""
        with self._lock:
            if evaluator not in self._devices:
                try:
                    found, problem = list(self.evaluators[evaluator].devices()), "it has no devices"
                except _FAILURES as error:
                    found, problem = [], _described(error)
                if found:
                    self._load_kernels(evaluator)  # before any work is placed on a device that turns out to have none
                if (plugin := self.plugin_of[evaluator]) in self.ignored:
                    found, problem = [], f"the plugin {plugin} is ignored"
                self._devices[evaluator] = found
                if not found:
                    self.problems[evaluator] = problem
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
        names = [name for name in self.evaluators if evaluator in (None, name)]
        if devices := self.devices(names):
            return max(devices, key=lambda device: device.speed)
        if names:
            reasons = [f"the evaluator '{name}' is unavailable: {self.problems[name]}" for name in names]
        elif evaluator is None:
            reasons = [f"running a graph needs an evaluator: {INSTALL_ADVICE}"]
        else:
            present = ", ".join(sorted(self.evaluators)) or f"none; {INSTALL_ADVICE}"
            reasons = [f"there is no evaluator '{evaluator}'; installed: {present}"]
        reasons += [f"the plugin {plugin} failed with {reason}" for plugin, reason in self.ignored.items()]
        raise errors.NotFoundError(None, None, "; ".join(reasons))

    def place(self, node: Node, pinned: Device | None, preferred: Device, visible: Sequence[Device]) -> Device:
        """The answer to `ts_place`."""
        arguments = {"node": node, "pinned": pinned, "preferred": preferred, "visible": visible}
        with suppress(*_FAILURES):  # the plugin at fault is found below
            return _as_device(self.manager.hook.ts_place(**arguments))
        for plugin in self._plugins():
            with self.isolated(plugin):
                _as_device(self._hook_of(plugin, "ts_place")(**arguments) or preferred)
        return _as_device(self.manager.hook.ts_place(**arguments))

    def around_run(self, fetches: Sequence[Any], fed: Iterable[Any]) -> AbstractContextManager[None]:
        """The contexts that `ts_run_contexts` puts around a run, as one."""
        around = _NO_CONTEXT
        for function in self._run_contexts:
            if context := function(fetches, fed):
                around = _nested(around, context)
        return around

    def kernel(self, device: Device, node: Node) -> Kernel | None:
        """The kernel for a node. The latest plugin to register one has the say."""
        table = self._kernels.get(device.evaluator.name) or self._load_kernels(device.evaluator.name)
        for kernel in reversed(table.get(node.type, ())):
            if node.dtype in kernel.dtypes and (kernel.accepts is None or kernel.accepts(node)):
                return kernel if device.evaluator.accepts(node, device) else None
        return None

    def _load_kernels(self, evaluator: str) -> dict[str, list[Kernel]]:
        table: dict[str, list[Kernel]] = {}
        # An evaluator's own kernels come first, so that other packages can replace them.
        for plugin in sorted(self._plugins(), key=lambda plugin: plugin != self.plugin_of[evaluator]):
            with self.isolated(plugin):
                given = self._ask(plugin, "ts_kernels", evaluator=evaluator)
                for kernel in [kernel for kernel in given if kernel.evaluator == evaluator]:
                    table.setdefault(kernel.op_type, []).append(kernel)
        return self._kernels.setdefault(evaluator, table)


@contextmanager
def _nested(outer: AbstractContextManager[None], inner: AbstractContextManager[None]) -> Iterator[None]:
    with outer, inner:
        yield


def _as_device(answer: object) -> Device:
    if not isinstance(answer, Device):
        raise TypeError(f"ts_place must give a Device or None, not {answer!r}")
    return answer


def _described(error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name:
        return f"{error}; install the package that has it"
    return str(error) if type(error) is RuntimeError else f"{type(error).__name__}: {error}"


def _is_being_imported(module: str) -> bool:
    return bool(getattr(getattr(sys.modules.get(module), "__spec__", None), "_initializing", False))


_loading = threading.RLock()


@functools.cache
def _load() -> Registry:
    from importlib_metadata import entry_points  # slow to import, and not needed to build a graph

    registry = Registry()
    # The order decides which plugin keeps a contested name, so it must not depend on the file system.
    for entry in sorted(entry_points(group="tensor_stream"), key=lambda e: (e.value not in _BUNDLED, e.name, e.value)):
        name = f"'{entry.name}' ({entry.dist.name} {entry.dist.version})" if entry.dist else f"'{entry.name}'"
        registry.unloaded.append(_Unloaded(name, entry.value.partition(":")[0].strip(), entry.load))
    for name, module in _BUILT_IN.items():
        registry.unloaded.append(_Unloaded(name, module, functools.partial(importlib.import_module, module)))
    return registry


def installed() -> Registry:
    """The registry of the plugins in the entry-point group `tensor_stream`."""
    with _loading:
        registry = _load()
        registry.load_plugins()
        return registry


def plugin_namespace(name: str) -> Any:
    """What an installed plugin gives as `tf.<name>`, or None."""
    return installed().namespace(name)
