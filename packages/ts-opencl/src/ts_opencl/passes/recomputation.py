"""Lets tasks compute a term again where that moves fewer bytes than storing it.

A gradient uses many of the steps of a function that is spelt out, such as GELU or layer norm. All of them follow from
the function's input, so that is the only one worth keeping.
"""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence, Set
from typing import TYPE_CHECKING

from ..ir.sizes import same
from ..ir.terms import Lookup, Map, Memory, Position, Term, walk
from ..ir.views import Concatenation, View
from .tasks import HEAVIEST, Task

if TYPE_CHECKING:
    from .fusion import Fusion

_MOST_STEPS = 24
_QUICK = re.compile(r"(convert_|as_|own_).*|fabs|sign|min|max|clamp|fma|isnormal|sqrt|exp|tanh|erf")


@functools.cache
def _is_quick(formula: str) -> bool:
    """Whether each function that it calls takes less time than a trip to memory."""
    return all(map(_QUICK.fullmatch, re.findall(r"([\w{}]+)\(", formula)))


def recompute(fusion: Fusion, results: Collection[Term]) -> None:
    """Add to each task's members the terms that it had better compute than read."""
    kept = set(results).union(*(task.scattered_reads for task in fusion.tasks))
    readers: dict[Term, dict[Task, None]] = defaultdict(dict)
    for task in fusion.tasks:
        for term in task.aligned_reads:
            readers[term][task] = None

    candidates = [
        x for x in readers.keys() - kept if isinstance(x, Map) and _is_quick(x.formula) and not same(x.size, 1)
    ]
    candidates.sort(key=lambda term: -term.order)
    shared = _shared_inputs(candidates, fusion, kept)

    def is_stored(term: Term) -> bool:
        return term in kept or term in readers or term in shared

    for term in (term for term in candidates if term not in shared and term not in kept):
        steps, inputs = _expression(term, fusion, is_stored)
        tasks, cost = readers[term], sum(each.cost for each in (*steps, *inputs))
        if len(steps) > _MOST_STEPS or any(task.weight + cost > HEAVIEST for task in tasks):
            continue
        if any(_looks_up(inputs, task.members) for task in tasks):
            continue
        whole = [x for x in inputs if _is_whole(x, term.size) and x not in shared]
        new_reads = sum(x.dtype.size for x in whole for task in tasks if task not in readers.get(x, ()))
        new_stores = sum(
            x.dtype.size for x in whole if not (is_stored(x) or x in fusion.inline or isinstance(x, Memory))
        )
        if new_reads + new_stores < term.dtype.size * (1 + len(tasks)):
            for task in readers.pop(term):
                task.members.update(step for step in steps if step not in fusion.inline)
                task.weight += cost
                fusion.find_reads(task)
                kept |= task.scattered_reads
                for read in task.aligned_reads:
                    readers[read][task] = None


def _shared_inputs(candidates: Sequence[Term], fusion: Fusion, kept: Collection[Term]) -> set[Term]:
    """Terms from which several others follow. Storing one pays for all of those together, though for none alone."""

    def whole_inputs(term: Term, *stored: Term) -> list[Term]:
        inputs = _expression(term, fusion, lambda each: each in kept or each in stored)[1]
        return [each for each in inputs if _is_whole(each, term.size)]

    families, found = defaultdict(list), set[Term]()
    for term in candidates:
        if len(inputs := whole_inputs(term)) == 1 and fusion.task_of.get(inputs[0]) is fusion.task_of[term]:
            families[inputs[0]].append(term)
    for root, terms in (each for each in families.items() if len(each[1]) > 1):
        steps = (
            step for step in reversed(_expression(terms[-1], fusion, kept.__contains__)[0]) if step not in fusion.inline
        )
        last = next((x for x in steps if all(term is x or whole_inputs(term, x) == [x] for term in terms)), root)
        if last.dtype.size < sum(term.dtype.size for term in terms):
            found.add(last)
    return found


def _expression(term: Term, fusion: Fusion, is_stored: Callable[[Term], bool]) -> tuple[list[Term], list[Term]]:
    """The quick steps that lead to a term and are not stored, and what they start from."""

    def is_step(each: Term) -> bool:
        if each is term or (isinstance(each, Map) and each in fusion.inline):
            return True
        is_near = fusion.task_of.get(each) is fusion.task_of[term]  # which also bounds the walk
        return (
            is_near
            and isinstance(each, Map)
            and same(each.size, term.size)
            and _is_quick(each.formula)
            and not is_stored(each)
        )

    terms = walk([term], lambda each: each.operands if is_step(each) else ())
    return list(filter(is_step, terms)), [each for each in terms if not is_step(each)]


def _is_whole(term: Term, size: int) -> bool:
    """Whether reading it takes as many elements from memory as the result has. A broadcast takes few."""
    if isinstance(term, View) and any(same(run.stride, 0) for run in term.runs):
        return False
    return same(term.size, size) and not isinstance(term, Position)


def compute_parts(fusion: Fusion, results: Collection[Term]) -> None:
    """Let a concatenation compute its parts. That saves a launch, which is most of what a step of a scan costs."""
    kept = set(results).union(*(task.reads for task in fusion.tasks))
    for task in fusion.tasks:
        parts = [part for each in task.lookups if isinstance(each, Concatenation) for part in each.operands]
        parts = [part for part in parts if isinstance(part, Map) and part not in results and _is_quick(part.formula)]
        expressions = [_expression(part, fusion, kept.__contains__) for part in parts]
        steps = {step for each, _ in expressions for step in each}
        cost = sum(step.cost + len(step.operands) for step in steps) // 2
        if not steps or task.anchor or task.routine or task.attention or task.weight + cost > HEAVIEST:
            continue
        members = task.members | {*parts, *(step for step in steps if step not in fusion.inline)}
        others = [each for each in task.lookups if not isinstance(each, Concatenation)]
        if not _looks_up([*others, *(x for _, inputs in expressions for x in inputs)], members):
            task.members, task.weight = members, task.weight + cost
            fusion.find_reads(task)
            kept |= task.reads


def _looks_up(terms: Iterable[Term], members: Set[Term]) -> bool:
    """Whether one of the terms reads a member at other positions than its own, where the task does not have it."""
    return any(isinstance(term, Lookup) and not members.isdisjoint(term.sources) for term in terms)
