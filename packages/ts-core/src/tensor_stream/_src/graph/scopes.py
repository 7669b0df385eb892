"""Scopes and collections of the default graph."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from .graph import DeviceRequest, get_default_graph, graph_of


@contextmanager
def name_scope(name: str | None, default_name: str | None = None, values: Iterable[Any] | None = None) -> Iterator[str]:
    """Prefix the names of new operations, and build them in the graph that `values` belong to."""
    graph = graph_of(values or ())
    with graph.as_default(), graph.name_scope(default_name if name is None else name) as scope:
        yield scope


def op_scope(values: Iterable[Any], name: str | None, default_name: str | None = None) -> AbstractContextManager[str]:
    """`name_scope`, with its arguments in an older order."""
    return name_scope(name, default_name, values)


def init_scope() -> AbstractContextManager[None]:
    """Build outside any conditional, loop and control dependencies, as a variable's initial value is."""
    return get_default_graph()._scoped(dependencies=(), branch=None)


def control_dependencies(control_inputs: Iterable[Any] | None) -> AbstractContextManager[None]:
    """Make new operations run `control_inputs` first. None clears the dependencies in force."""
    return get_default_graph().control_dependencies(control_inputs)


def device(device_name_or_function: DeviceRequest) -> AbstractContextManager[None]:
    """Pin new operations to a device, given by name or by a function of the operation. None unpins them."""
    return get_default_graph().device(device_name_or_function)


def colocate_with(op: Any, ignore_existing: bool = False) -> AbstractContextManager[None]:
    """Put new operations on the device of an operation, a tensor or a variable."""
    return get_default_graph().colocate_with(op, ignore_existing)


def add_to_collection(name: str, value: Any) -> None:
    """Append `value` to a collection of the default graph."""
    get_default_graph().add_to_collection(name, value)


def add_to_collections(names: str | Iterable[str], value: Any) -> None:
    """Append `value` to several collections of the default graph."""
    get_default_graph().add_to_collections(names, value)


def get_collection(key: str, scope: str | None = None) -> list[Any]:
    """A copy of a collection of the default graph."""
    return get_default_graph().get_collection(key, scope)


def get_collection_ref(key: str) -> list[Any]:
    """A collection of the default graph itself, to be changed in place."""
    return get_default_graph().get_collection_ref(key)
