"""The graph: its operations, their names, and the scopes that new operations are built in."""

import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol, TypeAlias, cast

from ..namespaces import upper_layer
from .device_names import merged
from .differentiation import Differentiation
from .dtypes import Array
from .operation import Operation
from .tensor import Spec, Tensor, TensorLike, unwrapped

DeviceRequest: TypeAlias = str | Callable[[Operation], str | None] | None

_VALID_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_.\-/>]*")

# Where TensorFlow 1 builds the same op under another type, which is the one that a gradient override then names.
_OUR_TYPES = {"Add": "AddV2", "Rint": "Round", "BatchMatMul": "BatchMatMulV2", "FusedBatchNorm": "FusedBatchNormV3"}


class GraphKeys:
    """The names of the standard collections."""

    GLOBAL_VARIABLES = "variables"
    LOCAL_VARIABLES = "local_variables"
    TRAINABLE_VARIABLES = "trainable_variables"
    GLOBAL_STEP = "global_step"
    REGULARIZATION_LOSSES = "regularization_losses"
    LOSSES = "losses"
    TRAIN_OP = "train_op"
    UPDATE_OPS = "update_ops"
    SUMMARIES = "summaries"
    METRIC_VARIABLES = "metric_variables"
    MODEL_VARIABLES = "model_variables"
    MOVING_AVERAGE_VARIABLES = "moving_average_variables"
    WEIGHTS = "weights"
    BIASES = "biases"
    ACTIVATIONS = "activations"
    SAVERS = "savers"
    TABLE_INITIALIZERS = "table_initializer"
    ASSET_FILEPATHS = "asset_filepaths"
    QUEUE_RUNNERS = "queue_runners"
    INIT_OP = "init_op"
    LOCAL_INIT_OP = "local_init_op"
    READY_OP = "ready_op"
    READY_FOR_LOCAL_INIT_OP = "ready_for_local_init_op"
    SUMMARY_OP = "summary_op"
    VARIABLES = GLOBAL_VARIABLES


class Branch:
    """One side of a conditional, or with no predicate the body of a loop. It holds what is built while it is open."""

    def __init__(self, predicate: Tensor | None, side: bool, outer: "Branch | None") -> None:
        self.predicate, self.side, self.outer, self.is_open = predicate, side, outer, True
        self.is_in_loop: bool = predicate is None or (outer is not None and outer.is_in_loop)

    @property
    def conditions(self) -> list[tuple[Tensor, bool]]:
        """The predicates and sides of the conditionals around it, within the innermost loop."""
        found, branch = [], cast(Branch | None, self)
        while branch is not None and branch.predicate is not None:
            found.append((branch.predicate, branch.side))
            branch = branch.outer
        return found[::-1]

    def holds(self, op: Operation) -> bool:
        branch = op._branch
        while branch is not None and branch is not self:
            branch = branch.outer
        return branch is self


class Eager(Protocol):
    def execute(self, op: Operation) -> None: ...

    def value_of(self, tensor: Tensor) -> Array: ...


class _Scopes(threading.local):
    branch: Branch | None = None
    prefix = ""
    dependencies: tuple[Operation, ...] = ()
    devices: tuple[str | Callable[[Operation], str | None], ...] = ()
    leader: Operation | None = None
    gradient_names: Mapping[str, str] = {}
    differentiation: Differentiation | None = None
    is_exact = False


