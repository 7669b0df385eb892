"""Variable scopes: a prefix for the names of variables, and defaults for making them."""

import enum
import itertools
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Final

from ..graph import dtypes
from ..graph.dtypes import DType, as_dtype
from ..graph.graph import Graph, GraphKeys, get_default_graph, graph_of
from ..graph.tensor import Tensor
from ..ops.state.variables import Variable
from .partitions import Partitioner

Regularizer = Callable[[Variable], Tensor | None]
Getter = Callable[..., Any]

_STORE_KEY = "__variable_store"


class _Reuse(enum.Enum):
    """As a scope's `reuse`: `get_variable` returns a variable if it exists, and otherwise makes it."""

    AUTO_REUSE = enum.auto()


AUTO_REUSE: Final = _Reuse.AUTO_REUSE


@dataclass(eq=False)
class VariableScope:
    """A prefix for the names that `get_variable` looks up, and the defaults for the variables that it makes."""

    reuse: bool | _Reuse = False
    name: str = ""
    initializer: Any = None
    regularizer: Regularizer | None = None
    dtype: DType = dtypes.float32
    original_name_scope: str = ""
    custom_getter: Getter | None = None
    constraint: Callable[[Any], Tensor] | None = None
    partitioner: Partitioner | None = None
    caching_device: Any = None  # kept for programs to read; a value is copied to a device once a run anyway

    def reuse_variables(self) -> None:
        """Make `get_variable` find variables, and not make them, for the rest of this scope."""
        self.reuse = True

    def set_initializer(self, initializer: Any) -> None:
        """Change the default initializer for the rest of this scope."""
        self.initializer = initializer

    def set_regularizer(self, regularizer: Regularizer | None) -> None:
        """Change the default regularizer for the rest of this scope."""
        self.regularizer = regularizer

    def set_partitioner(self, partitioner: Partitioner | None) -> None:
        """Change the default partitioner for the rest of this scope."""
        self.partitioner = partitioner

    def set_custom_getter(self, custom_getter: Getter | None) -> None:
        """Change the custom getter for the rest of this scope."""
        self.custom_getter = custom_getter

    def set_caching_device(self, caching_device: Any) -> None:
        """Set `caching_device`, which has no effect."""
        self.caching_device = caching_device

    def global_variables(self) -> list[Variable]:
        """The default graph's variables in this scope."""
        return self.get_collection(GraphKeys.GLOBAL_VARIABLES)

    def trainable_variables(self) -> list[Variable]:
        """The default graph's trainable variables in this scope."""
        return self.get_collection(GraphKeys.TRAINABLE_VARIABLES)

    def local_variables(self) -> list[Variable]:
        """The default graph's local variables in this scope."""
        return self.get_collection(GraphKeys.LOCAL_VARIABLES)

    def get_collection(self, name: str) -> list[Any]:
        """The items of one of the default graph's collections whose names are in this scope."""
        return get_default_graph().get_collection(name, re.escape(self._qualified("")))

    def _qualified(self, name: str) -> str:
        return f"{self.name}/{name}" if self.name else name


class _Position(threading.local):
    """Where one thread is among a graph's scopes."""

    def __init__(self) -> None:
        self.scope = VariableScope()
        self.opened: set[str] = set()  # the names that a default name must avoid

    def unused(self, name: str) -> str:
        candidates = (f"{name}_{count}" if count else name for count in itertools.count())
        return next(candidate for candidate in candidates if self.scope._qualified(candidate) not in self.opened)

    @contextmanager
    def inside(self, scope: VariableScope, *, revisit: bool) -> Iterator[None]:
        """Leaving frees the default names given within, so that a second visit hands out the same ones."""
        outer, opened_before = self.scope, self.opened
        self.scope, self.opened = scope, opened_before | {scope.name}
        try:
            yield
        finally:
            kept = {name for name in self.opened if not name.startswith(f"{scope.name}/")}
            self.scope, self.opened = outer, opened_before if revisit else kept


class _Store:
    def __init__(self) -> None:
        self.variables: dict[str, Any] = {}
        self.position = _Position()


def store_of(graph: Graph) -> _Store:
    # Variables refer to their graph, so a table of stores, even a weak one, would keep every graph alive.
    with graph._lock:
        if not graph.get_collection(_STORE_KEY):
            graph.add_to_collection(_STORE_KEY, _Store())
        store: _Store = graph.get_collection(_STORE_KEY)[0]
        return store


def get_variable_scope() -> VariableScope:
    """The innermost variable scope that this thread has open in the default graph."""
    return store_of(get_default_graph()).position.scope


@contextmanager
def variable_scope(
    name_or_scope: str | VariableScope | None,
    default_name: str | None = None,
    values: Iterable[Any] | None = None,
    initializer: Any = None,
    regularizer: Regularizer | None = None,
    caching_device: Any = None,
    partitioner: Partitioner | None = None,
    custom_getter: Getter | None = None,
    reuse: bool | _Reuse | None = None,
    dtype: Any = None,
    use_resource: bool | None = None,
    constraint: Callable[[Any], Tensor] | None = None,
    auxiliary_name_scope: bool = True,
) -> Iterator[VariableScope]:
    """Open a scope for `get_variable`, and a name scope with it unless `auxiliary_name_scope` is false.

    A name nests in the current scope and inherits its settings; a scope object is reopened with its own. With neither,
    `default_name` is made unique. `reuse=True` finds variables instead of making them; AUTO_REUSE does either.
    `get_variable` calls `custom_getter(getter, name, **arguments)`, where `getter` does what it would have done.
    """
    if reuse not in (None, False, True, AUTO_REUSE):
        raise ValueError(f"reuse must be True, False, None or tf.AUTO_REUSE, not {reuse!r}")
    graph = graph_of(values or ())
    position = store_of(graph).position
    if name_or_scope is None:
        if default_name is None:
            raise TypeError("a variable scope needs a name, a scope or a default_name")
        if reuse:
            raise ValueError(f"reuse needs a name or a scope: the default_name '{default_name}' always opens a new one")
        label = default_name
        scope = replace(position.scope, name=position.scope._qualified(position.unused(label)))
    elif isinstance(name_or_scope, str):
        label = name_or_scope
        scope = replace(position.scope, name=position.scope._qualified(label))
    elif isinstance(name_or_scope, VariableScope):
        label = name_or_scope.name.rpartition("/")[2]
        scope = replace(name_or_scope)
    else:
        raise TypeError(f"expected a name or a VariableScope, but got {type(name_or_scope).__name__}")

    scope.reuse = reuse or scope.reuse
    scope.initializer = scope.initializer if initializer is None else initializer
    scope.regularizer = regularizer or scope.regularizer
    scope.dtype = scope.dtype if dtype is None else as_dtype(dtype)
    scope.constraint = constraint or scope.constraint
    scope.partitioner = partitioner or scope.partitioner
    if custom_getter is not None:
        scope.custom_getter = _nested(custom_getter, scope.custom_getter)

    revisit = isinstance(name_or_scope, VariableScope)
    names = graph.name_scope(label) if label and auxiliary_name_scope else nullcontext(graph._scopes.prefix)
    with graph.as_default(), names as prefix, position.inside(scope, revisit=revisit):
        if not revisit:
            scope.original_name_scope = prefix
        yield scope


def _nested(inner: Getter, outer: Getter | None) -> Getter:
    """The inner scope's getter is called first, and what it calls is the outer one."""
    if outer is None:
        return inner
    return lambda getter, *args, **kwargs: inner(partial(outer, getter), *args, **kwargs)
