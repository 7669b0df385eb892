"""The order of reads and writes, in a form that TensorFlow obeys.

TensorFlow orders nodes only by their edges, and an edge also makes its source run. Its `Identity` of a variable shares
the variable's memory, and so does the result of a write. Three additions give a node the result that it has here:

- A read that may run with a write takes a snapshot, which is a copy of the variable. A later write waits for the
  snapshot, and not for the read, so it makes nothing run that could need a feed or have an effect.
- The result of a write is copied if another write may follow.
- A node may need a write and a later use of its variable that does not need the write, as `group(train, averages)`
  does. An edge between the two would make `averages` train too. So that node gets a duplicate of the later use, and of
  what follows from it, and only the duplicate waits for the write.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import DType
from .attributes import shape_proto
from .messages import NodeDef
from .nodes import reference, source_of
from .steps import Additions, Step, redirect, stand_in

# A set of the steps that use a variable in place, with a bit for each in the order built.
Mask: TypeAlias = int

_MEASURES = ("Shape", "Size", "Rank")
_HAS_MAXIMUM = dtypes.FLOATS | {dtypes.int32, dtypes.int64}


class VariableNode(NamedTuple):
    dtype: DType
    device: str


@dataclass
class _Facts:
    """What a step needs, and what may have to precede it."""

    sources: list[Step]
    variables: dict[str, Mask]  # those that it uses, each with the steps that precede it if they run
    earlier: Mask  # all that were built before it
    bit: Mask = 0
    needs: Mask = 0  # itself, and those that run whenever it does
    preceded_by: Mask = 0  # those that precede it, or anything that it needs, if they run
    reads: int = 0  # a bit for each variable that it, or anything that it needs, reads


@dataclass(eq=False)
class _Instance:
    """A step, or a duplicate of it, with its inputs and for each of its variables the steps that it comes after."""

    step: Step
    sources: tuple["_Instance", ...]
    after: Mapping[str, tuple["_Instance", ...]]
    nodes: list[NodeDef] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)  # of a duplicate's nodes

    @property
    def finished(self) -> str:
        name = self.step.finished or self.step.name
        return self.names.get(name, name)


@dataclass
class _Snapshot:
    """A variable's value after some writes, or with none at the start of the run."""

    name: str
    after: tuple[_Instance, ...]
    first_read: int
    may_be_uninitialized: bool = False


def sequence(
    steps: Sequence[Step], variables: Mapping[str, VariableNode], additions: Additions, pivot: str | None = None
) -> None:
    """Change the inputs of these steps' nodes, which are in the order built, and add the nodes that they then name.

    With a `pivot`, the steps are an iteration of a loop: they all run, after that node, and other iterations follow.
    """
    if variables:
        _Wiring(_Analysis(steps, variables, in_loop=pivot is not None), variables, additions, pivot).write()


