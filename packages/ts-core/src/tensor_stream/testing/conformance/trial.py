"""Runs work on the device under test, and sees how each op was run."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

import tensor_stream as tf

from ..._src.ir.nodes import current_planner
from ..._src.ir.op_def import DEFINITIONS
from ..._src.planning.slots import SNAPSHOT
from ..._src.plugins.registry import installed
from ...backend import Array, Device, Evaluator, Node, Program, Segment
from .case import Case, listed, widened

NATIVE, DECOMPOSED, FELL_BACK = "native", "decomposed", "fell back"


class Route(NamedTuple):
    way: str
    op_type: str
    dtype: str


class Outcome(NamedTuple):
    results: list[Any]
    routes: set[Route]


@contextmanager
def session_on(device: Device) -> Iterator[tf.Session]:
    """A session whose new graph is the default one, with every op pinned to the device."""
    with patch.dict(os.environ, TS_FIND_NANS="0", TS_PRECISION="float32"):  # a user's settings would fail sound devices
        session = tf.Session(graph=tf.Graph(), evaluator=device.evaluator.name, precision="float32")
    with session, tf.device(device.name):
        yield session


def fits(case: Case, device: Device) -> bool:
    """Whether the device has all the dtypes of a case."""
    return {dtype.numpy for dtype in device.dtypes}.issuperset(x.dtype for x in (*case.inputs, *case.expected))


def attempt(cases: Sequence[Case], device: Device) -> dict[Case, Outcome | Exception]:
    """Like `run`, but one that raises is bisected to find the failing cases."""
    try:
        return dict(zip(cases, run(cases, device)))
    except Exception as error:
        failure = error
    half = len(cases) // 2
    outcomes = attempt(cases[:half], device) | attempt(cases[half:], device) if half else {}
    if any(isinstance(outcome, Exception) for outcome in outcomes.values()):
        return outcomes
    failure.add_note(f"in a run of {' and '.join(map(str, cases[:10]))}" + " and more" * (len(cases) > 10))
    return dict.fromkeys(cases, failure)


def run(cases: Sequence[Case], device: Device) -> list[Outcome]:
    """Run all the cases at once, so that a compiler builds one program for them."""
    with session_on(device) as session, _watching() as compiled:
        arrays = {id(x): x for case in cases for x in case.inputs}
        placeholders = {key: _placeholder(x) for key, x in arrays.items()}
        fetches = []
        for number, case in enumerate(cases):
            with tf.name_scope(f"{number}/"):
                fetches.append(listed(case.build(*(placeholders[id(x)] for x in case.inputs))))
        # A compiler may reuse an input that it knows to be dead. A kernel that core calls cannot know.
        is_interpreted = type(device.evaluator).compile is Evaluator.compile
        afterwards = {key: SNAPSHOT.build(x) for key, x in placeholders.items() if is_interpreted}
        results, left = session.run([fetches, afterwards], {placeholders[key]: x.copy() for key, x in arrays.items()})
    if not all(np.array_equal(widened(x), widened(arrays[key]), equal_nan=True) for key, x in left.items()):
        raise AssertionError("an input was not the same afterwards; a kernel may not write to its inputs")
    routes = _routes(compiled, device)
    return [Outcome(outputs, routes[str(number)]) for number, outputs in enumerate(results)]


def _placeholder(x: Array) -> tf.Tensor:
    """Both kinds of size are tried: the first is left open for float32, and static for the other dtypes."""
    return tf.placeholder(x.dtype, [None, *x.shape[1:]] if x.ndim and x.dtype == np.float32 else x.shape)


@contextmanager
def _watching() -> Iterator[list[tuple[Node, Device]]]:
    """Collects the nodes that any evaluator is asked to compile."""
    compiled: list[tuple[Node, Device]] = []

    def watched(original: Any, segment: Segment) -> Program:
        if current_planner.get(None) is None:  # what planning works out for itself is the host's work anyway
            compiled.extend((node, segment.device) for node, _ in segment.steps)
        program: Program = original(segment)
        return program

    with ExitStack() as patches:
        for evaluator in installed().evaluators.values():
            patches.enter_context(patch.object(evaluator, "compile", partial(watched, evaluator.compile)))
        yield compiled


def _routes(compiled: list[tuple[Node, Device]], device: Device) -> defaultdict[str, set[Route]]:
    """By the outermost name scope. Python's callbacks are the host's work anyway."""
    nodes_of = defaultdict(list)
    for node, where in compiled:
        if node.type != "Callback":
            nodes_of[node.origin].append((node, NATIVE if where is device else FELL_BACK))
    routes: defaultdict[str, set[Route]] = defaultdict(set)
    for op, nodes in nodes_of.items():
        found = routes[op.name.partition("/")[0]]
        found.update(Route(way, node.type, node.dtype.name) for node, way in nodes)
        if DEFINITIONS[op.type]._decomposition and all(node.type != op.type for node, _ in nodes):
            data = DEFINITIONS[op.type]._split(op.inputs)[0]
            found.add(Route(DECOMPOSED, op.type, data[0].dtype.name))
    return routes
