"""Hooks that write files: checkpoints, summaries and traces."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...formats.files import PathName, write_atomically
from ...formats.graphdef.exporting import graph_def_of
from ...formats.graphdef.messages import RunOptions, SessionLog, Summary
from ...formats.graphdef.streaming import large_constants
from ...graph.graph import Graph, GraphKeys
from ...library.summary.files import FileWriterCache
from ...library.train.meta_graph import write_graph
from ...runtime.session import Session
from .. import logging
from ..inner.timeline import Timeline
from .hooks import GlobalStepHook
from .scaffold import Scaffold
from .session_run_hook import SessionRunArgs, SessionRunContext, SessionRunValues
from .timers import SecondOrStepTimer

_MOST_BYTES_AS_TEXT = 2**22


def write_graph_text(graph: Graph, folder: PathName) -> None:
    """Large constants, such as a pretrained model's, would take gigabytes as text. A checkpoint's graph has them."""
    if sum(array.nbytes for array in large_constants(graph).values()) > _MOST_BYTES_AS_TEXT:
        logging.info("graph.pbtxt is not written, as the graph has large constants.")
    else:
        write_graph(graph_def_of(graph, add_shapes=True, stub_callbacks=True), folder, "graph.pbtxt")


def scalar_summary(tag: str, value: float) -> Summary:
    return Summary(value=[Summary.Value(tag=tag, simple_value=value)])


class CheckpointSaverListener:
    """Subclass this to act around the saves of a CheckpointSaverHook."""

    def begin(self) -> None:
        """Called before the session is made."""

    def before_save(self, session: Session, global_step_value: int) -> None:
        """Called before each save."""

    def after_save(self, session: Session, global_step_value: int) -> bool | None:
        """Called after each save. A true result stops training."""
        return None

    def end(self, session: Session, global_step_value: int) -> None:
        """Called after the last save."""


class CheckpointSaverHook(GlobalStepHook):
    """Saves at the start, every `save_secs` seconds or `save_steps` steps, and at the end.

    It uses `saver`, or the scaffold's, or the one in the SAVERS collection. It also writes `graph.pbtxt`.
    """

    def __init__(
        self,
        checkpoint_dir: PathName,
        save_secs: float | None = None,
        save_steps: int | None = None,
        saver: Any = None,
        checkpoint_basename: str = "model.ckpt",
        scaffold: Scaffold | None = None,
        listeners: Iterable[CheckpointSaverListener] | None = None,
        save_graph_def: bool = True,
    ) -> None:
        if saver is not None and scaffold is not None:
            raise ValueError("give either a saver or a scaffold, not both")
        self._checkpoint_dir = os.fsdecode(checkpoint_dir)
        self._save_path = os.path.join(self._checkpoint_dir, checkpoint_basename)  # noqa: PTH118 (keeps the spelling)
        self._saver, self._scaffold, self._save_graph_def = saver, scaffold, save_graph_def
        self._timer = SecondOrStepTimer(save_secs, save_steps)
        self._listeners = list(listeners or ())

    def begin(self) -> None:
        super().begin()
        self._summary_writer = FileWriterCache.get(self._checkpoint_dir)
        for listener in self._listeners:
            listener.begin()

    def after_create_session(self, session: Session, coord: Any) -> None:
        if self._save_graph_def:
            write_graph_text(session.graph, self._checkpoint_dir)
        self._summary_writer.add_graph(session.graph)
        self._save(session, self._step_in(session))

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step = int(run_values.results)
        if self._timer.should_trigger_for_step(step) and self._save(run_context.session, step):
            run_context.request_stop()

    def end(self, session: Session) -> None:
        step = self._step_in(session)
        if step != self._timer.last_triggered_step():
            self._save(session, step)
        for listener in self._listeners:
            listener.end(session, step)

    def _save(self, session: Session, step: int) -> bool:
        """The result is whether a listener asks to stop."""
        self._timer.update_last_triggered_step(step)
        logging.info("Saving checkpoints for %d into %s.", step, self._save_path)
        for listener in self._listeners:
            listener.before_save(session, step)
        self._saver_for(session.graph).save(session, self._save_path, global_step=step)
        log = SessionLog(status=SessionLog.CHECKPOINT, checkpoint_path=self._save_path)
        self._summary_writer.add_session_log(log, step)
        answers = [listener.after_save(session, step) for listener in self._listeners]
        return any(answers)

    def _saver_for(self, graph: Graph) -> Any:
        if (given := self._saver or (self._scaffold and self._scaffold.saver)) is not None:
            return given
        savers = graph.get_collection(GraphKeys.SAVERS)
        if len(savers) != 1:
            raise RuntimeError(f"give the hook a saver or a scaffold, as the SAVERS collection has {len(savers)} items")
        return savers[0]


class _SummaryHook(GlobalStepHook):
    """A periodic hook that writes with `summary_writer`, or in the folder `output_dir`."""

    def __init__(self, secs: float | None, steps: int | None, output_dir: PathName | None, summary_writer: Any) -> None:
        self._timer = SecondOrStepTimer(secs, steps)
        self._output_dir, self._summary_writer = output_dir, summary_writer

    def begin(self) -> None:
        super().begin()
        if self._summary_writer is None and self._output_dir:
            self._summary_writer = FileWriterCache.get(self._output_dir)


class StepCounterHook(_SummaryHook):
    """Logs the global steps per second, and writes them as a summary."""

    def __init__(
        self,
        every_n_steps: int | None = 100,
        every_n_secs: float | None = None,
        output_dir: PathName | None = None,
        summary_writer: Any = None,
    ) -> None:
        super().__init__(every_n_secs, every_n_steps, output_dir, summary_writer)
        self._last_step: int | None = None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step = int(run_values.results)
        if step == self._last_step:
            message = "The global step has not been increased from %d. Does the optimizer's `minimize` get it?"
            logging.log_first_n(logging.WARN, message, 5, step)
        self._last_step = step
        if not self._timer.should_trigger_for_step(step):
            return
        seconds, steps = self._timer.update_last_triggered_step(step)
        if seconds and steps is not None:
            tag = f"{self._global_step_tensor.op.name}/sec"
            if self._summary_writer is not None:
                self._summary_writer.add_summary(scalar_summary(tag, steps / seconds), step)
            logging.info("%s: %g", tag, steps / seconds)


class SummarySaverHook(_SummaryHook):
    """Writes `summary_op`, which may be a list, or the scaffold's: in the first run, and then periodically."""

    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: PathName | None = None,
        summary_writer: Any = None,
        scaffold: Scaffold | None = None,
        summary_op: Any = None,
    ) -> None:
        if (scaffold is None) == (summary_op is None):
            raise ValueError("give exactly one of scaffold and summary_op")
        super().__init__(save_secs, save_steps, output_dir, summary_writer)
        self._scaffold, self._summary_op = scaffold, summary_op

    def begin(self) -> None:
        super().begin()
        self._next_step: int | None = None

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        self._is_due = self._next_step is None or self._timer.should_trigger_for_step(self._next_step)
        given = self._scaffold.summary_op if self._scaffold else self._summary_op
        summaries = [] if given is None or not self._is_due else given if isinstance(given, list) else [given]
        return SessionRunArgs((self._global_step_tensor, summaries))

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step, summaries = int(run_values.results[0]), run_values.results[1]
        if self._is_due:
            self._timer.update_last_triggered_step(step)
        if self._summary_writer is not None:
            if self._next_step is None:  # TensorBoard drops what an earlier job wrote from this step on
                self._summary_writer.add_session_log(SessionLog(status=SessionLog.START), step)
            for summary in summaries:
                self._summary_writer.add_summary(summary, step)
        self._next_step = step + 1

    def end(self, session: Session | None = None) -> None:
        if self._summary_writer is not None:
            self._summary_writer.flush()


class ProfilerHook(GlobalStepHook):
    """Traces a run periodically, into a file `timeline-STEP.json` that Chrome's trace viewer opens."""

    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: PathName = "",
        show_dataflow: bool = True,
        show_memory: bool = False,
    ) -> None:
        self._timer, self._folder = SecondOrStepTimer(save_secs, save_steps), Path(os.fsdecode(output_dir))

    def begin(self) -> None:
        super().begin()
        self._next_step: int | None = None

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        """The first run is not traced, as it is mostly planning and compiling."""
        self._is_due = self._next_step is not None and self._timer.should_trigger_for_step(self._next_step)
        options = RunOptions(trace_level=RunOptions.FULL_TRACE) if self._is_due else None
        return SessionRunArgs(self._global_step_tensor, options=options)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step = int(run_values.results)
        if self._next_step is None:
            self._timer.update_last_triggered_step(step - 1)
        if self._is_due:
            self._timer.update_last_triggered_step(step)
            FileWriterCache.get(self._folder).add_run_metadata(run_values.run_metadata, f"step_{step}", step)
            trace = Timeline(run_values.run_metadata.step_stats).generate_chrome_trace_format()
            write_atomically(self._folder / f"timeline-{step}.json", trace.encode())
        self._next_step = step + 1
