"""The loops of `contrib.training` and of slim, which run a training step until it is time to stop."""

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from ...formats.files import PathName
from ...graph import errors
from ...graph.graph import Graph, get_default_graph
from ...library.train.global_step import get_or_create_global_step
from ...library.train.saver import Saver
from ...runtime.session import Session
from .. import logging
from ..training.monitored_session import MonitoredTrainingSession
from ..training.scaffold import Scaffold
from ..training.session_run_hook import SessionRunHook
from ..training.supervisor import Supervisor

_DEFAULT: Any = Supervisor.USE_DEFAULT


def train(
    train_op: Any,
    logdir: PathName | None,
    master: str = "",
    is_chief: bool = True,
    scaffold: Scaffold | None = None,
    hooks: Iterable[SessionRunHook] | None = None,
    chief_only_hooks: Iterable[SessionRunHook] | None = None,
    save_checkpoint_secs: float | None = 600,
    save_summaries_steps: int | None = 100,
    config: Any = None,
    max_wait_secs: float = 7200,
    run_metadata: Any = None,
) -> Any:
    """Run `train_op` in a MonitoredTrainingSession until a hook or the input stops it. The result is its last value."""
    loss, intervals = None, (save_checkpoint_secs, save_summaries_steps)
    with MonitoredTrainingSession(
        master, is_chief, logdir, scaffold, hooks, chief_only_hooks, *intervals, config=config
    ) as session:
        while not session.should_stop():
            loss = session.run(train_op, run_metadata=run_metadata)
    return loss


def train_step(
    sess: Session, train_op: Any, global_step: Any, train_step_kwargs: Mapping[str, Any]
) -> tuple[Any, bool]:
    """Take a step. The result is the loss, and the value of the tensor "should_stop"; "should_log" decides the log."""
    start = time.monotonic()
    loss, step = sess.run([train_op, global_step])
    seconds = time.monotonic() - start
    answers = sess.run(
        {key: train_step_kwargs[key] for key in ("should_log", "should_stop") if key in train_step_kwargs}
    )
    if answers.get("should_log"):
        logging.info("global step %d: loss = %.4f (%.3f sec/step)", step, loss, seconds)
    return loss, bool(answers.get("should_stop"))


def supervised_train(
    train_op: Any,
    logdir: PathName | None,
    train_step_fn: Callable[..., tuple[Any, bool]] = train_step,
    train_step_kwargs: Any = _DEFAULT,
    log_every_n_steps: int = 1,
    graph: Graph | None = None,
    master: str = "",
    is_chief: bool = True,
    global_step: Any = None,
    number_of_steps: int | None = None,
    init_op: Any = _DEFAULT,
    init_feed_dict: Any = None,
    local_init_op: Any = _DEFAULT,
    init_fn: Callable[[Session], Any] | None = None,
    ready_op: Any = _DEFAULT,
    summary_op: Any = _DEFAULT,
    save_summaries_secs: float = 600,
    summary_writer: Any = _DEFAULT,
    startup_delay_steps: int = 0,
    saver: Saver | None = None,
    save_interval_secs: float = 600,
    sync_optimizer: None = None,
    session_config: Any = None,
    session_wrapper: Callable[[Session], Any] | None = None,
    trace_every_n_steps: None = None,
    ignore_live_threads: bool = False,
) -> Any:
    """Run `train_op` under a Supervisor until the global step is `number_of_steps`, and save. It gives the loss."""
    if train_op is None or (number_of_steps is not None and number_of_steps <= 0):
        raise ValueError("there must be a train_op, and `number_of_steps` must be either None or a positive number")
    if sync_optimizer is not None or trace_every_n_steps is not None:
        raise NotImplementedError("for sync_optimizer, use ts-mpi; for trace_every_n_steps, tf.train.ProfilerHook")
    with (graph or get_default_graph()).as_default() as graph:
        step = get_or_create_global_step() if global_step is None else global_step
        saver, loss = saver or Saver(), None
        if train_step_kwargs is _DEFAULT:
            train_step_kwargs = {"should_stop": step >= number_of_steps} if number_of_steps else {}
            train_step_kwargs |= {"should_log": step % log_every_n_steps < 1} if log_every_n_steps > 0 else {}
    supervisor = Supervisor(
        graph,
        ready_op,
        is_chief=is_chief,
        init_op=init_op,
        init_feed_dict=init_feed_dict,
        local_init_op=local_init_op,
        logdir=logdir,
        summary_op=summary_op,
        saver=saver,
        global_step=step,
        save_summaries_secs=save_summaries_secs,
        save_model_secs=save_interval_secs,
        summary_writer=summary_writer,
        init_fn=init_fn,
    )
    with supervisor.managed_session(master, session_config) as session:
        stepping, should_stop = session_wrapper(session) if session_wrapper else session, False
        with suppress(errors.OutOfRangeError):
            while not (should_stop or supervisor.should_stop()):
                loss, should_stop = train_step_fn(stepping, train_op, step, train_step_kwargs)
        if supervisor.save_path:
            saver.save(session, supervisor.save_path, step)
    return loss
