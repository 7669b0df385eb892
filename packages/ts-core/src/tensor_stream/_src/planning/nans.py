"""Finding where a NaN came from. A run only tests what leaves it; the search starts when that fails."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..graph import errors
from ..graph.dtypes import Array
from ..graph.tensor import Tensor
from ..ir.nodes import Diagnostic, Value, planner
from ..ops.basic.logic import EQUAL
from ..ops.basic.reductions import ALL
from ..ops.flow.loop_bodies import branch_results
from .lowering import Lowering


def forbid_nans(lowering: Lowering, leaving: Sequence[Value]) -> None:
    """If the session asks for it. Its stages then keep all their tensors, so that the search can look at them."""
    builder = lowering.builder
    if not builder.placer.policy.finds_nans or not leaving:
        return
    earlier = builder.observer.assume(lambda frame: [key for key in frame.data if isinstance(key, Tensor)])
    tensors = [*earlier, *(key for key in lowering.values if isinstance(key, Tensor))]
    floats = {
        x: lowering.value_of(x) for x in tensors if x.dtype.is_floating and not lowering.inputs.is_only_measured(x)
    }
    if not floats:
        return
    builder.begin(max(floats, key=lambda tensor: tensor.op._index).op, None)

    def accuse(*arrays: Array) -> str:
        if any(np.isnan(array).any() for array in arrays):
            raise _first_source(dict(zip(floats, arrays)), ends)
        return ""

    suspects = {value: None for value in leaving if value.dtype.is_floating and value.size}
    ends = [tensor for tensor, value in floats.items() if value in suspects]
    for value in suspects:
        is_clean = ALL(EQUAL(value, value), axes=tuple(range(len(value.shape))), keep_dims=False)
        planner().require(
            is_clean,
            "a variable that this run fetches or writes holds a NaN",
            Diagnostic(list(floats.values()), accuse),
        )


def _first_source(arrays: Mapping[Tensor, Array], ends: list[Tensor]) -> errors.OpError:
    """A NaN that is masked on its way, as by `where`, is not the cause; so follow them back from the results."""
    tainted = {tensor for tensor, array in arrays.items() if np.isnan(array).any()}
    pending, reached = [tensor for tensor in ends if tensor in tainted] or list(tainted), set()
    while pending:
        if (tensor := pending.pop()) not in reached:
            reached.add(tensor)
            pending += (x for x in (*tensor.op.inputs, *branch_results(tensor.op)) if x in tainted)
    first = min(reached, key=lambda tensor: tensor.op._index)
    where = np.argwhere(np.isnan(arrays[first]))
    problem = f"this is the first to give a NaN: in {len(where):,} of {arrays[first].size:,} elements"
    problem += f", from {where[0].tolist()}" * bool(arrays[first].ndim)
    for x in (x for x in first.op.inputs if x in arrays and arrays[x].size):
        problem += f"\n  its input '{x.name}' lies in [{arrays[x].min()!s}, {arrays[x].max()!s}]"
    return errors.InvalidArgumentError._at(first.op, problem)
