"""Gradients of the operations that were built, or run eagerly, within a block."""

import functools
import inspect
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import tensor_stream as tf

from ..graph.operation import Operation
from ..graph.tensor import Tensor, TensorLike
from ..ir.op_def import DEFINITIONS
from .contrib.framework.nest import flatten, map_structure, pack_sequence_as


class GradientTape:
    """Records what is computed from trainable variables, and from tensors that it is told to watch, while it is open.

    It works both eagerly and in a graph. Unless it is `persistent`, it gives gradients once.
    """

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self._persistent, self._watches_variables = persistent, watch_accessed_variables
        self._graph = tf.get_default_graph()
        self._start: int | None = None  # while it records: how many operations there were when it last looked
        self._is_spent = False
        self._traced: set[Tensor] = set()  # what is watched, and all that was recorded as computed from it
        self._recorded: list[Operation] = []
        self._variables: dict[Tensor, Any] = {}

    def __enter__(self) -> Self:
        if self._start is not None:
            raise ValueError("this tape is already recording")
        self._graph = tf.get_default_graph()
        self._start = len(self._graph._operations)
        return self

    def __exit__(self, *_: object) -> None:
        self._catch_up()
        self._start = None

    def _catch_up(self) -> None:
        if self._start is None:
            return
        count = len(self._graph._operations) - self._start
        new = list(itertools.islice(reversed(self._graph._operations.values()), count))[::-1]
        self._start += count
        known = {v._tensor: v for v in self._graph.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES)}
        for op in new:
            if DEFINITIONS[op.type].variables:  # a write, such as a new variable's initializer
                continue
            if self._watches_variables:
                self._variables |= {x: known[x] for x in op.inputs if x in known}
                self._traced.update(x for x in op.inputs if x in known)
            if not self._traced.isdisjoint(op.inputs):
                self._recorded.append(op)
                self._traced.update(op.outputs)

    def watch(self, tensor: Any) -> None:
        """From now on, record what is computed from a tensor, a variable or a nesting of them."""
        self._catch_up()
        for each in flatten(tensor):
            if not isinstance(each, TensorLike):
                raise ValueError(f"a tape can watch only tensors and variables, not {each!r}")
            self._traced.add(each._tensor)
            if isinstance(each, tf.Variable):
                self._variables[each._tensor] = each

    def watched_variables(self) -> tuple[Any, ...]:
        """The variables that it has watched, in the order made."""
        self._catch_up()
        return tuple(sorted(self._variables.values(), key=lambda variable: variable.op._index))

    @contextmanager
    def stop_recording(self) -> Iterator[None]:
        """A block whose operations are left out."""
        if self._start is None:
            raise RuntimeError("the tape is not recording")
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def reset(self) -> None:
        """Forget all that was watched and recorded."""
        self._catch_up()
        self._traced, self._recorded, self._variables, self._is_spent = set(), [], {}, False

    def gradient(
        self, target: Any, sources: Any, output_gradients: Any = None, unconnected_gradients: str = "none"
    ) -> Any:
        """The gradient of the sum of `target` for each of `sources`, nested like them; None where there is no path."""
        if self._is_spent:
            raise RuntimeError("a tape gives gradients only once, unless it is made with persistent=True")
        self._catch_up()
        self._is_spent = not self._persistent
        ys, xs = flatten(target), flatten(sources)
        computed = {y for op in self._recorded for y in op.outputs}
        # Whatever came from outside the recording is a constant, whatever it was computed from.
        edges = (
            *(x for op in self._recorded for x in op.inputs),
            *(y._tensor for y in ys if isinstance(y, TensorLike)),
        )
        stops, wanted = [x for x in edges if x not in computed], [x for x in xs if x._tensor in self._traced]
        weights = None if output_gradients is None else flatten(output_gradients)
        options: dict[str, Any] = {"stop_gradients": stops, "unconnected_gradients": unconnected_gradients}
        found = dict(zip(wanted, tf.gradients(ys, wanted, weights, **options)))
        zeros = tf.zeros_like if unconnected_gradients == "zero" else lambda _: None
        return pack_sequence_as(sources, [found[x] if x in found else zeros(x) for x in xs])


