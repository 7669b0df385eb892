"""Moves work out of a scan, so that only the recurrence is done an iteration at a time.

What follows from the sequences alone comes before the loop, and what the recurrence does not need comes after it. Many
thin matrix products then become one large one. Nothing here knows any particular kind of cell.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from ..ir.nodes import Node, Value
from ..ir.sizes import equal_shapes
from ..ops.array.concatenation import CONCAT
from ..ops.array.slice_primitives import CROP, along
from ..ops.basic.reductions import SUM
from ..ops.basic.shapes import BROADCAST_TO, RESHAPE, TRANSPOSE
from .builder import Builder
from .loops import without_reshapes
from .vectorizing import as_matrix, can_vectorize, has_fixed_weights, vectorized

_LARGEST_STACK = 2**26  # in elements; a loop may be there to keep such arrays from being made
_WORTH_HOISTING = ("MatMul", "Take")


class ScanBody:
    """The nodes of a scan whose values differ between iterations. `sequences` has the stack that each row is from."""

    def __init__(
        self, builder: Builder, scan: Node, count: int, sequences: Mapping[Value, Value], carried: Iterable[Value]
    ) -> None:
        self._builder, self._scan, self._count = builder, scan, count
        self.sequences, self._currents = dict(sequences), set(carried)
        self.varying = {*sequences, *self._currents}
        self._parallel = set(sequences)  # those that do not depend on an earlier iteration
        self._stacks = dict(sequences)
        self._after_loop: set[Value] = set()
        self.stacked: dict[Value, Value] = {}  # the scan's outputs that are stacks, with the value in each row

    def carry(self, currents: Collection[Value]) -> None:
        self._currents.update(currents)
        self.varying.update(currents)

    def classify(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if inputs := [x for x in node.inputs if x in self.varying]:
                self.varying.update(node.outputs)
                is_parallel = self._parallel.issuperset(inputs) and self._is_vectorizable(node)
                (self._parallel.update if is_parallel else self._parallel.difference_update)(node.outputs)

    def _is_vectorizable(self, node: Node) -> bool:
        is_a_part = node.type == "Take" and node.outputs[0].size * self._count <= node.inputs[0].size
        return can_vectorize(node, self.varying) and (is_a_part or node.outputs[0].size * self._count <= _LARGEST_STACK)

    def nodes_for(self, values: Iterable[Value]) -> list[Node]:
        """The nodes of an iteration that compute some values, in order."""
        found: set[Node] = set()
        pending = list(values)
        while pending:
            value = pending.pop()
            is_given = value not in self.varying or value in self.sequences or value in self._currents
            if not is_given and value.node and value.node not in found:
                found.add(value.node)
                pending += value.node.inputs
        return sorted(found, key=lambda node: self._builder.nodes[node].order)

    def _begin(self, node: Node) -> None:
        self._builder.begin(node.origin, self._builder.nodes[node].device)

    def split_products(self, results: Collection[Value]) -> None:
        """Part the products whose operands or results are concatenations, so that each part can move on its own."""
        nodes, builder = self.nodes_for(results), self._builder
        users: dict[Value, list[Node]] = defaultdict(list)
        for node in nodes:
            for value in node.inputs:
                users[value].append(node)
        sliced = {
            node.outputs[0]: node
            for node in nodes
            if has_fixed_weights(node, self.varying)
            and node.outputs[0] not in results
            and all(map(_takes_columns, users[node.outputs[0]]))
        }
        for node in nodes:
            self._begin(node)
            planned, placed, new = len(builder.nodes), builder.nodes[node], None
            if node.inputs[0] in sliced:
                new = self._columns(sliced[node.inputs[0]], node.attrs["starts"][1], node.outputs[0].shape[1])
            elif has_fixed_weights(node, self.varying) and node.outputs[0] not in sliced:
                new = self._by_parts(node)
            kernel = placed.kernel
            if new is not None and new is not node.outputs[0]:
                node.type, node.inputs, node.attrs = RESHAPE.type, (new,), {"shape": new.shape}
                kernel = builder.placer.registry.kernel(placed.device, node) or kernel
            builder.add(node, placed.device, kernel)
            self.classify(list(builder.nodes)[planned - 1 :])

    def _times(self, node: Node, left: Value, weights: Value) -> Value:
        return self._builder.emit(node.type, (left, weights), {**node.attrs, "transpose_b": False})[0]

    def _columns(self, product: Node, start: int, width: int) -> Value:
        self._begin(product)
        weights = _weights(product)
        return self._times(product, product.inputs[0], CROP(weights, **along(weights.shape, 1, width, start)))

    def _by_parts(self, product: Node) -> Value | None:
        left, weights = product.inputs[0], _weights(product)
        joined = left.node if left.node and left.node.type == CONCAT.type and left.node.attrs["axis"] == 1 else None
        runs: list[tuple[bool, list[Value]]] = []
        for part in joined.inputs if joined else [left]:
            is_recurrent = part in self.varying and part not in self._parallel
            if not runs or runs[-1][0] != is_recurrent:
                runs.append((is_recurrent, []))
            runs[-1][1].append(part)
        if len(runs) == 1:
            return self._times(product, left, weights) if product.attrs["transpose_b"] and runs[0][0] else None
        terms, start = [], 0
        for is_recurrent, parts in runs:
            part = CONCAT(*parts, axis=1)
            rows = CROP(weights, **along(weights.shape, 0, part.shape[1], start))
            terms.append((is_recurrent, self._times(product, part, rows)))
            start += part.shape[1]
        first, *others = (term for _, term in sorted(terms, key=lambda pair: pair[0]))
        return sum(others, first)

    def sums_after_loop(self, carried: Mapping[Value, Value], results: Collection[Value]) -> dict[Value, Value]:
        """What the iterations add in all to each carried value that only adds up products or sums, as gradients do."""
        nodes = self.nodes_for([*carried.values(), *results])
        uses = [*(value for node in nodes for value in node.inputs), *results, *carried.values()]
        terms: dict[Value, list[Node]] = {}
        for current, following in carried.items():
            node = following.node
            if not (node and _adds_alike(node) and current in node.inputs):
                continue
            is_alone = uses.count(current) == uses.count(following) == 1
            if is_alone and (found := self._reductions_in(node.inputs[node.inputs[0] is current])):
                terms[current] = found
        self._plan_departures(nodes, [value for current, value in carried.items() if current not in terms])
        totals = {}
        for current, found in sorted(terms.items(), key=lambda item: item[1][0].type != "MatMul"):
            if all(node.type == "MatMul" or self._is_stacked_anyway(node.inputs[0]) for node in found):
                first, *others = (RESHAPE(self._total(node), shape=current.shape) for node in found)
                totals[current] = sum(others, first)
        return totals

    def _reductions_in(self, value: Value) -> list[Node] | None:
        """The outer products and the sums that add up to a value, if nothing else does."""
        found, pending = [], [value]
        while pending:
            each = without_reshapes(pending.pop())
            if (node := each.node) is None or not self.varying.issuperset(node.inputs) or each in self._currents:
                return None
            is_outer_product = node.type == "MatMul" and node.attrs["transpose_a"] and not node.attrs["transpose_b"]
            if _adds_alike(node):
                pending += node.inputs
            elif node.type == SUM.type or (is_outer_product and len(each.shape) == 2):
                found.append(node)
            else:
                return None
        return found

    def _is_stacked_anyway(self, value: Value) -> bool:
        return without_reshapes(value) in self._stacks

    def _total(self, node: Node) -> Value:
        stacks = list(map(self.stack_of, node.inputs))
        self._begin(node)
        if node.type == SUM.type:
            return SUM(*stacks, axes=(0, *(axis + 1 for axis in node.attrs["axes"])), keep_dims=False)
        return self._builder.emit(node.type, tuple(map(as_matrix, stacks)), node.attrs)[0]

    def _plan_departures(self, nodes: Sequence[Node], carried: Sequence[Value]) -> None:
        """Products and concatenations that the recurrence does not need come after the loop, with what follows."""
        recurrent = set(self.nodes_for(carried))
        for node in nodes:
            follows = node.type in ("MatMul", CONCAT.type) or not self._after_loop.isdisjoint(node.inputs)
            if follows and node not in recurrent and self._is_vectorizable(node):
                self._after_loop.update(node.outputs)

    def stack_of(self, value: Value) -> Value:
        """A value of all the iterations: computed at once if that is possible and pays, and else stored by each."""
        if value not in self.varying:
            return BROADCAST_TO(value, shape=(self._count, *value.shape))
        pending, stacks = [value], self._stacks
        while pending:
            each = pending[-1]
            node = None if each in self._currents else each.node
            if each in stacks:
                pending.pop()
            elif node is None or not (each in self._parallel or each in self._after_loop or node.type == RESHAPE.type):
                stacks[each] = stack = Value(each.dtype, (self._count, *each.shape))
                stack.node, self.stacked[stack] = self._scan, each
                self._scan.outputs += (stack,)
            elif missing := [x for x in node.inputs if x in self.varying and x not in stacks]:
                pending += missing
            else:
                self._begin(node)
                stacks[each] = vectorized(node, self._count, [stacks.get(x, x) for x in node.inputs])
        return stacks[value]

    def hoist_before_loop(self, results: Iterable[Value]) -> None:
        """Turn the costly values that depend on no earlier iteration into sequences."""
        for node in self.nodes_for(results):
            if node.type in _WORTH_HOISTING and node.outputs[0] in self._parallel:
                self.sequences[node.outputs[0]] = self.stack_of(node.outputs[0])


def _adds_alike(node: Node) -> bool:
    """Whether it is a sum with no broadcasting."""
    return node.type == "AddV2" and equal_shapes(node.inputs[0].shape, node.inputs[1].shape)


def _takes_columns(node: Node) -> bool:
    is_slice = node.type == CROP.type and node.attrs["steps"] == (1, 1)
    return is_slice and node.outputs[0].shape[0] == node.inputs[0].shape[0]


def _weights(product: Node) -> Value:
    """A product's right operand. Transposing it once is cheaper than reading it that way in each iteration."""
    return TRANSPOSE(product.inputs[1], perm=(1, 0)) if product.attrs["transpose_b"] else product.inputs[1]
