"""An Estimator's settings."""

import dataclasses
import json
import os
from typing import Any, Self

from ...formats.files import PathName
from ...runtime.config import ConfigProto

_DEFAULT: Any = object()
_DISTRIBUTION = ("train_distribute", "eval_distribute", "experimental_distribute")
_COUNTS = ("save_summary_steps", "save_checkpoints_steps", "save_checkpoints_secs", "keep_checkpoint_max")


@dataclasses.dataclass(eq=False)
class RunConfig:
    """Where an Estimator keeps its files, and how often it writes them. By default it saves every 600 seconds.

    Give at most one of `save_checkpoints_steps` and `save_checkpoints_secs`. A job is always one local process.
    """

    model_dir: PathName | None = None
    tf_random_seed: int | None = None
    save_summary_steps: int | None = 100
    save_checkpoints_steps: int | None = _DEFAULT
    save_checkpoints_secs: float | None = _DEFAULT
    session_config: ConfigProto | None = None
    keep_checkpoint_max: int | None = 5
    keep_checkpoint_every_n_hours: float = 10000
    log_step_count_steps: int | None = 100
    train_distribute: None = None
    device_fn: Any = None
    protocol: str | None = None
    eval_distribute: None = None
    experimental_distribute: None = None
    experimental_max_worker_delay_secs: int | None = None
    session_creation_timeout_secs: int = 7200

    # The process's place in its cluster.
    master = evaluation_master = ""
    is_chief, task_type, task_id, global_id_in_cluster = True, "worker", 0, 0
    num_worker_replicas, num_ps_replicas = 1, 0
    cluster_spec = service = None

    def __post_init__(self) -> None:
        steps, secs = self.save_checkpoints_steps, self.save_checkpoints_secs
        self.save_checkpoints_steps = None if steps is _DEFAULT else steps
        self.save_checkpoints_secs = secs if secs is not _DEFAULT else 600 if steps is _DEFAULT else None
        if self.save_checkpoints_steps is not None and self.save_checkpoints_secs is not None:
            raise ValueError("`save_checkpoints_steps` and `save_checkpoints_secs` cannot be both set.")
        for name in _COUNTS:
            if (getattr(self, name) or 0) < 0:
                raise ValueError(f"{name} should be >= 0, but is {getattr(self, name)}")
        if not isinstance(self.session_config, ConfigProto | None):
            raise ValueError(f"session_config must be instance of ConfigProto, not {self.session_config!r}")
        environment = json.loads(os.environ.get("TF_CONFIG") or "{}")
        is_cluster = sum(map(len, environment.get("cluster", {}).values())) > 1
        if cause := next((name for name in _DISTRIBUTION if getattr(self, name)), is_cluster and "TF_CONFIG's cluster"):
            raise NotImplementedError(f"{cause} is not supported; to train in several processes, use ts-mpi")
        folder = environment.get("model_dir") if self.model_dir is None else self.model_dir
        self.model_dir = None if folder is None else os.fsdecode(folder)
        if self.model_dir == "":
            raise ValueError("model_dir should be non-empty.")

    def replace(self, **kwargs: Any) -> Self:
        """A copy with some settings changed. Setting one interval between checkpoints clears the other."""
        if unknown := kwargs.keys() - {field.name for field in dataclasses.fields(self)}:
            raise ValueError(f"Replacing {', '.join(sorted(unknown))} is not supported")
        intervals = dict.fromkeys(("save_checkpoints_steps", "save_checkpoints_secs"))
        is_set = any(kwargs.get(name) is not None for name in intervals)
        changed = object.__new__(type(self))  # a subclass's constructor may take other arguments
        vars(changed).update(vars(self) | (intervals if is_set else {}) | kwargs)
        changed.__post_init__()
        return changed
