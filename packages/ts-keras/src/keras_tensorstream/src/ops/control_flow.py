"""Conditionals and loops: Python's when eager, and the graph's within a compiled step.

A body is traced twice. The first time finds its results' dtypes and the variables that it assigns, and is discarded.
The second time, those variables are carried along with its own values.
"""

import builtins
import functools
from collections.abc import Callable, Sequence
from typing import Any

from keras.src import tree

import tensor_stream as tf

from ..conversion import as_size, cast, convert_to_tensor, shape
from ..steps import run_eagerly
from ..tensor import Tensor
from ..tracing import Trace, current_trace, trace_of, tracing
from ..variables import Variable, undoing_assignments
from . import numpy as knp


def compiling(*operands: Any) -> Trace | None:
    """The trace that work on these belongs in, unless it is eager."""
    trace = current_trace() or trace_of(tree.flatten(operands))
    return None if trace is None or trace.is_eager else trace


def _leaves(nested: Any) -> list[Any]:
    return [leaf for leaf in tree.flatten(nested) if leaf is not None]


def _packed(like: Any, leaves: Sequence[Any]) -> Any:
    given = iter(leaves)
    return tree.pack_sequence_as(like, [None if leaf is None else next(given) for leaf in tree.flatten(like)])


def _tensors(nested: Any) -> Any:
    return _packed(nested, [convert_to_tensor(leaf) for leaf in _leaves(nested)])


def _rehearse(trace: Trace, function: Callable[[], Any]) -> tuple[Any, list[Variable]]:
    with undoing_assignments(trace) as assigned:
        results = function()
    return results, assigned


def dry_run(function: Callable[[], Any]) -> Any:
    """What a function gives, with its assignments undone."""
    if trace := current_trace():
        return _rehearse(trace, function)[0]
    return run_eagerly(lambda trace: _rehearse(trace, function)[0])


def _assign(variables: Sequence[Variable], values: Sequence[Any]) -> None:
    for variable, value in zip(variables, values):
        variable.assign(value)


def _typed_like(values: Sequence[Any], models: Sequence[Any]) -> list[Tensor]:
    """A Python number takes the dtype of the tensor that it corresponds to."""
    if len(values) != len(models):
        raise ValueError(f"both must have the same structure, but one is {values} and the other is {models}")
    return [
        convert_to_tensor(x, getattr(model, "dtype", None) if type(x) in (int, float) else None)
        for x, model in zip(values, models)
    ]


def _predicate(value: Any) -> Tensor:
    """A scalar is left alone: planning must see a loop's comparison to know that the loop is a scan."""
    holds = cast(value, "bool")
    return knp.reshape(holds, []) if holds.ndim else holds


def _branch(trace: Trace, branches: Sequence[Callable[[], Any]], is_before: Callable[[int], Tensor]) -> Any:
    """A binary search for the branch to take. `is_before` tells whether it comes before a given one."""
    examples, assigned = zip(*(_rehearse(trace, function) for function in branches))
    variables = list({id(variable): variable for each in assigned for variable in each}.values())
    # A branch that is there for its assignments may give anything, if another gives nothing.
    like = None if any(each is None for each in examples) else examples[0]
    if like is None and not variables:
        return None
    columns = [] if like is None else zip(*builtins.map(_leaves, examples))
    models = [next((x for x in column if hasattr(x, "dtype")), None) for column in columns]

    def among(start: int, stop: int) -> Any:
        if stop - start > 1:
            middle = (start + stop) // 2
            halves = lambda: among(start, middle), lambda: among(middle, stop)
            return tf.cond(trace.node(is_before(middle)), *halves, strict=True)
        with undoing_assignments(trace):
            results = branches[start]()
            values = [] if like is None else _typed_like(_leaves(results), models)
            return [trace.node(x) for x in (*values, *(variable.uncast() for variable in variables))]

    with tracing(trace):
        results = [Tensor(node, trace) for node in among(0, len(branches))]
        _assign(variables, results[len(models) :])
    return _packed(like, results)


