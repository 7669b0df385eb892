"""Public modules whose rarer names, and the optional packages behind them, load on first use."""

import pkgutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


def on_first_use(module: str, /, **sources: str) -> Callable[[str], Any]:
    """A `__getattr__` for a public module. Each source is within this package: "module" or "module:name"."""

    def attribute(name: str) -> Any:
        if name not in sources:
            spelling = module.replace(__package__, "tf", 1)
            raise AttributeError(f"TensorStream has no {spelling}.{name}; docs/differences.md lists what it leaves out")
        found = pkgutil.resolve_name(f"{__package__}.{sources[name]}")
        setattr(sys.modules[module], name, found)
        return found

    vars(attribute)["names"] = list(sources)  # for the API reference
    return attribute


@contextmanager
def from_extra(extra: str, requirements: str) -> Iterator[None]:
    """Around imports of optional packages, to say what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ImportError(f"this needs ts-core's `{extra}` extra: pip install {requirements}") from error
