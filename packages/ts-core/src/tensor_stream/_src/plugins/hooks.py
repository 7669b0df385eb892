"""The hook specifications. Hooks register things; behaviour lives on the classes that they give."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager

import pluggy

from ..ir.nodes import Node
from ..ir.op_def import OpDef
from .evaluator import Device, Evaluator, Kernel
from .file_formats import CheckpointFormat, GraphFormat

hookspec = pluggy.HookspecMarker("tensor_stream")
hookimpl = pluggy.HookimplMarker("tensor_stream")


@hookspec
def ts_evaluators() -> Iterable[Evaluator]:
    """The plugin's evaluators. Making one must be cheap: drivers are not touched until its devices are asked for."""
    raise NotImplementedError


@hookspec
def ts_kernels(evaluator: str) -> Iterable[Kernel]:
    """Kernels, which may be for another package's evaluator. Asked once for each evaluator that is used.

    Kernels for any other evaluator are ignored, so the argument is only needed to put off a costly import.
    """
    raise NotImplementedError


@hookspec
def ts_ops() -> Iterable[OpDef]:
    """New op types. Asked when the plugin loads, so that they are defined before any graph needs them."""
    raise NotImplementedError


@hookspec
def ts_file_formats() -> Iterable[GraphFormat | CheckpointFormat]:
    """Kinds of graph files and checkpoints. Asked when the plugin loads, so leave slow imports to their `read`."""
    raise NotImplementedError


@hookspec
def ts_namespaces() -> Mapping[str, str]:
    """New attributes of `tf`, each as "module" or "module:name", to import on first use. Asked when the plugin loads.

    Of the names that `tf` has already, only `keras` can be replaced.
    """
    raise NotImplementedError


@hookspec(firstresult=True)
def ts_place(node: Node, pinned: Device | None, preferred: Device, visible: Sequence[Device]) -> Device | None:
    """The device for an operation, given its first node, or None to leave the choice to others.

    `pinned` is the device that `tf.device` or a variable asks for, and `preferred` the session's choice for this run.
    `visible` are the devices of its evaluator that the session may use.
    """


@hookspec
def ts_run_contexts() -> Iterable[Callable[..., AbstractContextManager[None] | None]]:
    """Functions of `(fetches, fed)` that give a context manager for a run, or None. Asked when the plugin loads.

    `fetches` are tensors and operations. `fed` has the keys of `feed_dict`, which have not been checked yet.
    """
    raise NotImplementedError
