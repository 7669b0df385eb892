"""The definitions by op type, for a decomposition to call: `OP_TYPES["Exp"](x)`."""

import functools
import importlib
import pkgutil
from collections.abc import Iterator, Mapping

from .. import ops
from ..ir.op_def import DEFINITIONS, OpDef


@functools.cache
def import_all_ops() -> None:
    """An op type is defined when its module is imported, and `import tensor_stream` leaves out the rarer ones."""
    for module in pkgutil.walk_packages(ops.__path__, f"{ops.__name__}."):
        importlib.import_module(module.name)


class _OpTypes(Mapping[str, OpDef]):
    def __getitem__(self, op_type: str) -> OpDef:
        if op_type not in DEFINITIONS:
            import_all_ops()
        return DEFINITIONS[op_type]

    def __iter__(self) -> Iterator[str]:
        import_all_ops()
        return iter(list(DEFINITIONS))

    def __len__(self) -> int:
        import_all_ops()
        return len(DEFINITIONS)


OP_TYPES: Mapping[str, OpDef] = _OpTypes()
