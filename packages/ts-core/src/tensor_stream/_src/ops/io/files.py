"""Finding and writing files in a run."""

import glob
import os
from pathlib import Path
from typing import Any

from ...graph import dtypes, errors
from ...graph.dtypes import Array
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef
from ..basic.callbacks import on_host
from .host_ops import STRING, array_of, host_op, scalar_of
from .strings import as_string_tensor


def as_file_names(names: Any) -> Tensor:
    """A string tensor, from names that may be path objects."""

    def plain(name: Any) -> Any:
        if isinstance(name, list | tuple):
            return list(map(plain, name))
        return os.fsencode(name) if isinstance(name, str | os.PathLike) else name

    return as_string_tensor(plain(names))


@host_op("MatchingFiles", lambda patterns: Spec(dtypes.string, (None,)), FileForm(), pure=False)
def MATCHING_FILES(patterns: Array) -> list[Array]:
    return [array_of(sorted(path for each in patterns.flat for path in glob.glob(each, include_hidden=True)))]  # noqa: PTH207


def matching_files(pattern: Any, name: str | None = None) -> Tensor:
    """The sorted paths that match a pattern such as "train-*", or any of a vector of them."""
    return MATCHING_FILES.build(as_file_names(pattern), name=name)


WRITE_FILE = OpDef("WriteFile", lambda filename, contents: [], dtypes=STRING, pure=False, file_form=FileForm())


@WRITE_FILE.rewrite
def _rewrite_write_file(filename: Value, contents: Value) -> Any:
    op = planner().origin

    def write(name: Array, data: Array, *checks: Array) -> None:
        path, written = Path(os.fsdecode(scalar_of(name, "the name"))), scalar_of(data, "the contents")
        try:
            if all(checks):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(written)
        except OSError as error:
            raise errors.FailedPreconditionError._at(op, error) from error

    return on_host(write, [filename, contents, *planner().conditions()])


def write_file(filename: Any, contents: Any, name: str | None = None) -> Operation:
    """An operation that writes a string to a file, and makes its folder if need be."""
    with name_scope(name, "WriteFile", [filename, contents]) as scope:
        return WRITE_FILE.build_operation(as_file_names(filename), as_string_tensor(contents), name=scope)
