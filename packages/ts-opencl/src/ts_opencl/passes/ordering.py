"""Puts tasks in order, so that variables can be updated in place."""

import itertools
from collections import defaultdict
from collections.abc import Mapping
from graphlib import TopologicalSorter

from ..ir.sizes import current
from ..ir.terms import Memory, Term, copy_of
from .fusion import Fusion
from .tasks import Task

_WORTH_POSTPONING = 2**16  # in bytes


def _bytes(term: Term) -> int:
    return current(term.size) * term.dtype.size


class Ordering:
    """`waves` are lists of independent tasks. `homes` says which stored terms overwrite the memory of which others.

    Each task is in the first wave that it can be, unless it `postpones` some.
    """

    def __init__(self, fusion: Fusion, replaces: Mapping[Term, Term], postpones: bool) -> None:
        self.homes: dict[Term, Term] = {}
        self._before: dict[Task, dict[Task, None]] = {task: {} for task in fusion.tasks}
        self._after: dict[Task, list[Task]] = defaultdict(list)
        readers: dict[Term, list[Task]] = defaultdict(list)
        for task in fusion.tasks:
            for term in task.reads:
                readers[term].append(task)
                if term in fusion.task_of:
                    self._must_precede(fusion.task_of[term], task)
        for task in fusion.tasks:
            if task.routine and task.routine.base:  # no one who reads its base needs its result, so this cannot fail
                self._write_after(readers[task.routine.base], task, task.routine, task.routine.base)
        for new, old in replaces.items():
            if new not in self.homes:
                self._overwrite(old, new, fusion.task_of[new], readers[old])

        position = {task: index for index, task in enumerate(self._before)}
        sorter = TopologicalSorter(self._before)
        sorter.prepare()
        self.waves: list[list[Task]] = []
        while wave := sorter.get_ready():
            self.waves.append(sorted(wave, key=lambda task: (task.gemm is None, position[task])))
            sorter.done(*wave)
        if postpones:
            self._postpone()
        for number, task in enumerate(itertools.chain(*self.waves)):
            task.number = number

    def _postpone(self) -> None:
        """Move a task that frees no memory to just before its first user, which then finds its results in the cache."""
        wave_of = {task: at for at, wave in enumerate(self.waves) for task in wave}
        for task in reversed(list(wave_of)):
            stored = sum(map(_bytes, task.stores))
            grows = stored > sum(_bytes(term) for term in task.reads if not isinstance(term, Memory))
            if grows and stored >= _WORTH_POSTPONING and not task.gemm and self._after[task]:
                wave_of[task] = min(wave_of[user] for user in self._after[task]) - 1
        self.waves = [[] for _ in self.waves]
        for task, at in wave_of.items():
            self.waves[at].append(task)
        self.waves = [sorted(wave, key=lambda task: task.gemm is None) for wave in self.waves if wave]

    def _must_precede(self, first: Task, second: Task) -> None:
        self._before.setdefault(second, {})[first] = None
        self._after[first].append(second)

    def _overwrite(self, old: Term, new: Term, writer: Task, readers: list[Task]) -> None:
        """The write waits for all reads. If it cannot, the value is stored elsewhere, and copied over afterwards."""
        if old in writer.scattered_reads or self._leads_to(writer, set(readers)):
            copier = Task(writer.level + 1, new.size)
            self._must_precede(writer, copier)
            copier.aligned_reads.add(new)
            writer, new = copier, copy_of(new, new.size)
            copier.members.add(new)
            copier.stores.append(new)
        self._write_after(readers, writer, new, old)

    def _write_after(self, readers: list[Task], writer: Task, new: Term, old: Term) -> None:
        for reader in readers:
            if reader is not writer:
                self._must_precede(reader, writer)
        self.homes[new] = old

    def _leads_to(self, start: Task, goals: set[Task]) -> bool:
        seen, pending = set(), list(self._after[start])
        while pending:
            task = pending.pop()
            if task in goals:
                return True
            if task not in seen:
                seen.add(task)
                pending += self._after[task]
        return False
