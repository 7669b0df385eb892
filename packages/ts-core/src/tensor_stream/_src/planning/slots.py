"""Variables during a run."""

import functools
import operator
from collections.abc import Sequence

from ..graph import dtypes
from ..ir.file_form import Unshared
from ..ir.nodes import Value, planner
from ..ir.op_def import OpDef
from ..ops.array.row_primitives import PUT
from ..ops.basic.logic import SELECT
from ..plugins.evaluator import Device

# A copy that shares memory with nothing. A plan ends with one for each variable that it writes.
SNAPSHOT = OpDef("Snapshot", pure=False, file_form=Unshared.PLAN_ONLY)

# Or with this: a Put into the stored value whose result no node reads, so that it can be done in place.
FINAL_PUT = OpDef("FinalPut", pure=False, file_form=Unshared.PLAN_ONLY)
FINAL_PUT.decomposition(lambda x, indices, rows: SNAPSHOT(PUT(x, indices, rows)))


class Slot:
    """`stored` is the value at the start of the stage, and `latest` follows the writes."""

    def __init__(self, stored: Value, has_value: Value, home: Device, is_fed: bool) -> None:
        self.dtype, self.shape = stored.dtype, stored.shape
        self.stored = self.latest = stored
        self.home, self._has_value, self._is_fed = home, has_value, is_fed
        self.was_written = self.was_read = False
        self._only_put: tuple[Value, Value] | None = None

    @property
    def value(self) -> Value:
        self.was_read |= self.latest is self.stored
        return self.latest

    @value.setter
    def value(self, value: Value) -> None:
        if self._is_fed:
            raise ValueError("it writes a variable that this run feeds; to set a variable, use its load method")
        self.latest, self.was_written, self._only_put = value, True, None

    def read_stored(self) -> Value:
        self.was_read = True
        return self.stored

    def put(self, indices: Value, rows: Value) -> None:
        is_first = self.latest is self.stored
        self.value = PUT(self.value, indices, rows)
        self._only_put = (indices, rows) if is_first and rows.size and self.stored.size else None

    def is_initialized(self) -> Value:
        return planner().constant(True, dtypes.bool_) if self.was_written or self._is_fed else self._has_value

    def finish(self, checks: Sequence[Value]) -> None:
        """Make `latest` the value to store. A device may write it in place before the host learns of a failed check."""
        passed = functools.reduce(operator.and_, checks) if checks else None
        if self._only_put:
            indices, rows = self._only_put
            self.latest = FINAL_PUT(self.stored, SELECT(passed, indices, indices.like(-1)) if passed else indices, rows)
        else:
            self.latest = SNAPSHOT(
                SELECT(passed, self.latest, self.stored) if passed and self.was_read else self.latest
            )