def cond(pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any]) -> Any:
    pred = _predicate(pred)
    if trace_of([pred]) and (trace := compiling(pred)):
        return _branch(trace, [true_fn, false_fn], lambda _: pred)
    return true_fn() if pred else false_fn()


def switch(index: Any, branches: Sequence[Callable[..., Any]], *operands: Any) -> Any:
    """An index that is out of range chooses the nearest branch."""
    index = convert_to_tensor(index)
    if trace_of([index]) and (trace := compiling(index)):
        functions = [functools.partial(branch, *operands) for branch in branches]
        return _branch(trace, functions, lambda at: _predicate(index < at))
    return branches[min(max(int(index), 0), len(branches) - 1)](*operands)


def _loop(
    trace: Trace, test: Callable[..., Any], step: Callable[..., Any], initial: Any, length: Any = None
) -> tuple[Any, Any]:
    """`step(index, carry)` gives the next carry, and what to stack over `length` iterations."""

    def iteration() -> Any:
        index, carry = trace.argument(cast(0, "int32")), _tensors(initial)
        test(index, carry)
        return step(index, carry)

    (example, outputs), variables = _rehearse(trace, iteration)
    first, outputs = _typed_like(_leaves(initial), _leaves(example)), _tensors(outputs)

    def enter(nodes: Sequence[tf.Tensor]) -> Any:
        values = [Tensor(node, trace) for node in nodes]
        _assign(variables, values[len(first) :])
        return _packed(initial, values)

    def condition(index: tf.Tensor, carried: Any, stacks: Any) -> Any:
        with undoing_assignments(trace):
            return trace.node(_predicate(test(Tensor(index, trace), enter(carried))))

    def body(index: tf.Tensor, carried: Any, stacks: Any) -> Any:
        with undoing_assignments(trace):
            carry, rows = step(Tensor(index, trace), enter(carried))
            values = [*_typed_like(_leaves(carry), first), *(variable.uncast() for variable in variables)]
            stacks = [stack.write(index, trace.node(row)) for stack, row in zip(stacks, _leaves(_tensors(rows)))]
            return index + 1, [trace.node(x) for x in values], stacks

    with tracing(trace):
        carried = [trace.node(x) for x in (*first, *(variable.uncast() for variable in variables))]
        size = trace.node(length) if isinstance(length, Tensor) else length
        stacks = [tf.TensorArray(y.dtype, size, element_shape=y.shape) for y in _leaves(outputs)]
        _, carried, stacks = tf.while_loop(condition, body, (0, carried, stacks))
        stacked = [stack.stack() for stack in stacks]
        for node, y in zip(stacked, _leaves(outputs)):
            node.set_shape([length if isinstance(length, int) else None, *y.shape])
        return enter(carried), _packed(outputs, [Tensor(node, trace) for node in stacked])


def while_loop(
    cond: Callable[..., Any], body: Callable[..., Any], loop_vars: Any, maximum_iterations: Any = None
) -> Any:
    is_sequence = isinstance(loop_vars, list | tuple)
    state = tuple(loop_vars) if is_sequence else (loop_vars,)

    def test(index: Any, state: Any) -> Any:
        holds = cond(*state)
        return holds if maximum_iterations is None else knp.logical_and(holds, knp.less(index, maximum_iterations))

    def step(index: Any, state: Any) -> Any:
        results = body(*state)
        return tuple(results) if is_sequence and isinstance(results, list | tuple) else (results,), None

    if trace := compiling(state):
        state, _ = _loop(trace, test, step, state)
    else:
        index, state = 0, _tensors(state)
        while test(index, state):
            index, state = index + 1, _tensors(step(index, state)[0])
    return state if is_sequence else state[0]