class Graph:
    """Operations in the order in which they were built."""

    def __init__(self) -> None:
        self.seed: int | None = None
        self.precision: str | None = None  # "float16" or "bfloat16" asks sessions for mixed precision
        self.finalized = False
        self._operations: dict[str, Operation] = {}
        self._name_uses: dict[str, int] = {}
        self._collections: dict[str, list[Any]] = {}
        self._scopes = _Scopes()
        self._lock = threading.RLock()
        self._seed_uses: Counter[int | None] = Counter()  # how many random ops have been given each seed
        self._eager: Eager | None = None
        self._scaled_losses: set[Tensor] = set()
        self._revision = 0  # counts the changes to existing operations, which outdate plans

    def _add_operation(
        self, op_type: str, name: str, inputs: Sequence[Tensor], attrs: Mapping[str, Any], outputs: Sequence[Spec]
    ) -> Operation:
        if self.finalized:
            raise RuntimeError(f"a {op_type} cannot be added, since the graph is finalized")
        with self._lock:
            name = self._scope_for(name).removesuffix("/")
            if name in self._operations:
                name = self._unused(name)
            op = Operation(self, op_type, name, inputs, self._scopes.dependencies, attrs, outputs)
            op._index = len(self._operations)
            self._operations[name] = op
        if (leader := self._scopes.leader) is not None:
            op.device, op._leader = leader.device, leader._leader or leader
            return op
        for request in reversed(self._scopes.devices):
            op.device = merged(request, op.device) if isinstance(request, str) else merged("", request(op) or "")
        return op

    def _move_after(self, followers: Mapping[Operation, Sequence[Operation]]) -> None:
        """Put some operations just after each key, as if they had been built there. Their inputs must come earlier."""
        with self._lock:
            moved = {op for ops in followers.values() for op in ops}
            staying = (op for op in self._operations.values() if op not in moved)
            self._operations = {op.name: op for first in staying for op in (first, *followers.get(first, ()))}
            for index, op in enumerate(self._operations.values()):
                op._index = index
            self._revision += 1

    def _scope_for(self, name: str) -> str:
        """A name that ends in a slash is complete. Any other is put in the current scope and made unique."""
        if not _VALID_NAME.fullmatch(self._scopes.prefix + name):
            raise ValueError(f"{name!r} is not a valid name: use letters, digits and any of _ . - /")
        return name if name.endswith("/") else self.unique_name(name) + "/"

    def unique_name(self, name: str, mark_as_used: bool = True) -> str:
        """`name` in the current scope, with a suffix such as `_1` if it is taken. By default it is then reserved."""
        return self._unused(self._scopes.prefix + name, mark_as_used)

    def _unused(self, name: str, reserve: bool = True) -> str:
        with self._lock:
            unique, uses = name, self._name_uses.get(name.lower(), 1)
            while unique.lower() in self._name_uses or unique in self._operations:
                unique, uses = f"{name}_{uses}", uses + 1
            if reserve:
                self._name_uses[name.lower()] = uses
                self._name_uses.setdefault(unique.lower(), 1)
            return unique

    @contextmanager
    def _scoped(self, **settings: Any) -> Iterator[Any]:
        before = {field: getattr(self._scopes, field) for field in settings}
        vars(self._scopes).update(settings)
        try:
            yield settings.get("prefix")
        finally:
            vars(self._scopes).update(before)

    def name_scope(self, name: str | None) -> AbstractContextManager[str]:
        """Prefix the names of new operations. None returns to the top level."""
        return self._scoped(prefix=self._scope_for(name) if name else "")

    def control_dependencies(self, control_inputs: Iterable[Any] | None) -> AbstractContextManager[None]:
        """Make new operations run `control_inputs` first. None clears the dependencies in force."""
        if control_inputs is None:
            return self._scoped(dependencies=())
        elements = (self.as_graph_element(getattr(item, "op", item)) for item in control_inputs)
        ops = [element.op if isinstance(element, Tensor) else element for element in elements]
        return self._scoped(dependencies=tuple(dict.fromkeys((*self._scopes.dependencies, *ops))))

    def device(self, device_name_or_function: DeviceRequest) -> AbstractContextManager[None]:
        """Pin new operations to a device, given by name or by a function of the operation. None unpins them."""
        request = device_name_or_function
        if not (request is None or isinstance(request, str) or callable(request)):
            raise TypeError(f"a device is a name, a function of the operation, or None, not {request!r}")
        return self._scoped(devices=() if request is None else (*self._scopes.devices, request))

    def colocate_with(self, op: Any, ignore_existing: bool = False) -> AbstractContextManager[None]:
        """Put new operations on the device of an operation, a tensor or a variable."""
        if op is None and not ignore_existing:
            raise ValueError("colocate_with(None) ends colocation, and needs ignore_existing=True")
        element = None if op is None else self.as_graph_element(getattr(op, "op", op))
        return self._scoped(leader=element.op if isinstance(element, Tensor) else element)

    def gradient_override_map(self, op_type_map: Mapping[str, str]) -> AbstractContextManager[None]:
        """Give new operations of some types the gradient of another type, or one named by `tf.RegisterGradient`."""
        if not all(isinstance(name, str) for pair in op_type_map.items() for name in pair):
            raise TypeError(f"gradient_override_map needs op types and gradients' names as strings, not {op_type_map}")
        renamed = {_OUR_TYPES[theirs]: name for theirs, name in op_type_map.items() if theirs in _OUR_TYPES}
        return self._scoped(gradient_names={**self._scopes.gradient_names, **renamed, **op_type_map})

    @contextmanager
    def as_default(self) -> Iterator["Graph"]:
        """Build new operations in this graph."""
        _defaults.stack.append(self)
        try:
            yield self
        finally:
            _defaults.stack.pop()

    def switch_to_thread_local(self) -> None:
        """Nothing changes, as each thread always has its own scopes."""

    def finalize(self) -> None:
        """Refuse new operations from now on, so that a training loop cannot grow the graph by mistake."""
        self.finalized = True

    def get_name_scope(self) -> str:
        """The prefix of new operations' names, without its last slash."""
        return self._scopes.prefix.removesuffix("/")

    def as_graph_def(self, from_version: None = None, add_shapes: bool = False) -> Any:
        """The graph as a `tf.GraphDef`. This needs the `exchange` extra."""
        return upper_layer("_src.formats.graphdef.exporting:graph_def_of")(self, add_shapes)

    def get_operations(self) -> list[Operation]:
        """All the operations, in the order built."""
        return list(self._operations.values())

    def get_operation_by_name(self, name: str) -> Operation:
        """The operation of this full name; KeyError if there is none."""
        if name not in self._operations:
            raise KeyError(f"the graph has no operation named '{name}'")
        return self._operations[name]

    def get_tensor_by_name(self, name: str) -> Tensor:
        """The tensor of a name such as "layer/MatMul:0"; KeyError if there is none."""
        op_name, _, index = name.rpartition(":")
        if not (op_name and index.isdigit()):
            raise ValueError(f"'{name}' is not a tensor's name, which looks like 'operation:0'")
        outputs = self.get_operation_by_name(op_name).outputs
        if int(index) >= len(outputs):
            raise KeyError(f"there is no tensor '{name}': '{op_name}' has {len(outputs)} outputs")
        return outputs[int(index)]

    def as_graph_element(self, obj: Any) -> Tensor | Operation:
        """The tensor or operation of this graph that a name, variable, tensor or operation stands for."""
        if type(obj) is Tensor and obj._op.graph is self:  # each run asks this of its fetches and feeds
            return obj
        if isinstance(obj, str):
            return self.get_tensor_by_name(obj) if ":" in obj else self.get_operation_by_name(obj)
        if not isinstance(obj, TensorLike | Operation) and not isinstance(obj := unwrapped(obj), TensorLike):
            raise TypeError(f"expected a tensor, a variable, an operation or a name, but got {type(obj).__name__}")
        if obj.graph is not self:
            raise ValueError(f"'{obj.name}' belongs to another graph")
        return obj._tensor if isinstance(obj, TensorLike) else obj

    def add_to_collection(self, name: str, value: Any) -> None:
        """Append `value` to a collection."""
        self._collections.setdefault(name, []).append(value)

    def add_to_collections(self, names: str | Iterable[str], value: Any) -> None:
        """Append `value` to several collections."""
        for name in [names] if isinstance(names, str) else dict.fromkeys(names):
            self.add_to_collection(name, value)

    def get_all_collection_keys(self) -> list[str]:
        """The names of the collections."""
        return [name for name in self._collections if not name.startswith("__")]

    def clear_collection(self, name: str) -> None:
        """Remove a collection, if there is one."""
        self._collections.pop(name, None)

    def get_collection_ref(self, name: str) -> list[Any]:
        """The collection itself, to be changed in place."""
        return self._collections.setdefault(name, [])

    def get_collection(self, name: str, scope: str | None = None) -> list[Any]:
        """A copy of a collection; with `scope`, the items whose names start with that regular expression."""
        items = self._collections.get(name, [])
        return [item for item in items if scope is None or (hasattr(item, "name") and re.match(scope, item.name))]


class _Defaults(threading.local):
    fallback = Graph()  # shared by all threads, as a class attribute

    def __init__(self) -> None:
        self.stack: list[Graph] = []


_defaults = _Defaults()


def get_default_graph() -> Graph:
    """The graph that new operations join when their inputs do not name one."""
    return _defaults.stack[-1] if _defaults.stack else _Defaults.fallback


def reset_default_graph() -> None:
    """Replace the default graph with an empty one."""
    if _defaults.stack:
        raise AssertionError("reset_default_graph cannot be called inside `with graph.as_default()` or `with session`")
    _Defaults.fallback = Graph()


def graph_of(values: Iterable[Any]) -> Graph:
    """The one graph that the tensors, variables and operations among `values` are in, or else the default graph."""
    members = [value for value in values if isinstance(value, TensorLike | Operation)]
    for member in members[1:]:
        if member.graph is not members[0].graph:
            raise ValueError(f"'{members[0].name}' and '{member.name}' belong to different graphs")
    return members[0].graph if members else get_default_graph()
