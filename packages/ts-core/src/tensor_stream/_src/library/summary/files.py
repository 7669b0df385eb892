"""Event files, which TensorBoard reads."""

import itertools
import os
import platform
import threading
import time
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, ClassVar, Self

from ...formats.files import PathName, reporting_write_errors
from ...formats.graphdef.exporting import graph_def_of
from ...formats.graphdef.messages import Event, GraphDef, SessionLog, Summary
from ...graph import errors
from ...graph.graph import Graph
from ...namespaces import from_extra
from .serializers import parsed

with from_extra("exchange", "tensorboard pyyaml google-crc32c"):
    from tensorboard.compat.tensorflow_stub import errors as record_errors
    from tensorboard.compat.tensorflow_stub.pywrap_tensorflow import PyRecordReader_New
    from tensorboard.summary.writer.record_writer import RecordWriter

# TensorBoard shows no value this large, and a constant may be a whole data set.
_LARGEST_CONSTANT_BYTES = 2**16

_file_numbers = itertools.count()


class FileWriter:
    """Writes a new event file in the folder `logdir`, starting with `graph` or `graph_def` if one is given.

    An event is in the file as soon as it has been added, so `max_queue` and `flush_secs` change nothing.
    """

    def __init__(
        self,
        logdir: str | os.PathLike[str],
        graph: Graph | GraphDef | None = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        graph_def: GraphDef | None = None,
        filename_suffix: str | None = None,
    ) -> None:
        self._logdir, self._lock = os.fspath(logdir), threading.Lock()
        self._run_tags: set[str] = set()
        self._unfinished: tuple[int, bytes] | None = None  # a record whose write failed, and where it starts
        # TensorBoard reads a folder's files in the order of their names.
        unique = f"{int(time.time())}.{platform.node()}.{os.getpid()}.{next(_file_numbers):06}"
        self._path = Path(logdir).absolute() / f"events.out.tfevents.{unique}{filename_suffix or ''}"
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._add(None, file_version="brain.Event:2")
        if graph is not None or graph_def is not None:
            self.add_graph(graph, graph_def=graph_def)

    def get_logdir(self) -> str:
        """The folder that this writes in."""
        return self._logdir

    def add_summary(self, summary: bytes | Summary, global_step: Any = None) -> None:
        """Add a `tf.Summary`, or the value that a run gave for a summary op."""
        if not isinstance(summary, bytes | Summary):
            raise TypeError(f"expected a tf.Summary, or what Session.run gives for a summary, but got {summary!r}")
        self._add(global_step, summary=parsed(summary) if isinstance(summary, bytes) else summary)

    def add_graph(
        self, graph: Graph | GraphDef | None, global_step: Any = None, graph_def: GraphDef | None = None
    ) -> None:
        """Add a graph to look at. Python functions and the values of constants over 64 KiB are left out."""
        if graph is not None and graph_def is not None:
            raise ValueError("give either graph or graph_def, not both")
        self._add(global_step, graph_def=_for_display(graph_def if graph is None else graph).SerializeToString())

    def add_run_metadata(self, run_metadata: Any, tag: str, global_step: Any = None) -> None:
        """Add a `RunMetadata` message, under a tag that no other has."""
        if tag in self._run_tags:
            raise ValueError(f"there is already run metadata with the tag '{tag}'")
        self._add(global_step, tagged_run_metadata={"tag": tag, "run_metadata": run_metadata.SerializeToString()})
        self._run_tags.add(tag)

    def add_session_log(self, session_log: SessionLog, global_step: Any = None) -> None:
        """Add a `tf.SessionLog`. At a START, TensorBoard drops the earlier events from that step on."""
        self._add(global_step, session_log=session_log)

    def add_event(self, event: Event) -> None:
        """Add a `tf.Event` as it is."""
        if not isinstance(event, Event):
            raise TypeError(f"expected a tf.Event, but got {type(event).__name__}")
        record = BytesIO()
        RecordWriter(record).write(event.SerializeToString())
        self._append(record.getvalue())

    def _append(self, record: bytes) -> None:
        """Readers stop at a record that a full disk has cut short, so that one is finished first.

        Taking it back instead would confuse a TensorBoard that has already read its start.
        """
        with self._lock, reporting_write_errors(self._path), self._path.open("ab") as file:
            if self._unfinished:
                start, earlier = self._unfinished
                if file.tell() > start:
                    file.write(earlier[file.tell() - start :])
                    file.flush()
            self._unfinished = file.tell(), record
            file.write(record)
            file.flush()
            self._unfinished = None

    def _add(self, step: Any, **fields: Any) -> None:
        self.add_event(Event(wall_time=time.time(), step=0 if step is None else int(step), **fields))

    def flush(self) -> None:
        """Finish an event that a full disk cut short. No other waits, and the file is open only while one is added."""
        if self._unfinished:
            self._append(b"")

    close = reopen = flush

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class FileWriterCache:
    """One FileWriter for each folder, as TensorBoard follows only a folder's newest file."""

    _writers: ClassVar[dict[Path, FileWriter]] = {}
    _lock = threading.Lock()

    @classmethod
    def get(cls, logdir: PathName) -> FileWriter:
        """The folder's writer. It is a new one if the last one's file has been deleted."""
        folder = Path(os.fsdecode(logdir)).absolute()
        with cls._lock:
            if folder not in cls._writers or not cls._writers[folder]._path.is_file():
                cls._writers[folder] = FileWriter(os.fsdecode(logdir))
            return cls._writers[folder]

    @classmethod
    def clear(cls) -> None:
        """Forget the writers."""
        with cls._lock:
            cls._writers.clear()


def _for_display(graph: object) -> GraphDef:
    if isinstance(graph, Graph):
        graph_def = graph_def_of(graph, add_shapes=True, stub_callbacks=True)
    elif isinstance(graph, GraphDef):
        graph_def = GraphDef()
        graph_def.CopyFrom(graph)
    else:
        raise TypeError(f"expected a Graph or a GraphDef, but got {type(graph).__name__}")
    for tensor in (node.attr["value"].tensor for node in graph_def.node if node.op == "Const"):
        if tensor.ByteSize() > _LARGEST_CONSTANT_BYTES:
            for field, _ in tensor.ListFields():
                if field.name not in ("dtype", "tensor_shape"):
                    tensor.ClearField(field.name)
    return graph_def


def summary_iterator(path: str | os.PathLike[str]) -> Iterator[Event]:
    """The events of a file. One that is damaged or cut short is a DataLossError, after those before it."""
    if not Path(path).is_file():
        raise errors.NotFoundError(None, None, f"there is no event file '{path}'")
    return _events(PyRecordReader_New(str(Path(path).absolute())))


def _events(reader: Any) -> Iterator[Event]:
    while True:
        try:
            reader.GetNext()
        except record_errors.OutOfRangeError:
            return
        except record_errors.DataLossError as error:
            raise errors.DataLossError(None, None, error.message) from None
        yield Event.FromString(reader.record())
