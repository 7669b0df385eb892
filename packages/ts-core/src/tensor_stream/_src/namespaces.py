"""Public modules whose rarer names, and the optional packages behind them, load on first use."""

import importlib
import pkgutil
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_ROOT = "tensor_stream"
_REPLACEABLE = ("keras",)
# The missing names for which docs/differences.md gives an alternative.
_WITH_ADVICE = (
    r"keras|(DNN|Linear|Baseline|BoostedTrees)\w*(Classifier|Regressor|Estimator)"
    r"|Checkpoint|CheckpointManager"
    r"|Ragged\w*|ragged"
    r"|ctc_\w+"
)
# The families that are left out on purpose, and what to use instead.
_LEFT_OUT = {
    r"Server|ClusterSpec|SyncReplicasOptimizer|ParameterServerStrategy|server_lib": (
        "parameter servers are left out; to train in several processes, use ts-mpi (docs/distributed.md)"
    ),
    r"complex(64|128)?|real|imag|conj|angle|i?r?fft([23]d)?|spectral|signal|logm": (
        "complex dtypes are left out; keep real and imaginary parts in two tensors, or call NumPy through tf.py_func"
    ),
    r"factorization|KMeans\w*": "k-means is left out; use scikit-learn's KMeans",
    r"tensor_forest|boosted_trees|BoostedTrees\w+": "forests are left out; use scikit-learn's ensembles",
    r"cudnn_rnn": "there is no cuDNN; use tf.nn.dynamic_rnn with an LSTMCell or a GRUCell",
}


def upper_layer(source: str) -> Any:
    """Load "module" or "module:name" from this package."""
    # Without a colon, the error from a missing extra would be swallowed.
    return pkgutil.resolve_name(f"{_ROOT}.{source}" + ":" * (":" not in source))


def public_names(module: str) -> list[str]:
    """The `__all__` of a module that only gathers what others define. A package's own files are left out."""
    items = vars(importlib.import_module(module)).items()
    return sorted(
        name for name, item in items if name[0] != "_" and getattr(item, "__name__", "") != f"{module}.{name}"
    )


def public_spelling(module: str, root: str) -> str:
    """One of our modules as a program names it, when it has imported this package as `root`."""
    return re.sub(rf"^{_ROOT}(\._src\.tf1(\.spellings)?|\.compat\.v1)?", root, module)


def missing(name: str) -> str:
    """The message for a dotted name that we lack. It points to the list of differences only if that has advice."""
    for pattern, advice in _LEFT_OUT.items():
        if any(re.fullmatch(pattern, part) for part in name.split(".")):
            return f"TensorStream has no {name}: {advice}"
    has_advice = any(re.fullmatch(_WITH_ADVICE, part) for part in name.split("."))
    return f"TensorStream has no {name}" + "; docs/differences.md#not-present says what to use instead" * has_advice


def is_reserved(name: str) -> bool:
    """Whether `tf` has a name that no plugin may replace."""
    names = vars(sys.modules[_ROOT])
    return name not in _REPLACEABLE and (name in names or name in names["__getattr__"].names)


class _Loader:
    def __init__(self, module: str, catalog: str | None, sources: dict[str, str]) -> None:
        self._module, self._catalog, self._sources = module, catalog, sources
        self._from_plugins: Callable[[str], Any] = lambda name: None

    def ask_plugins(self, finder: str) -> None:
        """Ask the function at the source `finder` for a name that the module lacks, or that a plugin may replace."""
        self._from_plugins = lambda name: upper_layer(finder)(name)

    @property
    def names(self) -> list[str]:
        """All that it can load."""
        return [*self._sources, *self._catalogued()]

    def _catalogued(self) -> list[str]:
        return public_names(f"{_ROOT}.{self._catalog}") if self._catalog else []

    def listing(self) -> list[str]:
        """For `dir`. It leaves out unused sources beyond `__all__`, or `help` would fail where an extra is missing."""
        loaded = vars(sys.modules[self._module])
        return sorted({*loaded, *loaded.get("__all__", ()), *self._catalogued()})

    def __call__(self, name: str) -> Any:
        is_public = not name.startswith("_")
        is_ours = name in self._sources or (is_public and name in self._catalogued())
        found = self._from_plugins(name) if is_public and (not is_ours or name in _REPLACEABLE) else None
        if found is None and not is_ours:
            raise AttributeError(missing(f"{public_spelling(self._module, 'tf')}.{name}"))
        if found is None:
            found = upper_layer(self._sources.get(name, f"{self._catalog}:{name}"))
        setattr(sys.modules[self._module], name, found)
        return found


def on_first_use(module: str, catalog: str | None = None, /, **sources: str) -> _Loader:
    """A `__getattr__` for a public module. Each source is within this package: "module" or "module:name".

    Any other name is looked for in the module `catalog`.
    """
    return _Loader(module, catalog, sources)


def same_as_tf(module: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A `__getattr__` and a `__dir__` for a module that has all the names of `tf`, besides its own."""
    tf = sys.modules[_ROOT]

    def attribute(name: str) -> Any:
        if name == "__path__":  # with tensor_stream's, its modules would load a second time under this one's name
            raise AttributeError(name)
        return getattr(tf, name)

    return attribute, lambda: sorted({*dir(tf), *filter(str.isupper, vars(sys.modules[module]))})


def names_in(module: str, names: str) -> dict[str, str]:
    """Sources for `on_first_use`: some names of one module, with spaces between. `new=old` renames one."""
    return {name.partition("=")[0]: f"{module}:{name.rpartition('=')[2]}" for name in names.split()}


@contextmanager
def from_extra(extra: str, requirements: str) -> Iterator[None]:
    """Around imports of optional packages, to say what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ImportError(f"this needs ts-core's `{extra}` extra: pip install {requirements}") from error
