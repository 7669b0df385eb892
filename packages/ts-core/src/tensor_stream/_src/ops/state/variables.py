"""Variables, and the ops that write them."""

import enum
from collections.abc import Callable, Iterable
from typing import Any

from ...graph import dtypes
from ...graph.defaults import Runner, run_in
from ...graph.graph import GraphKeys, get_default_graph, graph_of
from ...graph.indexed_slices import IndexedSlices
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.shapes import merge
from ...graph.tensor import Spec, Tensor, TensorLike
from ...ir.file_form import FileForm
from ...ir.nodes import Value, VariableSlot
from ...ir.op_def import OpDef, no_gradient
from ...namespaces import upper_layer
from ..array.gathering import gather
from ..array.slice_updates import with_slice
from ..basic.control import IDENTITY, group
from ..basic.shape_rules import common_dtype
from ..basic.sources import as_operands, convert_to_tensor
from ..flow.conditionals import cond

# Its output refers to the variable: each op that takes it reads or writes the variable at its own place in the run.
VARIABLE = OpDef("VariableV2", Spec, pure=False, file_form=FileForm(shape=None))


class VariableSynchronization(enum.Enum):
    """When replicas would agree on a variable. Here it only decides that one of ON_READ is not trainable by default."""

    AUTO, NONE, ON_WRITE, ON_READ = range(4)


class VariableAggregation(enum.Enum):
    """How replicas' updates would be combined. It changes nothing here."""

    NONE, SUM, MEAN, ONLY_FIRST_REPLICA = range(4)
    ONLY_FIRST_TOWER = ONLY_FIRST_REPLICA


def is_trainable(trainable: bool | None, synchronization: Any) -> bool:
    return synchronization is not VariableSynchronization.ON_READ if trainable is None else bool(trainable)


def _scatter_method(name: str) -> Callable[..., Any]:
    def method(self: "Variable", sparse_delta: Any, use_locking: bool = False, name: str | None = None) -> Any:
        if not isinstance(sparse_delta, IndexedSlices):
            raise TypeError(f"sparse_delta must be IndexedSlices, not {sparse_delta!r}")
        return upper_layer(f"compat.v1:{method.__name__}")(self, sparse_delta.indices, sparse_delta.values, name=name)

    method.__name__, method.__doc__ = name, f"`tf.{name}` of this variable, with the rows of some IndexedSlices."
    return method


