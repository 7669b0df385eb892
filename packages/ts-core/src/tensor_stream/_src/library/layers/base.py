"""What all layers share: a variable scope, variables that are made at the first call, and a functional form."""

import copy
import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ...graph import dtypes
from ...graph.dtypes import as_dtype
from ...graph.graph import Graph, GraphKeys, get_default_graph, graph_of
from ...graph.nesting import flatten, map_nested
from ...graph.scopes import add_to_collection
from ...graph.shapes import TensorShape
from ...graph.tensor import Tensor, TensorLike
from ...ops.basic.casts import cast
from ...ops.basic.shapes import shape
from ...ops.basic.sources import convert_to_tensor, placeholder
from ...ops.state.variables import Variable, is_trainable
from ...variable_scopes import VariableScope, get_variable, get_variable_scope, variable_scope
from ...variable_scopes.partitions import PartitionedVariable
from .arguments import as_initializer

_WORD_START = re.compile(r"(?<=.)(?=[A-Z][a-z0-9])|(?<=[a-z])(?=[A-Z])")


class Layer:
    """A function with variables. A subclass makes them in `build`, with `add_weight`, and uses them in `call`.

    Its variable scope is chosen at the first call: `name`, or else the class's name in snake case, made unique.
    """

    def __init__(
        self,
        trainable: bool = True,
        name: str | VariableScope | None = None,
        dtype: Any = None,
        *,
        activity_regularizer: Callable[[Tensor], Tensor | None] | None = None,
        _scope: str | VariableScope | None = None,
        _reuse: Any = None,
    ) -> None:
        self.trainable, self.activity_regularizer, self.built = trainable, activity_regularizer, False
        self.updates: list[Any] = []
        self._dtype = None if dtype is None else as_dtype(dtype)
        self._base_name = name.name if isinstance(name, VariableScope) else name or _snake_case(type(self).__name__)
        self._reuse, self._weights = _reuse, dict[Variable, None]()
        self._activity_losses: list[Tensor] = []
        self.input_spec: Any = None
        self._scope: VariableScope | None = None
        if _scope:
            self._own_scope(_scope)

    @property
    def name(self) -> str:
        """The last part of its variable scope's name, once it has one."""
        return self._scope.name.rpartition("/")[2] if self._scope else self._base_name

    @property
    def scope_name(self) -> str:
        """The full name of its variable scope."""
        if self._scope is None:
            raise ValueError(f"the layer '{self.name}' has no scope until it is first called")
        return self._scope.name

    @property
    def dtype(self) -> str | None:
        """The name of its variables' dtype, which by default is that of its first input."""
        return self._dtype.name if self._dtype else None

    @property
    def trainable_weights(self) -> list[Variable]:
        """The variables that optimizers update, with those of the layers that it first called."""
        return [variable for variable in self._weights if variable.trainable and self.trainable]

    @property
    def non_trainable_weights(self) -> list[Variable]:
        """Its other variables."""
        return [variable for variable in self._weights if not (variable.trainable and self.trainable)]

    @property
    def weights(self) -> list[Variable]:
        """All its variables, with the trainable ones first."""
        return self.trainable_weights + self.non_trainable_weights

    variables, trainable_variables, non_trainable_variables = weights, trainable_weights, non_trainable_weights

    @property
    def losses(self) -> list[Tensor]:
        """What the regularizers of its variables and of its outputs gave."""
        scopes = tuple(f"{variable.op.name}/Regularizer" for variable in self._weights)
        losses = graph_of(self._weights).get_collection(GraphKeys.REGULARIZATION_LOSSES)
        return [loss for loss in losses if loss.name.startswith(scopes)] + self._activity_losses

    def build(self, input_shape: Any) -> None:
        """Make the variables, given the static shape of the first call's inputs."""
        self.built = True

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        """Compute the outputs."""
        return inputs

    def add_weight(
        self,
        name: str,
        shape: Any,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: bool | None = None,
        constraint: Any = None,
        partitioner: Any = None,
        use_resource: bool | None = None,
        synchronization: Any = None,
        aggregation: Any = None,
    ) -> Variable:
        """Make a variable in the layer's scope, or find it if that reuses. The scope's regularizer applies too."""
        with self._opened():
            regularizer = _together(get_variable_scope().regularizer, regularizer)
            dtype, trainable = (
                dtype or self._dtype or dtypes.float32,
                self.trainable and is_trainable(trainable, synchronization),
            )
            initializer = as_initializer(initializer)
            options = {"constraint": constraint, "partitioner": partitioner}
            return get_variable(name, shape, dtype, initializer, regularizer, trainable, **options)

    add_variable = add_weight

    def _weight_options(self, weight: str, initializer: Any, regularizer: Any, constraint: Any) -> dict[str, Any]:
        """Arguments for `add_weight`. They also become attributes, such as `kernel_regularizer`."""
        options = {"initializer": initializer, "regularizer": regularizer, "constraint": constraint}
        vars(self).update({f"{weight}_{key}": value for key, value in options.items()})
        return options

    def count_params(self) -> int:
        """How many elements its variables have."""
        if not self.built:
            raise ValueError(f"the layer '{self.name}' has no variables until it is first called")
        return sum(variable.shape.num_elements() or 0 for variable in self._weights)

    def add_loss(self, losses: Any, inputs: Any = None) -> None:
        """Put tensors, or the results of functions, in `losses` and in the REGULARIZATION_LOSSES collection."""
        for given in flatten(losses):
            if (loss := given() if callable(given) else given) is not None:
                self._activity_losses.append(convert_to_tensor(loss))
                add_to_collection(GraphKeys.REGULARIZATION_LOSSES, self._activity_losses[-1])

    def add_update(self, updates: Any, inputs: Any = None) -> None:
        """Put operations in `updates` and in the UPDATE_OPS collection, unless the layer is frozen."""
        for update in flatten(updates) if self.trainable else ():
            self.updates.append(update)
            add_to_collection(GraphKeys.UPDATE_OPS, update)

    def __call__(self, inputs: Any, *args: Any, scope: str | VariableScope | None = None, **kwargs: Any) -> Any:
        with graph_of(flatten(inputs)).as_default(), self._opened(scope):
            inputs = map_nested(_as_input, inputs)
            tensors = [leaf for leaf in flatten(inputs) if isinstance(leaf, TensorLike)]
            if not self.built:
                self._dtype = self._dtype or next((tensor.dtype for tensor in tensors), None)
                self.build(map_nested(lambda leaf: getattr(leaf, "shape", None), inputs))
                self.built = True
            for spec, x in zip(flatten(self.input_spec), tensors) if self.input_spec else ():
                spec.check(x, self.name)
            outputs = self.call(inputs, *args, **kwargs)
            if self.activity_regularizer:
                map_nested(self._regularize_activity, outputs)
            return outputs

    def apply(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        """The same as calling the layer."""
        return self(inputs, *args, **kwargs)

    def compute_output_shape(self, input_shape: Any) -> Any:
        """The static shape of the outputs, for inputs of a shape or of a nesting of TensorShapes. It makes nothing."""

        def stand_in(getter: Any, name: str, shape: Any = None, dtype: Any = None, **_: Any) -> Tensor:
            return placeholder(dtype, shape)

        is_nested = any(isinstance(leaf, TensorShape) for leaf in flatten(input_shape))
        shapes, dtype = input_shape if is_nested else TensorShape(input_shape), self._dtype or dtypes.float32
        with Graph().as_default(), variable_scope("shapes", custom_getter=stand_in):
            outputs = self._unbuilt()(map_nested(lambda each: placeholder(dtype, each), shapes))
        return map_nested(lambda output: output.shape, outputs)

    def _unbuilt(self, copies: dict[int, Any] | None = None) -> Any:
        """A copy that has not been called yet, with such copies of the layers that it holds."""
        copies = {} if copies is None else copies

        def fresh(item: Any) -> Any:
            return item._unbuilt(copies) if isinstance(item, Layer) else item

        if id(self) not in copies:
            twin = copies[id(self)] = copy.copy(self)
            for key, item in vars(self).items():
                vars(twin)[key] = type(item)(map(fresh, item)) if type(item) in (list, tuple) else fresh(item)
            twin.built, twin._scope, twin._weights, twin.updates, twin._activity_losses = False, None, {}, [], []
        return copies[id(self)]

    def _own_scope(self, scope: str | VariableScope | None) -> VariableScope:
        if self._scope is None:
            # To be reused, a name must not be made unique.
            with variable_scope(scope or (self._base_name if self._reuse else None), self._base_name) as self._scope:
                pass
        return self._scope

    @contextmanager
    def _opened(self, scope: str | VariableScope | None = None) -> Iterator[None]:
        scope, reuse = self._own_scope(scope), self.built or self._reuse
        with (
            variable_scope(scope, custom_getter=self._track, reuse=reuse, auxiliary_name_scope=False),
            get_default_graph().name_scope(scope.original_name_scope),
        ):
            yield

    def _track(self, getter: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        found = getter(*args, **kwargs)
        if isinstance(found, Variable | PartitionedVariable):  # another custom getter may give a tensor
            self._weights.update(dict.fromkeys([found] if isinstance(found, Variable) else found))
        return found

    def _regularize_activity(self, output: Tensor) -> None:
        if self.activity_regularizer and (loss := self.activity_regularizer(output)) is not None:
            self.add_loss(loss / cast(shape(output)[0], loss.dtype))


def _snake_case(name: str) -> str:
    words = _WORD_START.sub("_", name).lower()
    return f"private{words}" if words.startswith("_") else words


def _together(first: Any, second: Any) -> Any:
    def regularizer(variable: Variable) -> Any:
        if (loss := first(variable)) is not None:
            add_to_collection(GraphKeys.REGULARIZATION_LOSSES, loss)
        return second(variable)

    return regularizer if first and second else first or second


def _as_input(leaf: Any) -> Any:
    return convert_to_tensor(leaf) if hasattr(leaf, "__array__") else leaf


def functional(layer: type[Layer]) -> Callable[..., Tensor]:
    """A function of `(inputs, <the class's arguments>, reuse)` that makes a layer in the scope `name` and calls it."""
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    own = [parameter for parameter in inspect.signature(layer).parameters.values() if parameter.kind is kind]
    reuse = inspect.Parameter("reuse", kind, default=None)
    signature = inspect.Signature([inspect.Parameter("inputs", kind), *own, reuse])

    def function(*args: Any, **kwargs: Any) -> Tensor:
        options = signature.bind(*args, **kwargs).arguments
        inputs, reuse = convert_to_tensor(options.pop("inputs")), options.pop("reuse", None)
        with inputs.graph.as_default():
            outputs: Tensor = layer(**options, _scope=options.get("name"), _reuse=reuse)(inputs)
        return outputs

    function.__name__ = function.__qualname__ = _snake_case(layer.__name__)
    function.__doc__, vars(function)["__signature__"] = layer.__doc__, signature
    return function
