"""How many neighbouring elements a GPU's work-item takes at once."""

from tensor_stream.backend import dtypes

from ...ir.sizes import lanes_within, same
from ...ir.views import View
from ...passes.tasks import Task
from ..schedule import Limits


def lanes_for(task: Task, size: int, length: int, limits: Limits) -> int:
    """A vector of the task's narrowest floats, if rows of `length` allow that. `size` is that of its arrays."""
    lookups = [lookup for lookup in task.lookups if same(lookup.size, size)]
    if any(isinstance(each, View) and each.runs and each.runs[-1].stride not in (0, 1) for each in lookups):
        return 1
    arrays = (term for term in (*task.aligned_reads, *task.stores, *lookups) if same(term.size, size))
    has_halves = any(term.dtype in dtypes.HALVES for term in arrays)
    return lanes_within(min(limits.floats * (2 if has_halves else 1), 8), length, *(lookup.run for lookup in lookups))