class _Analysis:
    """Finds the instances of each step. Its `originals` are those for a run that fetches it alone."""

    def __init__(self, steps: Sequence[Step], variables: Mapping[str, VariableNode], in_loop: bool) -> None:
        self.facts: dict[Step, _Facts] = {}
        self.originals: dict[Step, _Instance] = {}
        self.instances: dict[tuple[object, ...], _Instance] = {}
        self.variable_bits = {name: 1 << at for at, name in enumerate(variables)}
        self._in_loop = in_loop
        self._owners: dict[str, Step] = {}  # of each node
        self._in_place: list[Step] = []
        self._users: dict[str, Mask] = defaultdict(int)
        self._writers: dict[str, Mask] = defaultdict(int)
        self._branches: dict[object, Mask] = defaultdict(int)
        self._resolved: dict[tuple[Step, Mask], _Instance] = {}
        for step in steps:
            facts = self.facts[step] = self._facts_of(step)
            self._enrol(step, facts.bit)
            self.originals[step] = self._resolve(step, facts.needs)

    def is_overwritten(self, variable: str, step: Step) -> bool:
        """Whether a write of a variable may follow a step."""
        facts = self.facts[step]
        return self._in_loop or bool(self._writers[variable] & ~(facts.earlier | facts.bit))

    def _facts_of(self, step: Step) -> _Facts:
        sources = (self._owners.get(source_of(x)[0]) for node in step.nodes.values() for x in node.input)
        used = [name for node in step.nodes.values() for name in _operands(node) if name in self.variable_bits]
        untaken = 0
        for predicate, side in step.conditions:
            untaken |= self._branches[predicate, not side]
        # Writes wait for the other branch too, so that each covers every snapshot since the last unconditional one.
        variables = {name: self._writers[name] & ~untaken for name in used}
        variables |= {name: (self._users if step.writes else self._writers)[name] for name in step.in_place}
        bit = 1 << len(self._in_place)
        facts = _Facts([x for x in dict.fromkeys(sources) if x], variables, bit - 1)
        facts.bit = bit if step.in_place else 0
        facts.needs = -1 if self._in_loop else facts.bit
        for name, mask in variables.items():
            facts.preceded_by |= mask
            facts.reads |= 0 if name in step.in_place else self.variable_bits[name]
        for source in map(self.facts.__getitem__, facts.sources):
            facts.needs |= source.needs
            facts.preceded_by |= source.preceded_by
            facts.reads |= source.reads
        return facts

    def _enrol(self, step: Step, bit: Mask) -> None:
        self._owners |= dict.fromkeys(step.nodes, step)
        if bit:
            self._in_place.append(step)
            for name in step.in_place:
                self._users[name] |= bit
                self._writers[name] |= bit * step.writes
            for condition in step.conditions:
                self._branches[condition] |= bit

    def _resolve(self, target: Step, running: Mask) -> _Instance:
        """The instance of a step for a run that has the steps `running`."""

        def known(step: Step) -> _Instance | None:
            facts = self.facts[step]
            if step in self.originals and not running & facts.preceded_by & ~facts.needs:
                return self.originals[step]
            return self._resolved.get((step, running & facts.earlier))

        def all_known(steps: Sequence[Step]) -> tuple[_Instance, ...]:
            return tuple(filter(None, map(known, steps)))

        pending = [target]
        while (found := known(target)) is None:
            facts = self.facts[step := pending[-1]]
            after = {name: self._latest(mask & running) for name, mask in facts.variables.items()}
            if missing := [other for other in chain(facts.sources, *after.values()) if not known(other)]:
                pending += missing
                continue
            new = _Instance(step, all_known(facts.sources), {name: all_known(each) for name, each in after.items()})
            instance = self.instances.setdefault((step, new.sources, *new.after.values()), new)
            self._resolved[pending.pop(), running & facts.earlier] = instance
        return found

    def _latest(self, mask: Mask) -> list[Step]:
        """These steps from the last back to the first write outside any branch, which itself waits for the rest."""
        steps: list[Step] = []
        while mask and not (steps and _always_writes(steps[-1])):
            steps.append(self._in_place[at := mask.bit_length() - 1])
            mask ^= 1 << at
        return steps