def implicit_value_and_gradients(f: Callable[..., Any]) -> Callable[..., Any]:
    """A function that gives `f`'s result, and (gradient, variable) for each trainable variable that it read."""

    @functools.wraps(f)
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        with GradientTape() as tape:
            result = f(*args, **kwargs)
        if result is None or not (variables := tape.watched_variables()):
            raise ValueError(f"{f!r} must read a trainable variable and return a result")
        return result, list(zip(tape.gradient(result, variables), variables))

    return differentiated


def implicit_gradients(f: Callable[..., Any]) -> Callable[..., Any]:
    """Like `implicit_value_and_gradients`, without the result."""
    return lambda *args, **kwargs: implicit_value_and_gradients(f)(*args, **kwargs)[1]


def value_and_gradients_function(
    f: Callable[..., Any], params: Sequence[int | str] | None = None
) -> Callable[..., Any]:
    """A function that gives `f`'s result, and a list of its gradients for the arguments `params`, by default all."""

    def differentiated(*args: Any, dy: Any = None) -> Any:
        names = list(inspect.signature(f).parameters)
        places = range(len(args)) if params is None else [names.index(x) if isinstance(x, str) else x for x in params]
        # A copy of each, so that a tensor that is passed twice gets a gradient for each place.
        given = [map_structure(tf.identity, arg) if place in places else arg for place, arg in enumerate(args)]
        with GradientTape() as tape:
            tape.watch(sources := [given[place] for place in places])
            result = f(*given)
        return result, tape.gradient(result, sources, dy)

    return differentiated


def gradients_function(f: Callable[..., Any], params: Sequence[int | str] | None = None) -> Callable[..., Any]:
    """Like `value_and_gradients_function`, without the result."""
    return lambda *args, **kwargs: value_and_gradients_function(f, params)(*args, **kwargs)[1]


def py_function(func: Callable[..., Any], inp: Sequence[Any], Tout: Any, name: str | None = None) -> Any:
    """Like `py_func`, but `func` gets eager tensors of a graph of its own. For a gradient it is called once more."""
    is_list = isinstance(Tout, list | tuple)
    types = [tf.as_dtype(dtype) for dtype in (Tout if is_list else [] if Tout is None else [Tout])]

    def results_of(*tensors: Tensor) -> list[Tensor]:
        given = func(*tensors)
        return list(map(tf.convert_to_tensor, given if isinstance(given, list | tuple) and is_list else [given], types))

    def on_host(function: Callable[..., list[Tensor]], inputs: Sequence[Tensor], dtypes: list[Any]) -> Any:
        def call(*arrays: Any) -> tuple[Any, ...]:
            with tf.Graph().as_default():
                tf.enable_eager_execution()
                tensors = [tf.constant(array, x.dtype) for array, x in zip(arrays, inputs)]
                return tuple(tf.convert_to_tensor(result).numpy() for result in function(*tensors))

        return tf.py_func(call, inputs, dtypes, name=name or "EagerPyFunc")

    def gradient(op: Operation, *grads: Any) -> list[Any]:
        count, floats = len(op.inputs), [x for x in op.inputs if x.dtype.is_floating]

        def backward(*tensors: Tensor) -> list[Tensor]:
            xs, ys = tensors[:count], [y for y in results_of(*tensors[:count]) if y.dtype.is_floating]
            return tf.gradients(
                ys, [x for x in xs if x.dtype.is_floating], tensors[count:], unconnected_gradients="zero"
            )

        inputs = [*op.inputs, *(grad for grad in grads if grad is not None)]
        found = iter(on_host(backward, inputs, [x.dtype for x in floats]))
        return [next(found) if x.dtype.is_floating else None for x in op.inputs]

    outputs = on_host(results_of, list(map(tf.convert_to_tensor, inp)), types)
    if types:
        outputs[0].op._own_gradient = gradient
    return outputs if is_list or not types else outputs[0]
