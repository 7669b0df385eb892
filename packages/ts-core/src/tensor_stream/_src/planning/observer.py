"""What a stage looks at while it is planned. A later run that looks at the same things can tell if the plan fits it."""

from collections.abc import Callable, Container, Sequence
from typing import Any

import numpy as np

from ..graph import dtypes, errors
from ..graph.dtypes import Array
from ..ir.guards import Guards, Observed
from ..ir.nodes import Node, Value
from ..ir.op_def import DEFINITIONS
from ..ir.sizes import Size, SizeTable, current, guard, is_open
from ..plugins.evaluator import Segment
from ..plugins.fixed_sizes import compile_segment
from ..plugins.registry import Registry
from .data import Datum, Frame, Source
from .folding import ELEMENT_RULES, folded_integers, integers_of, is_integer

Reader = Callable[[Frame, Observed], Any]

# Work that the host does itself to answer planning, rather than end the stage and wait for a device.
_MOST_NODES, _MOST_ELEMENTS = 64, 2**14
_LONGEST_SHAPE = 16

# How observations of another kind than the plan's show themselves: a missing tensor, another rank, a zero divisor.
_MISMATCHES = (LookupError, TypeError, ValueError, ArithmeticError, errors.OpError)


class Observer:
    """`sources` says where each value that no node computes comes from."""

    def __init__(self, frame: Frame, registry: Registry) -> None:
        self.frame, self.guards, self._registry = frame, Guards(), registry
        self.sources: dict[Value, Source] = {}
        self._readers: list[Reader] = []
        self._dimensions: dict[int, int] = {}
        self._told: dict[Value, tuple[Array, frozenset[Value]]] = {}

    def close(self) -> None:
        """The plan must not keep the run's arrays alive."""
        del self.frame

    def matches(self, frame: Frame) -> bool:
        """Whether the plan serves this run. If so, its sizes take that run's values."""
        guards, observed = self.guards, list[Any]()
        try:
            for read in self._readers:
                observed.append(read(frame, observed))
            if observed == guards.observed:
                return True
            if not guards.test(observed):
                return False
        except _MISMATCHES:
            return False
        guards.bind(observed)
        return True

    def _observe(self, read: Reader) -> tuple[int, Any]:
        observed = self.guards.observed
        observed.append(read(self.frame, observed))
        self._readers.append(read)
        return len(observed) - 1, observed[-1]

    def assume(self, read: Callable[[Frame], Any]) -> Any:
        """Something that must be the same in every run that the plan serves."""
        index, found = self._observe(lambda frame, _: read(frame))
        self.guards.expect(f"n[{index}]", found)
        return found

    def dimensions(self, read: Reader, is_static: Sequence[bool], least: int | None = None) -> tuple[int, ...]:
        """Observed sizes. Those that are equal now are taken for one, which is how most shapes come to agree.

        Those below `least` are plain ints, like the static ones.
        """
        index, found = self._observe(read)
        is_fixed = [static or (least is not None and number < least) for number, static in zip(found, is_static)]
        if all(is_fixed):
            self.guards.expect(f"n[{index}]", found)
            return tuple(found)
        self.guards.expect(f"len(n[{index}])", len(found))
        sizes = [Size.observed(self.guards, index, at) for at in range(len(found))]
        for at, (size, number) in enumerate(zip(sizes, found)):
            if is_fixed[at]:
                sizes[at] = int(size)
            elif number >= 2:
                sizes[at] = self._dimensions.setdefault(number, size)
                guard(sizes[at] == size, size >= 2)
        return tuple(sizes)

    def source(self, value: Value) -> Source:
        if value not in self.sources:
            self.sources[value] = _worked_out(value)
        return self.sources[value]

    def can_tell(self, value: Value, avoided: Container[Value] | None = None) -> bool:
        """Whether `tell` can find a value before the stage runs. With `avoided`, as a formula of other values."""
        nodes, pending = set[Node](), [value]
        while pending:
            each = pending.pop()
            if current(each.size) > _MOST_ELEMENTS or each in (avoided or ()):
                return False
            if each.node is None:
                if each.constant is None and each.formula is None and each not in self.sources:
                    return False
            elif each.node not in nodes:
                nodes.add(each.node)
                pending += each.node.inputs
                is_possible = self._host_can_run(each.node) if avoided is None else _has_formula(each.node)
                if len(nodes) > _MOST_NODES or not is_possible:
                    return False
        return True

    def _host_can_run(self, node: Node) -> bool:
        """Arrays of floats are left to their device, whose rounding the rest of the run will see."""
        host = self._registry.host
        if any(
            x.dtype is dtypes.string or (x.dtype.is_floating and current(x.size) > 1)
            for x in node.inputs + node.outputs
        ):
            return False
        return DEFINITIONS[node.type].pure and host is not None and self._registry.kernel(host, node) is not None

    def tell(self, value: Value) -> tuple[Array, frozenset[Value]]:
        """The contents of a value, with open sizes for integers; and the values that were read to find them."""
        pending, told = [value], self._told
        while pending:
            if (each := pending[-1]) in told:
                pending.pop()
            elif (integers := integers_of(each)) is not None:
                told[each] = integers, frozenset()
            elif each.node is None or not _has_formula(each.node):
                told[each] = self._read(each), frozenset([each])
            elif missing := [x for x in each.node.inputs if x not in told]:
                pending += missing
            else:
                operands, read = zip(*(told[x] for x in each.node.inputs))
                folded = folded_integers(each.node, operands)
                told[each] = (
                    (self._read(each), frozenset([each])) if folded is None else (folded, frozenset().union(*read))
                )
        return told[value]

    def _read(self, value: Value) -> Array:
        shape, evaluate = tuple(map(int, value.shape)), self._evaluation(value)
        if not is_integer(value.dtype):
            contents = (lambda array: array.tolist()) if value.dtype is dtypes.string else np.ndarray.tobytes
            index, found = self._observe(lambda frame, observed: contents(evaluate(frame, observed)))
            self.guards.expect(f"n[{index}]", found)
            return (
                np.array(found, object)
                if value.dtype is dtypes.string
                else np.frombuffer(found, value.dtype.numpy).reshape(shape)
            )
        index, found = self._observe(lambda frame, observed: evaluate(frame, observed).ravel().tolist())
        sizes = [Size.observed(self.guards, index, at) for at in range(len(found))]
        for at, number in enumerate(found):
            if number in self._dimensions and sizes[at] == self._dimensions[number]:
                sizes[at] = self._dimensions[number]
        return np.array(sizes, object).reshape(shape)

    def _evaluation(self, value: Value) -> Callable[[Frame, Observed], Array]:
        """How to get a value on the host, in this run and in later ones."""
        host, guards = self._registry.host, self.guards
        nodes = _ancestors(value)
        inputs = dict.fromkeys(x for node in nodes for x in node.inputs)
        feeds = [x for x in inputs if x.node is None and x.constant is None] if nodes else [value]
        sources = list(map(self.source, feeds))
        guard(*(x.size <= 2 * _MOST_ELEMENTS for x in (value, *inputs)))  # so that no later run does long work here
        if value.node is None and value.formula is None:
            return lambda frame, _: sources[0](frame).on(None)
        steps = [(node, kernel) for node in nodes if host and (kernel := self._registry.kernel(host, node))]
        program = compile_segment(Segment(host, steps, feeds, fetches=[value])) if host and steps else None
        holds_so_far = guards.test

        def evaluate(frame: Frame, observed: Observed) -> Array:
            if not holds_so_far(observed):
                raise ValueError("the sizes differ")
            guards.bind(observed.copy() if observed is not guards.observed else observed)
            arrays = [source(frame).on(None) for source in sources]
            result: Array = program(arrays, ())[0][0] if program else arrays[0]
            return result

        return evaluate