def fori_loop(lower: Any, upper: Any, body_fun: Callable[[Any, Any], Any], init_val: Any) -> Any:
    lower, upper = as_size(lower), as_size(upper)
    if trace := compiling(lower, upper, init_val):
        count = upper - lower
        return _loop(trace, lambda at, _: at < count, lambda at, x: (body_fun(at + lower, x), None), init_val)[0]
    return functools.reduce(lambda x, at: body_fun(convert_to_tensor(at), x), range(lower, upper), init_val)


def scan(
    f: Callable[[Any, Any], Any], init: Any, xs: Any = None, length: Any = None, reverse: bool = False, unroll: Any = 1
) -> tuple[Any, Any]:
    if not callable(f):
        raise TypeError(f"`f` should be a callable. Received: f={f}")
    if not isinstance(unroll, int) or (unroll < 1 and unroll is not False):
        raise ValueError(f"`unroll` must be an positive integer or boolean. Received: unroll={unroll}")
    if xs is None and length is None:
        raise ValueError("Got no `xs` to scan over and `length` not provided.")
    xs = _tensors(xs)
    lengths = [*([] if length is None else [as_size(length)]), *(shape(x)[0] for x in _leaves(xs))]
    if len(known := {each for each in lengths if isinstance(each, int)}) > 1:
        raise ValueError(f"`xs` and `length` must agree on the number of steps, but give {sorted(known)}")
    count = known.pop() if known else lengths[0]

    def in_order(nested: Any) -> Any:
        return _packed(nested, [knp.flip(x, 0) for x in _leaves(nested)]) if reverse else nested

    xs = in_order(xs)
    if isinstance(count, int) and count == 0:
        _, row = dry_run(
            lambda: f(_tensors(init), _packed(xs, [knp.zeros(shape(x)[1:], x.dtype) for x in _leaves(xs)]))
        )
        return _tensors(init), _packed(row, [knp.zeros([0, *shape(y)], y.dtype) for y in _leaves(_tensors(row))])
    if (trace := compiling(init, xs)) and not (unroll is True and isinstance(count, int)):

        def step(at: Tensor, carry: Any) -> Any:
            return f(carry, _packed(xs, [knp.gather(x, at, 0) for x in _leaves(xs)]))

        carry, ys = _loop(trace, lambda at, _: at < count, step, init, count)
        return carry, in_order(ys)
    carry, rows = _tensors(init), []
    for at in range(count):
        carry, row = f(carry, _packed(xs, [knp.gather(x, convert_to_tensor(at), 0) for x in _leaves(xs)]))
        rows.append(row)
    return carry, in_order(_packed(rows[0], [knp.stack(column) for column in zip(*builtins.map(_leaves, rows))]))


def map(f: Callable[[Any], Any], xs: Any) -> Any:
    return scan(lambda _, x: ((), f(x)), (), xs)[1]


def vectorized_map(function: Callable[[Any], Any], elements: Any) -> Any:
    return map(function, elements)


def associative_scan(f: Callable[[Any, Any], Any], elems: Any, reverse: bool = False, axis: int = 0) -> Any:
    """Each round combines every element with the one that is twice as far back as before."""
    if not callable(f):
        raise TypeError(f"`f` should be a callable. Received: f={f}")
    xs = [knp.flip(x, axis) if reverse else x for x in _leaves(_tensors(elems))]
    if len(lengths := {x.shape[axis] for x in xs}) > 1:
        raise ValueError(f"Array inputs to associative_scan must have the same first dimension, not {lengths}")

    def part(start: int | None, stop: int | None) -> list[Tensor]:
        return [knp.along(x, axis, slice(start, stop)) for x in xs]

    for distance in (2**power for power in range(max(lengths.pop() - 1, 0).bit_length())):
        combined = _leaves(f(_packed(elems, part(None, -distance)), _packed(elems, part(distance, None))))
        xs = [knp.concatenate(pair, axis) for pair in zip(part(None, distance), combined)]
    return _packed(elems, [knp.flip(x, axis) if reverse else x for x in xs])