class Variable(TensorLike):
    """A tensor that keeps its value between the runs of a session. Run its `initializer` before reading it."""

    _save_slice_info: Any = None  # where it lies in the whole, if it is a part of a partitioned variable

    def __init__(
        self,
        initial_value: Any = None,
        trainable: bool | None = None,
        collections: Iterable[str] | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        variable_def: None = None,
        dtype: Any = None,
        *,
        constraint: Callable[[Tensor], Tensor] | None = None,
        use_resource: bool | None = None,
        synchronization: Any = None,
        aggregation: Any = None,
        shape: Any = None,
    ) -> None:
        if variable_def is not None:
            raise NotImplementedError("variable_def is not supported; use tf.train.import_meta_graph")
        if initial_value is None:
            raise ValueError("a Variable needs an initial_value")
        if constraint is not None and not callable(constraint):
            raise ValueError(f"a constraint must be a function, not {constraint!r}")
        graph = graph_of([initial_value])
        # Wherever it is made, a variable belongs to the whole graph.
        with (
            graph.as_default(),
            graph._scoped(dependencies=(), branch=None),
            graph.name_scope(name or "Variable") as scope,
        ):
            value = initial_value() if callable(initial_value) else initial_value
            self.initial_value = convert_to_tensor(value, dtype, "initial_value")
            self.initial_value.set_shape(shape)
            spec = self.initial_value._spec
            if not self.initial_value.shape.is_fully_defined():
                raise ValueError(f"the variable '{scope[:-1]}' needs a known shape, but its initial value is {spec}")
            self._reference = VARIABLE.build(dtype=spec.dtype, shape=spec.shape, name=scope)
            self.initializer: Operation = ASSIGN.build_operation(self._reference, self.initial_value)
        self.constraint = constraint  # what optimizers apply after each update
        self.trainable = is_trainable(trainable, synchronization)
        keys = [GraphKeys.GLOBAL_VARIABLES] if collections is None else list(collections)
        for key in dict.fromkeys(keys + [GraphKeys.TRAINABLE_VARIABLES] * self.trainable):
            graph.add_to_collection(key, self)

    @property
    def _tensor(self) -> Tensor:
        return self._reference

    def _read(self) -> Tensor:
        with self.graph.name_scope(f"{self.op.name}/"), self.graph.colocate_with(self):
            read = IDENTITY.build(self._reference, name="read")
        read.op._own_gradient = None  # an override of Identity is meant for the program's own
        read._stands_for = self._reference
        return read

    def __getitem__(self, key: Any) -> Tensor:
        """A slice, as of a tensor. Its `assign(value)` writes that part, and gives the whole variable's new value."""

        def assign_part(value: Any, name: str | None = None) -> Tensor:
            with name_scope(name, "assign_slice", [self]) as scope, self.graph.colocate_with(self):
                return assign(self, with_slice(self._read(), key, value), name=scope)

        part = super().__getitem__(key)
        vars(part)["assign"] = assign_part
        return part

    def __bool__(self) -> bool:
        """In a graph, as in TensorFlow 1, `if variable:` only tells it from None."""
        return self.graph._eager is None or super().__bool__()

    def read_value(self) -> Tensor:
        """The value that the variable has after the writes built before this call, and before those built after it."""
        read = self._read()
        read._stands_for = None
        return read

    def value(self) -> Tensor:
        """Like `read_value`. To feed or differentiate it is to do so for all that reads the variable."""
        return self._read()

    def initialized_value(self) -> Tensor:
        """The variable's value if it has one, and otherwise its initial value. For other variables' initial values."""
        with self.graph.as_default(), self.graph.control_dependencies(None):
            value: Tensor = cond(is_variable_initialized(self), self.read_value, self.initial_value)
            return value

    def eval(self, session: Runner | None = None) -> Any:
        """The current value in `session` or the default session."""
        return self.numpy() if self.graph._eager else run_in(session, self, None)

    def load(self, value: Any, session: Runner | None = None) -> None:
        """Give the variable a value in `session` or the default session, without adding to the graph."""
        run_in(session, self.initializer, {self.initializer.inputs[1]: value})

    def set_shape(self, shape: Any) -> None:
        """Raise ValueError unless this agrees with the variable's shape."""
        self._reference.set_shape(shape)

    def assign(self, value: Any, use_locking: bool = False, name: str | None = None, read_value: bool = True) -> Any:
        """The new value, once it has been stored; without `read_value`, the operation that stores it."""
        written = assign(self, value, name=name)
        return written if read_value else written.op

    def assign_add(
        self, delta: Any, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        """The new value, once `delta` has been added."""
        written = assign_add(self, delta, name=name)
        return written if read_value else written.op

    def count_up_to(self, limit: int) -> Any:
        """`tf.count_up_to` of this variable."""
        return upper_layer("_src.tf1.queues.producers:count_up_to")(self, limit)

    def assign_sub(
        self, delta: Any, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        """The new value, once `delta` has been subtracted."""
        written = assign_sub(self, delta, name=name)
        return written if read_value else written.op

    scatter_add, scatter_sub = _scatter_method("scatter_add"), _scatter_method("scatter_sub")
    scatter_mul, scatter_div = _scatter_method("scatter_mul"), _scatter_method("scatter_div")
    scatter_max, scatter_min = _scatter_method("scatter_max"), _scatter_method("scatter_min")
    scatter_update = _scatter_method("scatter_update")

    def sparse_read(self, indices: Any, name: str | None = None) -> Tensor:
        """`tf.gather` of some of its rows."""
        return gather(self, indices, name=name)

    def __repr__(self) -> str:
        return f"<tf.Variable '{self.name}' shape={self.shape} dtype={self.dtype.name}>"


def reference_to(variable: Any) -> Tensor:
    """The tensor through which an op writes a variable."""
    if not isinstance(variable, TensorLike) or variable.op.type != VARIABLE.type:
        raise TypeError(f"only a variable can be written, and {variable!r} is not one")
    return variable._tensor


IS_INITIALIZED = OpDef(
    "IsVariableInitialized", lambda variable: Spec(dtypes.bool_, ()), variables=1, file_form=FileForm("dtype")
)
IS_INITIALIZED.rewrite(lambda variable: variable.is_initialized())


def is_variable_initialized(variable: Variable) -> Tensor:
    """Whether a variable has a value."""
    return IS_INITIALIZED.build(reference_to(variable))


def _write(op_type: str, new_value: Callable[[VariableSlot, Value], Value], **options: Any) -> OpDef:
    def shape_rule(variable: Spec, value: Spec) -> Spec:
        return Spec(common_dtype(variable, value), merge(variable.shape, value.shape))

    def rewrite(variable: VariableSlot, value: Value) -> Value:
        variable.value = new_value(variable, value)
        return variable.value

    definition = OpDef(op_type, shape_rule, variables=1, file_form=FileForm(), **options)
    definition.rewrite(rewrite)
    definition.gradient(no_gradient)
    return definition


ASSIGN = _write("Assign", lambda variable, value: value)
ASSIGN_ADD = _write("AssignAdd", lambda variable, delta: variable.value + delta, dtypes=dtypes.NUMBERS)
ASSIGN_SUB = _write("AssignSub", lambda variable, delta: variable.value - delta, dtypes=dtypes.NUMBERS)


def _build_write(definition: OpDef, ref: Any, value: Any, name: str | None) -> Tensor:
    return definition.build(*as_operands(reference_to(ref), value), name=name)


def assign(
    ref: Any, value: Any, validate_shape: bool | None = None, use_locking: bool | None = None, name: str | None = None
) -> Tensor:
    """Store `value` in a variable, whose shape it must have, or in a slice of one. The result is the new value."""
    if isinstance(ref, Tensor) and hasattr(ref, "assign"):
        return convert_to_tensor(ref.assign(value, name))
    if validate_shape is False:
        ref, value = as_operands(reference_to(ref), value)
        if not ref.shape.is_compatible_with(value.shape):
            raise ValueError(
                f"validate_shape=False is not supported: '{ref.op.name}' is {ref.shape}, not {value.shape}"
            )
    return _build_write(ASSIGN, ref, value, name)


def assign_add(ref: Any, value: Any, use_locking: bool | None = None, name: str | None = None) -> Tensor:
    """Add `value` to a variable. The result is the new value."""
    return _build_write(ASSIGN_ADD, ref, value, name)


def assign_sub(ref: Any, value: Any, use_locking: bool | None = None, name: str | None = None) -> Tensor:
    """Subtract `value` from a variable. The result is the new value."""
    return _build_write(ASSIGN_SUB, ref, value, name)


def global_variables(scope: str | None = None) -> list[Variable]:
    """The default graph's variables, in the order made."""
    return get_default_graph().get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def local_variables(scope: str | None = None) -> list[Variable]:
    """The variables that were put in the LOCAL_VARIABLES collection."""
    return get_default_graph().get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[Variable]:
    """The variables that optimizers update by default."""
    return get_default_graph().get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def variables_initializer(var_list: Iterable[Variable], name: str = "init") -> Operation:
    """An operation that gives these variables their initial values."""
    return group([variable.initializer for variable in var_list], name=name)


def global_variables_initializer() -> Operation:
    """An operation that initialises all the global variables made so far."""
    return variables_initializer(global_variables())


def local_variables_initializer() -> Operation:
    """An operation that initialises all the local variables made so far."""
    return variables_initializer(local_variables())
