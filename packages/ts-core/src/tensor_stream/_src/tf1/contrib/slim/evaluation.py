"""Slim's evaluation loops."""

from collections.abc import Callable, Iterable
from typing import Any

from ....formats.files import PathName
from ....library.train.global_step import get_or_create_global_step
from ....library.train.saver import Saver
from ....namespaces import on_first_use
from ....runtime.session import Session
from ...training import evaluation
from ...training.evaluation import checkpoints_iterator, wait_for_new_checkpoint
from ...training.scaffold import Scaffold
from ...training.session_run_hook import SessionRunHook

__getattr__ = on_first_use(__name__)

__all__ = ["checkpoints_iterator", "evaluate_once", "evaluation_loop", "wait_for_new_checkpoint"]

_DEFAULT: Any = 0


class _SetUpHook(SessionRunHook):
    def __init__(self, set_up: Callable[[Session], Any]) -> None:
        self._set_up = set_up

    def after_create_session(self, session: Session, coord: Any) -> None:
        self._set_up(session)


def _hooks(num_evals: int, logdir: PathName, summary_op: Any, feed_dict: Any) -> list[SessionRunHook]:
    hooks: list[SessionRunHook] = [evaluation.StopAfterNEvalsHook(num_evals)]
    if summary_op is not None and logdir:
        get_or_create_global_step()
        hooks.append(
            evaluation.SummaryAtEndHook(logdir, None, None if summary_op is _DEFAULT else summary_op, feed_dict)
        )
    return hooks


def _scaffold(initial_op: Any, feed_dict: Any, variables: Any) -> Scaffold:
    return Scaffold(initial_op, feed_dict, saver=None if variables is None else Saver(variables))


def evaluate_once(
    master: str,
    checkpoint_path: PathName,
    logdir: PathName,
    num_evals: int = 1,
    initial_op: Any = None,
    initial_op_feed_dict: Any = None,
    eval_op: Any = None,
    eval_op_feed_dict: Any = None,
    final_op: Any = None,
    final_op_feed_dict: Any = None,
    summary_op: Any = _DEFAULT,
    summary_op_feed_dict: Any = None,
    variables_to_restore: Any = None,
    session_config: Any = None,
    hooks: Iterable[SessionRunHook] | None = None,
) -> Any:
    """Restore a checkpoint, run `eval_op` `num_evals` times, and write the summaries. The result is `final_op`'s."""
    hooks = [*_hooks(num_evals, logdir, summary_op, summary_op_feed_dict), *(hooks or ())]
    scaffold = _scaffold(initial_op, initial_op_feed_dict, variables_to_restore)
    ops = eval_op, eval_op_feed_dict, final_op, final_op_feed_dict
    return evaluation.evaluate_once(checkpoint_path, master, scaffold, *ops, hooks, session_config)


def evaluation_loop(
    master: str,
    checkpoint_dir: PathName,
    logdir: PathName,
    num_evals: int = 1,
    initial_op: Any = None,
    initial_op_feed_dict: Any = None,
    init_fn: Callable[[Session], Any] | None = None,
    eval_op: Any = None,
    eval_op_feed_dict: Any = None,
    final_op: Any = None,
    final_op_feed_dict: Any = None,
    summary_op: Any = _DEFAULT,
    summary_op_feed_dict: Any = None,
    variables_to_restore: Any = None,
    eval_interval_secs: float = 60,
    max_number_of_evaluations: int | None = None,
    session_config: Any = None,
    timeout: float | None = None,
    timeout_fn: Callable[[], bool] | None = None,
    hooks: Iterable[SessionRunHook] | None = None,
) -> Any:
    """`evaluate_once` for each of a folder's new checkpoints. `init_fn(session)` runs after each is restored."""
    hooks = [*_hooks(num_evals, logdir, summary_op, summary_op_feed_dict), *(hooks or ())]
    scaffold = _scaffold(initial_op, initial_op_feed_dict, variables_to_restore)
    ops = eval_op, eval_op_feed_dict, final_op, final_op_feed_dict
    hooks += [_SetUpHook(init_fn)] if init_fn else []
    limits = max_number_of_evaluations, timeout, timeout_fn
    return evaluation.evaluate_repeatedly(
        checkpoint_dir, master, scaffold, *ops, eval_interval_secs, hooks, session_config, *limits
    )
