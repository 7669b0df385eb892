"""Groups terms into tasks, each of which becomes one loop nest.

Every task has a level: the first launch that it could be part of. Tasks of one level cannot depend on each other, so
they can be merged without a check for cycles. A term joins the highest tasks among its operands', if it can.
"""

from collections.abc import Sequence

from ..ir.attention import AttentionPass, Output
from ..ir.sizes import formula_of
from ..ir.stencils import Stencil
from ..ir.terms import Gemm, Lookup, Map, Memory, Reduction, Routine, Term, walk
from ..ir.views import View
from .recomputation import compute_parts, recompute
from .tasks import HEAVIEST, Task

_CHEAP = 8  # a term that costs no more, and needs no task's result, is computed again by each task that uses it


class Fusion:
    """The tasks that compute `results`, and what each of them reads and stores."""

    def __init__(self, results: Sequence[Term], is_scan: bool) -> None:
        self.task_of: dict[Term, Task] = {}
        self.inline: dict[Term, int] = {}  # with the cost of computing it
        self._earliest: dict[Term, int] = {}  # for terms outside tasks, the first level that can use them
        wanted = set(results)
        terms = walk(results, lambda term: term.operands)
        self._users: dict[Term, set[Term]] = {term: set() for term in terms}
        for term in terms:
            for operand in term.operands:
                self._users[operand].add(term)
        for term in terms:
            self._place(term, term in wanted)
        for task in dict.fromkeys(self.task_of.values()):
            self.find_reads(task)
        self._merge_twins()
        self.tasks = list(dict.fromkeys(self.task_of.values()))
        recompute(self, wanted)
        if is_scan:
            compute_parts(self, wanted)
        self.stored = wanted
        for task in sorted(self.tasks, key=lambda task: -task.level):  # readers first, as some are no longer needed
            own = (term for term in task.members & self.stored if self.task_of[term] is task)
            task.stores = sorted(own, key=lambda term: term.order)
            self.stored |= task.reads if task.stores else set()
        self.tasks = [task for task in self.tasks if task.stores]

    def _place(self, term: Term, is_result: bool) -> None:
        if isinstance(term, Gemm):
            self._start_task(term, max(map(self._in_memory_by, term.operands))).gemm = term
        elif isinstance(term, Routine):
            self._start_task(term, max(map(self._in_memory_by, term.operands))).routine = term
        elif isinstance(term, AttentionPass):
            levels = (*map(self._in_memory_by, term.stored), *map(self._ready_by, term.computed))
            self._start_task(term, max(levels)).attention = term
        elif isinstance(term, Output):
            self.task_of[term] = self.task_of[term.operands[0]]
            self.task_of[term].members.add(term)
        elif isinstance(term, Stencil):
            self._start_task(term, max(map(self._in_memory_by, term.operands))).has_stencil = True
        elif isinstance(term, Lookup):
            self._earliest[term], self.inline[term] = max(map(self._in_memory_by, term.sources), default=0), term.cost
        elif isinstance(term, Map) and term.is_inline:
            self._earliest[term], self.inline[term] = max(map(self._ready_by, term.operands)), term.cost
        elif isinstance(term, Map | Reduction):
            self._join_operands(term, is_result)
        else:
            self._earliest[term] = 0
            if not isinstance(term, Memory):
                self.inline[term] = term.cost

    def _in_memory_by(self, term: Term) -> int:
        if isinstance(term, Memory):
            return 0
        task = self.task_of.get(term) or self._start_task(term, self._earliest[term])
        return task.level + 1

    def _ready_by(self, term: Term) -> int:
        return self._earliest[term] if term in self.inline else self._in_memory_by(term)

    def _join_operands(self, term: Map | Reduction, is_result: bool) -> None:
        hosts: dict[Term, Task] = {}
        level, cost = 0, 1
        for operand in term.operands:
            if task := self._host_of(operand):
                hosts[operand] = task
            else:
                level, cost = max(level, self._earliest[operand]), cost + self.inline.get(operand, 1)
        if isinstance(term, Map) and not (hosts or is_result or term.is_expensive) and cost <= _CHEAP:
            self._earliest[term], self.inline[term] = level, cost
            return
        top = max([task.level for task in hosts.values()], default=-1)
        highest = {operand: task for operand, task in hosts.items() if task.level == top}
        cost += len(hosts) - len(highest)
        if top >= level and _can_join(term, highest, cost) and (is_result or not self._is_better_later(term, highest)):
            task = self._merge(list(dict.fromkeys(highest.values())))
            task.members.add(term)
            self.task_of[term] = task
        else:
            task = self._start_task(term, max(level, top + 1))
        task.weight += cost
        if isinstance(term, Reduction):
            task.extent = term.extent

    def _is_better_later(self, term: Term, hosts: dict[Term, Task]) -> bool:
        """Whether it would be stored beside its operands only for a reduction, which could as well compute it."""
        is_only_reduced = isinstance(term, Map) and all(isinstance(user, Reduction) for user in self._users[term])
        return is_only_reduced and any(
            (task.has_stencil or (task.gemm and not task.gemm.extent)) and len(self._users[operand]) > 1
            for operand, task in hosts.items()
        )

    def _host_of(self, operand: Term) -> Task | None:
        """The task within which an operand is at hand without being stored."""
        if isinstance(operand, View) and operand.source not in self.inline:
            task = self.task_of.get(operand.source)
            return task if task and task.extent and operand.repeats_along(task.extent) else None
        return None if operand in self.inline else self.task_of.get(operand)

    def _start_task(self, term: Term, level: int) -> Task:
        task = self.task_of[term] = Task(level, term.size)
        task.members.add(term)
        task.weight = term.cost
        return task

    def _merge(self, tasks: list[Task]) -> Task:
        first = tasks[0]
        for other in tasks[1:]:
            first.members |= other.members
            first.weight += other.weight
            first.gemm, first.extent = first.gemm or other.gemm, first.extent or other.extent
            first.has_stencil |= other.has_stencil
            self.task_of.update(dict.fromkeys(other.members, first))
        return first

    def _merge_twins(self) -> None:
        """Merge stencils, and long reductions, that sweep the same memory in the same way, so that it is read once."""
        alike: dict[object, list[Task]] = {}
        for task in dict.fromkeys(self.task_of.values()):
            if task.has_stencil or (task.extent and task.extent.chunk and not task.gemm):
                earlier = alike.setdefault((task.level, task.extent or formula_of(task.size)), [])
                twin = next((t for t in earlier if t.reads & task.reads and t.weight + task.weight <= HEAVIEST), None)
                if twin:
                    self.find_reads(self._merge([twin, task]))
                else:
                    earlier.append(task)

    def computes(self, task: Task, term: Term) -> bool:
        """Whether a task computes a term, rather than reading it from memory."""
        return term in task.members or term in self.inline

    def find_reads(self, task: Task) -> None:
        task.aligned_reads, task.scattered_reads, task.lookups = set(), set(), []

        def followed(term: Term) -> Sequence[Term]:
            if isinstance(term, AttentionPass):
                return term.computed
            return term.operands if isinstance(term, Map | Reduction) and self.computes(task, term) else ()

        for term in walk(list(task.members), followed):
            if not self.computes(task, term):
                (task.scattered_reads if task.attention else task.aligned_reads).add(term)
            elif isinstance(term, Gemm | Routine):
                task.scattered_reads.update(term.operands)
            elif isinstance(term, AttentionPass):
                task.scattered_reads.update(term.stored)
            elif isinstance(term, Lookup):
                task.scattered_reads.update(source for source in term.sources if source not in task.members)
                task.lookups.append(term)


def _can_join(term: Map | Reduction, hosts: dict[Term, Task], cost: int) -> bool:
    tasks = set(hosts.values())
    anchors = {task.anchor for task in tasks} - {None}
    if isinstance(term, Reduction) and not any(task.gemm and task.gemm.extent == term.extent for task in tasks):
        anchors.add(term.extent)
    if (
        len(anchors) > 1
        or any(task.routine or task.attention for task in tasks)
        or cost + sum(task.weight for task in tasks) > HEAVIEST
    ):
        return False
    if isinstance(term, Reduction):
        return True
    return all(
        operand.size == term.size or (task.extent and (task.extent.kept_size, task.extent.full_size) == (1, term.size))
        for operand, task in hosts.items()
    )
