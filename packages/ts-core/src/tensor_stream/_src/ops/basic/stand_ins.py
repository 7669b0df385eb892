"""Ops for imported nodes: IdentityN, and the stand-in for a node that is not supported."""

from collections.abc import Iterable, Sequence
from typing import Any

from ...graph import errors
from ...graph.operation import Operation
from ...graph.tensor import Spec
from ...ir.file_form import FileForm, Unshared
from ...ir.op_def import OpDef

# Gives one name to the results of several operations.
IDENTITY_N = OpDef(
    "IdentityN",
    lambda *inputs: [Spec(x.dtype, x.shape) for x in inputs],
    passes_sparse=True,
    file_form=FileForm("...T"),
)
IDENTITY_N.gradient(lambda op, *grads: grads)
IDENTITY_N.rewrite(lambda *inputs: inputs)

# A `node` that cannot run here, with the `reason` if its type is known. Its outputs can still be fed.
UNSUPPORTED = OpDef("Unsupported", pure=False, file_form=Unshared.PLAN_ONLY)


@UNSUPPORTED.shape_rule
def _unsupported_shape(*_: Spec, node: Any, reason: str, results: Sequence[Spec]) -> Sequence[Spec]:
    return results


def describe_unsupported(operations: Iterable[Operation]) -> list[str]:
    """A line for each kind of unsupported node among some operations."""
    names: dict[tuple[str, str], list[str]] = {}
    for op in operations:
        if op.type == UNSUPPORTED.type:
            names.setdefault((op.get_attr("node").op, op.get_attr("reason")), []).append(op.name)
    return [
        f"{op_type} '{first}'" + f" and {len(others)} more" * bool(others) + f": {reason}" * bool(reason)
        for (op_type, reason), (first, *others) in sorted(names.items())
    ]


def refuse_unsupported(operations: Iterable[Operation]) -> None:
    """Raise one error for all the unsupported nodes among the operations of a run."""
    if lines := describe_unsupported(operations):
        raise errors.UnimplementedError(
            None, None, "\n  ".join(["this run needs ops that TensorStream lacks:", *lines])
        )
