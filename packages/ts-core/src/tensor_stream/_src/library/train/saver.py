"""Saving variables to checkpoints, and restoring them."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from ...formats.checkpoints import open_checkpoint, prefixes
from ...formats.checkpoints.native import write_checkpoint
from ...formats.checkpoints.reader import Entry
from ...formats.checkpoints.safetensors_files import SUFFIX
from ...formats.checkpoints.state import STATE_FILE, write_state
from ...formats.files import PathName, replacing
from ...graph import errors
from ...graph.dtypes import Array, as_dtype
from ...graph.graph import get_default_graph, graph_of
from ...graph.operation import Operation
from ...graph.tensor import TensorLike
from ...namespaces import upper_layer
from ...ops.state.variables import VARIABLE, global_variables
from ...runtime.session import Session
from ...runtime.snapshots import Snapshot, eager_session, restore_state, snapshot_of
from .checkpoints import values_for
from .slices import by_saved_name, joined

_log = logging.getLogger("tensor_stream")
_TABLES = "_src.library.lookup.saving"


@dataclass
class SaverDef:
    """What a meta graph records of a Saver. `variables` maps names in the checkpoint to names in the graph."""

    V1: ClassVar[int] = 1
    V2: ClassVar[int] = 2

    variables: dict[str, str]
    max_to_keep: int | None = 5
    keep_checkpoint_every_n_hours: float = 10000.0


class _Saved(NamedTuple):
    prefix: str  # as the caller spelt it
    time: float
    is_native: bool = True  # false for one of TensorFlow's that the Saver was told to take over


class Saver:
    """Saves and restores `var_list`: a list of variables, a dict of them by name, or else all the global ones.

    Of the checkpoints that it saves, it keeps the latest `max_to_keep` (all, for None or 0), and one more for each
    `keep_checkpoint_every_n_hours`. With `reshape`, a saved value needs only the right number of elements.
    """

    def __init__(
        self,
        var_list: Iterable[Any] | Mapping[str, Any] | None = None,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        saver_def: SaverDef | None = None,
        builder: None = None,
        defer_build: bool = False,
        allow_empty: bool = False,
        write_version: int = SaverDef.V2,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
        filename: str | None = None,
    ) -> None:
        if builder is not None:
            raise ValueError("a Saver builds no operations, so it takes no `builder`")
        if max_to_keep is not None and max_to_keep < 0:
            raise ValueError(f"max_to_keep is {max_to_keep}; to keep every checkpoint, pass None")
        if saver_def is not None:
            graph = get_default_graph()
            var_list = {key: graph.get_tensor_by_name(f"{op}:0") for key, op in saver_def.variables.items()}
            max_to_keep, keep_checkpoint_every_n_hours = saver_def.max_to_keep, saver_def.keep_checkpoint_every_n_hours
        self.saver_def = SaverDef({}, max_to_keep, keep_checkpoint_every_n_hours)
        self._var_list, self._allow_empty = var_list, allow_empty
        self._reshape, self._pad_step_number = reshape, pad_step_number
        self._kept: dict[str, _Saved] = {}  # by absolute prefix, oldest first
        self._next_to_preserve = time.time() + 3600 * keep_checkpoint_every_n_hours
        self._meta_graph: tuple[object, Iterable[bytes | memoryview] | None] = None, None  # a version, and its file
        self._lock = threading.RLock()  # serializes saves, so that the last one listed has the newest values
        self._tables: list[Operation] = []
        self._needs_tables = True  # in a checkpoint that it restores
        self._is_built = False
        if not defer_build:
            self.build()

    def build(self) -> None:
        """Choose the variables, if the Saver was made with `defer_build`."""
        if self._is_built:
            return
        variables = by_saved_name(global_variables() if self._var_list is None else self._var_list)
        self._variables: dict[str, Operation] = {key: variable.op for key, variable in variables.items()}
        self._graph = graph_of(self._variables.values())
        if self._var_list is None:
            self._tables = saved_tables(self._graph.get_operations())
        if not (self._variables or self._tables or self._allow_empty):
            raise ValueError("No variables to save")
        with self._graph.as_default():
            self._has_whole_model = {variable.op for variable in global_variables()} <= {*self._variables.values()}
        self.saver_def.variables = {name: op.name for name, op in self._variables.items()}
        self._is_built = True

    def save(
        self,
        sess: Session | None,
        save_path: PathName,
        global_step: Any = None,
        latest_filename: str | None = None,
        meta_graph_suffix: str = "meta",
        write_meta_graph: bool = True,
        write_state: bool = True,
        strip_default_attrs: bool = False,
        save_debug_info: bool = False,
    ) -> str | None:
        """Save the variables and the seeded random state. The result is the checkpoint's prefix, for `restore`.

        That is `save_path`, followed by a dash and `global_step` if one is given: a number, a variable or a tensor.
        """
        sess = self._session(sess)
        if not (self._variables or self._tables):
            return None
        with self._lock:
            prefix, state_file = self._write_values(sess, os.fsdecode(save_path), global_step, latest_filename)
            meta = Path(f"{prefix}.{meta_graph_suffix}")
            prefixes.set_aside_tensorflows(prefix, meta)
            if write_meta_graph:
                self._write_meta_graph(meta)
            if write_state:  # last, so that the state file never names an incomplete checkpoint
                self._record(prefix, state_file, meta_graph_suffix)
        return prefix

    def restore(self, sess: Session | None, save_path: PathName | None) -> None:
        """Set the variables from a checkpoint of TensorStream, TensorFlow or the Ruby gem. On an error none changes.

        A Saver of all the global variables also sets the seeded random ops back, so that they go on as they would have.
        """
        sess = self._session(sess)
        if not (self._variables or self._tables):
            return
        if save_path is None:
            raise ValueError("Can't load save_path when it is None.")
        try:
            checkpoint = open_checkpoint(save_path)
        except errors.NotFoundError as error:
            if prefixes.checkpoint_exists(save_path):  # but a shard of it does not
                raise
            raise ValueError(f"The passed save_path is not a valid checkpoint: {os.fsdecode(save_path)}") from error
        values = values_for(self._variables, checkpoint, self._reshape)
        tables = self._tables
        restore_tables = tables and upper_layer(f"{_TABLES}:restorer")(sess, tables, checkpoint, self._needs_tables)
        restore_state(sess, values, checkpoint.draws if self._has_whole_model else None)
        if restore_tables:
            restore_tables()

    @property
    def last_checkpoints(self) -> list[str]:
        """The prefixes that count towards `max_to_keep`, oldest first."""
        return [saved.prefix for saved in self._kept.values()]

    def recover_last_checkpoints(self, checkpoint_paths: Iterable[PathName]) -> None:
        """Count these earlier checkpoints towards `max_to_keep`, such as a state's `all_model_checkpoint_paths`."""
        times = {os.fsdecode(path): prefixes.saved_at(path) for path in checkpoint_paths}
        self.set_last_checkpoints_with_time((prefix, when) for prefix, when in times.items() if when is not None)

    set_last_checkpoints = recover_last_checkpoints

    def set_last_checkpoints_with_time(self, last_checkpoints_with_time: Iterable[tuple[str, float]]) -> None:
        """Like `recover_last_checkpoints`, given each prefix with the time at which it was saved."""
        with self._lock:
            self._kept = {
                _absolute(prefix): _Saved(prefix, when, Path(os.fsdecode(prefix) + SUFFIX).is_file())
                for prefix, when in last_checkpoints_with_time
            }

    def as_saver_def(self) -> SaverDef:
        """What `export_meta_graph` needs to record this Saver."""
        return self.saver_def

    def export_meta_graph(
        self,
        filename: PathName | None = None,
        collection_list: Iterable[str] | None = None,
        as_text: bool = False,
        export_scope: str | None = None,
        clear_devices: bool = False,
        clear_extraneous_savers: bool = False,
        strip_default_attrs: bool = False,
        save_debug_info: bool = False,
    ) -> Any:
        """The graph, its collections and this Saver as a MetaGraphDef, which is also written to `filename` if given."""
        from .meta_graph import export_meta_graph  # it needs the `exchange` extra

        return export_meta_graph(
            filename=filename,
            graph=self._graph,
            saver_def=self.saver_def,
            collection_list=collection_list,
            as_text=as_text,
            export_scope=export_scope,
            clear_devices=clear_devices,
        )

    def _session(self, sess: Session | None) -> Session:
        if not self._is_built:
            raise RuntimeError("this Saver was made with defer_build; call its build() first")
        sess = sess or eager_session(self._graph)
        if not isinstance(sess, Session):
            raise TypeError(f"'sess' must be a Session; {sess!r}")
        if (self._variables or self._tables) and sess.graph is not self._graph:
            raise ValueError("this Saver's variables belong to another graph than the session's")
        return sess

    def _write_values(self, sess: Session, path: str, step: Any, latest_filename: str | None) -> tuple[str, Path]:
        """The result is the prefix and its state file. Runs wait while the values are written, but not for the disk."""
        is_variable = isinstance(step, TensorLike) and step.op.type == VARIABLE.type and step.graph is sess.graph
        if not (step is None or is_variable or isinstance(step, Integral)):
            step = sess.run(step)
        with ExitStack() as syncing, snapshot_of(sess) as snapshot:
            prefix = path + self._step_suffix(snapshot.read(step.op)[()] if is_variable else step)
            state_file = _state_file(prefix, latest_filename or STATE_FILE)
            if not state_file.parent.parent.is_dir():
                raise ValueError(f"Parent directory of {prefix} doesn't exist, can't save.")
            state_file.parent.mkdir(exist_ok=True)
            entries, read = self._contents(sess, snapshot)
            file = syncing.enter_context(replacing(prefix + SUFFIX))
            write_checkpoint(file, entries, read, snapshot.draws)
            prefixes.preserve_foreign_weights(prefix)
        return prefix, state_file

    def _contents(self, sess: Session, snapshot: Snapshot) -> tuple[dict[str, Entry], Callable[[str], Array]]:
        """What a checkpoint holds, by name, and the function that reads one value."""
        parts = {key: _entry(op, snapshot) for key, op in self._variables.items()}
        tables = upper_layer(f"{_TABLES}:saved_arrays")(sess, self._tables) if self._tables else {}
        parts |= {key: Entry(as_dtype(array.dtype), array.shape) for key, array in tables.items()}
        return joined(parts, lambda key: tables[key] if key in tables else snapshot.read(self._variables[key]))

    def _step_suffix(self, step: Any) -> str:
        if step is None:
            return ""
        return f"-{int(step):08d}" if self._pad_step_number else f"-{int(step)}"

    def _write_meta_graph(self, file: Path) -> None:
        if prefixes.is_json(file):
            _log.warning("saving the variables without their graph: %s is another program's, so it stays", file)
            return
        graph = self._graph
        collections = {key: list(map(id, items)) for key, items in graph._collections.items() if items}
        version = len(graph._operations), graph._revision, collections
        if self._meta_graph[0] != version:
            self._meta_graph = version, self._serialized_graph()
        if self._meta_graph[1] is None:
            file.unlink(missing_ok=True)  # it would describe some other graph
        else:
            with replacing(file) as opened:
                opened.writelines(self._meta_graph[1])

    def _serialized_graph(self) -> Iterable[bytes | memoryview] | None:
        try:
            from .meta_graph import serialized_meta_graph  # it needs the `exchange` extra

            return serialized_meta_graph(self._graph, self.saver_def)
        except Exception as error:  # a program can build its graph again, but not its trained values
            level = logging.INFO if isinstance(error, ImportError) else logging.WARNING
            _log.log(level, "saving the variables without their graph: %s", error)
            return None

    def _record(self, prefix: str, state_file: Path, meta_graph_suffix: str) -> None:
        """List a new checkpoint in the state file, and only then delete those that it displaces."""
        latest, limit = _absolute(prefix), self.saver_def.max_to_keep
        paths = [path for path in self._kept if path != latest] + [latest]
        write_state(state_file, paths[-(limit or 1) :])
        if not limit:
            return
        saved = self._kept | {latest: _Saved(prefix, time.time())}
        self._kept = {path: saved[path] for path in paths[-limit:]}
        for path in paths[:-limit]:
            if saved[path].time > self._next_to_preserve:
                self._next_to_preserve += 3600 * self.saver_def.keep_checkpoint_every_n_hours
            elif saved[path].is_native:
                prefixes.remove_native(path, meta_graph_suffix)
            else:
                prefixes.remove_checkpoint(path, meta_graph_suffix=meta_graph_suffix)


def saved_tables(operations: Iterable[Operation]) -> list[Operation]:
    """The handles of the tables that belong in a checkpoint."""
    return [op for op in operations if op.type == "MutableHashTable" and op.get_attr("saved_as")]


def _entry(variable: Operation, snapshot: Snapshot) -> Entry:
    [x] = variable.outputs
    shape = x.shape if x.shape.is_fully_defined() else snapshot.read(variable).shape
    return Entry(x.dtype, tuple(int(size) for size in shape))


def _absolute(prefix: str) -> str:
    """The same for every spelling of a prefix, and still right if the working directory changes."""
    folder, name = os.path.split(prefix)
    return f"{Path(folder).resolve()}{os.sep}{name}"


def _state_file(prefix: str, latest_filename: str) -> Path:
    folder, name = os.path.split(prefix)
    if Path(latest_filename).name != latest_filename:
        raise ValueError("'latest_filename' must not contain path components")
    if name == latest_filename:
        raise ValueError(f"'latest_filename' collides with 'save_path': '{latest_filename}' and '{prefix}'")
    return Path(folder, latest_filename)
