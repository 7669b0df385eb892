"""Variables that are found by name, so that two parts of a program can share them."""

import enum
import inspect
import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Final

from .graph import dtypes
from .graph.dtypes import DType, as_dtype
from .graph.graph import Graph, GraphKeys, get_default_graph, graph_of
from .graph.shapes import TensorShape
from .graph.tensor import Tensor
from .initializers import glorot_uniform_initializer, zeros_initializer
from .ops.sources import convert_to_tensor
from .ops.variables import Variable

_Regularizer = Callable[[Variable], Tensor | None]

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
    regularizer: _Regularizer | None = None
    dtype: DType = dtypes.float32
    original_name_scope: str = ""

    def reuse_variables(self) -> None:
        """Make `get_variable` find variables, and not make them, for the rest of this scope."""
        self.reuse = True

    def global_variables(self) -> list[Variable]:
        """The default graph's variables in this scope."""
        return self._collected(GraphKeys.GLOBAL_VARIABLES)

    def trainable_variables(self) -> list[Variable]:
        """The default graph's trainable variables in this scope."""
        return self._collected(GraphKeys.TRAINABLE_VARIABLES)

    def _collected(self, key: str) -> list[Variable]:
        return [item for item in get_default_graph().get_collection(key) if item.name.startswith(self._qualified(""))]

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
        self.variables: dict[str, Variable] = {}
        self.position = _Position()


def _store_of(graph: Graph) -> _Store:
    # Variables refer to their graph, so a table of stores, even a weak one, would keep every graph alive.
    with graph._lock:
        if not graph.get_collection(_STORE_KEY):
            graph.add_to_collection(_STORE_KEY, _Store())
        store: _Store = graph.get_collection(_STORE_KEY)[0]
        return store


def get_variable_scope() -> VariableScope:
    """The innermost variable scope that this thread has open in the default graph."""
    return _store_of(get_default_graph()).position.scope


@contextmanager
def variable_scope(
    name_or_scope: str | VariableScope | None,
    default_name: str | None = None,
    values: Iterable[Any] | None = None,
    initializer: Any = None,
    regularizer: _Regularizer | None = None,
    *,
    reuse: bool | _Reuse | None = None,
    dtype: Any = None,
    auxiliary_name_scope: bool = True,
) -> Iterator[VariableScope]:
    """Open a scope for `get_variable`, and a name scope with it unless `auxiliary_name_scope` is false.

    A name nests in the current scope and inherits its settings; a scope object is reopened with its own. With neither,
    `default_name` is made unique. `reuse=True` finds variables instead of making them; AUTO_REUSE does either.
    """
    if reuse not in (None, False, True, AUTO_REUSE):
        raise ValueError(f"reuse must be True, False, None or tf.AUTO_REUSE, not {reuse!r}")
    graph = graph_of(values or ())
    position = _store_of(graph).position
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

    revisit = isinstance(name_or_scope, VariableScope)
    names = graph.name_scope(label) if label and auxiliary_name_scope else nullcontext(graph._scopes.prefix)
    with graph.as_default(), names as prefix, position.inside(scope, revisit=revisit):
        if not revisit:
            scope.original_name_scope = prefix
        yield scope


def get_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: _Regularizer | None = None,
    trainable: bool | None = None,
    collections: Iterable[str] | None = None,
) -> Variable:
    """Make the variable of this name in the current variable scope, or find it if the scope reuses.

    `initializer` is an initializer or its class, or else the initial value, which then gives the shape and the dtype.
    By default it is the scope's, or failing that Glorot's for floats and zeros for the rest. What `regularizer` makes
    of a new variable joins the collection "regularization_losses".
    """
    graph, scope = get_default_graph(), get_variable_scope()
    variables, name = _store_of(graph).variables, scope._qualified(name)
    shape, dtype = TensorShape(shape), None if dtype is None else as_dtype(dtype)
    if name in variables:
        if not scope.reuse:
            raise ValueError(
                f"the variable '{name}' already exists; to share it, open its scope with reuse=True or tf.AUTO_REUSE"
                f"\n  built at {variables[name].op._origin}"
            )
        return _shared(variables[name], shape, dtype)
    if scope.reuse and scope.reuse is not AUTO_REUSE:
        raise ValueError(f"the variable '{name}' does not exist, or get_variable did not make it; try tf.AUTO_REUSE")

    # The name is complete, whatever name scope is open.
    with graph.name_scope(None), graph.control_dependencies(None):
        with graph.name_scope(f"{name}/Initializer/"):
            initializer = scope.initializer if initializer is None else initializer
            value = _initial_value(name, initializer, shape, dtype or scope.dtype)
        if dtype is not None and value.dtype is not dtype:
            raise ValueError(f"the variable '{name}' is to be {dtype.name}, but its initializer is {value.dtype.name}")
        variable = variables[name] = Variable(value, trainable, collections, name=name)
        if regularizer := regularizer or scope.regularizer:
            with graph.name_scope(f"{name}/Regularizer/"):
                if (loss := regularizer(variable)) is not None:
                    graph.add_to_collection(GraphKeys.REGULARIZATION_LOSSES, loss)
    return variable


def _shared(variable: Variable, shape: TensorShape, dtype: DType | None) -> Variable:
    if not shape.is_compatible_with(variable.shape):
        raise ValueError(f"cannot share '{variable.op.name}' with the shape {shape}, as it has {variable.shape}")
    if dtype is not None and dtype is not variable.dtype:
        raise ValueError(f"cannot share '{variable.op.name}' as {dtype.name}, as it is {variable.dtype.name}")
    return variable


def _initial_value(name: str, initializer: Any, shape: TensorShape, dtype: DType) -> Tensor:
    if initializer is None:
        initializer = glorot_uniform_initializer if dtype.is_floating else zeros_initializer
    if isinstance(initializer, type):
        initializer = initializer()
    if callable(initializer) and inspect.signature(initializer).parameters:
        if not shape.is_fully_defined():
            raise ValueError(f"the new variable '{name}' needs a fully known shape, but got {shape}")
        # Initializers written for TensorFlow 1 may insist on this argument.
        extra = {"partition_info": None} if "partition_info" in inspect.signature(initializer).parameters else {}
        return convert_to_tensor(initializer(shape.as_list(), dtype=dtype, **extra))
    if shape.ndims is not None:
        raise ValueError(f"the initializer of '{name}' is a value with a shape of its own, so leave out `shape`")
    return convert_to_tensor(initializer() if callable(initializer) else initializer)