def _has_formula(node: Node) -> bool:
    values = node.inputs + node.outputs
    return node.type in ELEMENT_RULES and all(
        is_integer(x.dtype) and not is_open(x.size) and x.size <= _LONGEST_SHAPE for x in values
    )


def _ancestors(value: Value) -> list[Node]:
    """The nodes that compute a value, each after its inputs."""
    ordered: dict[Node, None] = {}
    pending = [value.node] if value.node else []
    while pending:
        if missing := [x.node for x in pending[-1].inputs if x.node and x.node not in ordered]:
            pending += missing
        else:
            ordered[pending.pop()] = None
    return list(ordered)


def _worked_out(value: Value) -> Source:
    """The source of a value that planning has, as a constant or as formulas."""
    if not is_open(value.size) and not value.size:
        shapes = SizeTable([value.shape])
        return lambda _: Datum.of(np.empty(shapes()[0], value.dtype.numpy))
    if value.constant is not None:
        constant = Datum.of(value.constant)
        return lambda _: constant
    assert value.formula is not None, value
    table, dtype, shape = SizeTable(value.formula.flat), value.dtype.numpy, value.shape
    if shape:
        return lambda _: Datum({None: np.array(table(), dtype).reshape(shape)}, shape)
    return lambda _: Datum({None: np.array(table()[0], dtype)}, ())