class _Wiring:
    """Turns instances into nodes and edges."""

    def __init__(
        self, analysis: _Analysis, variables: Mapping[str, VariableNode], additions: Additions, pivot: str | None
    ) -> None:
        self._analysis, self._variables, self._additions, self._pivot = analysis, variables, additions, pivot
        self._instances = list(analysis.instances.values())
        # By variable and last write, and then by all the writes.
        self._snapshots: dict[tuple[object, ...], dict[tuple[_Instance, ...], _Snapshot]] = defaultdict(dict)

    def write(self) -> None:
        self._copy_results()
        for instance in self._instances:
            self._build(instance)
        for instance in self._instances:
            self._take_snapshots(instance)
        awaited = {instance: self._snapshots_before(instance) for instance in self._instances if instance.step.writes}
        taken = {
            snapshot.name: self._write_snapshot(str(variable), snapshot)
            for (variable, *_), snapshots in self._snapshots.items()
            for snapshot in snapshots.values()
        }
        duplicated = {instance.step for instance in self._instances if instance.names and instance.step.writes}
        for instance in self._instances:
            names = [each.finished for variable in instance.step.in_place for each in instance.after[variable]]
            names += [taken[each.name] for each in awaited.get(instance, ())]
            names += [self._only_once(instance)] if instance.step in duplicated else []
            self._wait(instance, names + self._pivots_of(instance))

    def _copy(self, source: str, name: str, variable: str, after: Sequence[str] = ()) -> NodeDef:
        """TensorFlow's optimizer moves casts across Identity and Snapshot, and it cannot differentiate a DeepCopy."""
        dtype, device = self._variables[variable]
        op_type, inputs = ("Maximum", [source] * 2) if dtype in _HAS_MAXIMUM else ("DeepCopy", [source])
        return self._additions.add(op_type, name, [*inputs, *(f"^{x}" for x in after)], device, T=dtype)

    def _copy_results(self) -> None:
        """Give the users of a result that is a variable's own memory a copy instead, if a write may follow."""
        steps = self._analysis.facts
        taken = {name for step in steps for node in step.nodes.values() for name in _operands(node)}
        copies = {
            step: self._copy(step.name, f"{step.name}/value", step.in_place[0])
            for step in steps
            if step.name in taken and _is_alias(step) and self._analysis.is_overwritten(step.in_place[0], step)
        }
        names = {step.name: stand_in(copy) for step, copy in copies.items()}
        for step in steps if names else ():
            for node in step.nodes.values():
                redirect(node, names)
        for step, copy in copies.items():
            step.nodes[copy.name], step.finished = copy, step.finished or copy.name

    def _build(self, instance: _Instance) -> None:
        step, additions = instance.step, self._additions
        if instance is self._analysis.originals[step]:
            instance.nodes = list(step.nodes.values())
            return
        names = instance.names = {name: additions.unused(f"{name}/ordered") for name in step.nodes}
        instance.nodes = [additions.copy(x, names[x.name], f"{names[step.name]}/") for x in step.nodes.values()]
        for node in instance.nodes:
            stand_in(node)
            redirect(node, names)

    def _take_snapshots(self, instance: _Instance) -> None:
        """Point the nodes at the duplicates among their sources, and their reads at snapshots."""
        step, index, names = instance.step, instance.step.index, {}
        for variable, after in instance.after.items():
            if variable not in step.in_place and (after or self._analysis.is_overwritten(variable, step)):
                known = self._snapshots[variable, *after[:1]]
                if after not in known:
                    known[after] = _Snapshot(self._additions.unused(f"{variable}/snapshot"), after, index)
                known[after].first_read = min(known[after].first_read, index)
                names[variable] = known[after].name
        duplicates = {old: new for source in instance.sources for old, new in source.names.items()}
        for node in instance.nodes if names or duplicates else ():
            redirect(node, duplicates)
            redirect(node, {} if node.op in _MEASURES else names, controls=False)

    def _snapshots_before(self, instance: _Instance) -> list[_Snapshot]:
        """The snapshots that a write would spoil."""
        step, facts, found = instance.step, self._analysis.facts[instance.step], []
        for variable in step.in_place:
            after = instance.after[variable]
            keys: list[tuple[object, ...]] = [(variable, each) for each in after]
            keys += [] if after and _always_writes(after[-1].step) else [(variable,)]
            for snapshot in (each for key in keys for each in self._snapshots.get(key, {}).values()):
                if snapshot.first_read < step.index and set(snapshot.after) <= set(after):
                    is_read = facts.reads & self._analysis.variable_bits[variable]
                    snapshot.may_be_uninitialized |= (
                        not (is_read or self._pivot) and step.nodes[step.name].op == "Assign"
                    )
                    found.append(snapshot)
        return found

    def _write_snapshot(self, variable: str, snapshot: _Snapshot) -> str:
        """The result is the node that a write waits for."""
        after = [*(each.finished for each in snapshot.after), *filter(None, [self._pivot])]
        if snapshot.may_be_uninitialized and not any(_always_writes(each.step) for each in snapshot.after):
            node, taken = self._copy_if_initialized(variable, snapshot.name, after)
        else:
            node, taken = self._copy(variable, snapshot.name, variable, after), snapshot.name
        node.name = snapshot.name  # which is reserved already
        stand_in(node)
        return taken

    def _copy_if_initialized(self, variable: str, name: str, after: Sequence[str]) -> tuple[NodeDef, str]:
        """An Assign may be what initialises a variable, so only the reads may fail for the lack of a value."""
        dtype, device = self._variables[variable]

        def add(op_type: str, inputs: Sequence[str], /, **attrs: object) -> str:
            return str(self._additions.add(op_type, f"{name}/{op_type}", inputs, device, **attrs).name)

        has_value = add("IsVariableInitialized", [variable, *(f"^{x}" for x in after)], dtype=dtype)
        value = reference(add("RefSwitch", [variable, has_value], T=dtype), 1)
        copy = self._copy(value, f"{name}/copy", variable).name
        copied = add("Identity", [has_value, f"^{copy}"], T=dtypes.bool_)
        taken = add("Merge", [copied, add("Switch", [has_value] * 2, T=dtypes.bool_)], T=dtypes.bool_, N=2)
        problem = np.array(f"Attempting to use uninitialized value {variable}".encode(), object)
        check = add("Assert", [has_value, add("Const", [], value=problem, dtype=dtypes.string)], T=[dtypes.string])
        return self._additions.add("Identity", name, [copy, f"^{check}"], device, T=dtype), taken

    def _only_once(self, instance: _Instance) -> str:
        """A run that has two instances of a write fails, since it cannot make two temporary variables of one name."""
        name = instance.step.name
        problem = f"'{name}' would run twice; fetch the node that groups it, and not it as well"
        attrs = {"dtype": dtypes.int32, "shape": shape_proto(()), "var_name": problem}
        return str(self._additions.add("TemporaryVariable", f"{name}/once", [], **attrs).name)

    def _pivots_of(self, instance: _Instance) -> list[str]:
        """What keeps a write to its branch and its iteration."""
        step = instance.step
        node = instance.nodes[list(step.nodes).index(step.name)] if step.writes and step.conditions else NodeDef()
        return [x[1:] for x in node.input if x.startswith("^")] + ([self._pivot] if self._pivot and step.writes else [])

    def _wait(self, instance: _Instance, names: Sequence[str]) -> None:
        """The edges go through a Merge, since TensorFlow's optimizer leaves the edges from those alone.

        It drops any other edge that a longer path implies, and may then cut that path with a needless Reshape.
        """
        if names:
            name, after = f"{instance.step.name}/wait", [f"^{x}" for x in dict.fromkeys(names)]
            ready = self._additions.add("Const", f"{name}/ready", after, value=np.array(True), dtype=dtypes.bool_)
            wait = self._additions.add("Merge", name, [ready.name], T=dtypes.bool_, N=1)
            for node in instance.nodes:
                if set(instance.step.in_place).intersection(_operands(node)):
                    node.input.append(f"^{wait.name}")


def _operands(node: NodeDef) -> list[str]:
    """The nodes whose elements a node takes."""
    return [] if node.op in _MEASURES else [name for name, index in map(source_of, node.input) if index is not None]


def _always_writes(step: Step) -> bool:
    return step.writes and not step.conditions


def _is_alias(step: Step) -> bool:
    """Whether a step's result is a variable's own memory."""
    return bool(step.in_place) and step.nodes[step.name].op not in ("IdentityN", "IsVariableInitialized")
