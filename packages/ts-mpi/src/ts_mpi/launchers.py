"""What the program that started this process says about the job, in environment variables."""

from collections.abc import Mapping
from typing import NamedTuple

# An mpiexec comes first, since one that runs inside a scheduler's job passes on the scheduler's variables too.
# SLURM_NTASKS is not here: a batch script has it, and is one process.
_SIZES = (
    *("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "HOROVOD_SIZE", "WORLD_SIZE"),
    *("SLURM_STEP_NUM_TASKS", "JSM_NAMESPACE_SIZE", "FLUX_JOB_SIZE"),
)
_RANKS = ("PMIX_RANK", "PMI_RANK", "PMI_ID", "SLURM_PROCID", "PALS_RANKID", "ALPS_APP_PE")


class Launch(NamedTuple):
    processes: int  # there are at least this many
    evidence: str  # such as "PMI_SIZE=4"


def launch_of(environment: Mapping[str, str]) -> Launch | None:
    """None if no launcher has left a size or a rank."""
    for name in (*_SIZES, *_RANKS):
        if (value := environment.get(name, "")).isdecimal() and (name in _SIZES or int(value)):
            return Launch(int(value) + (name in _RANKS), f"{name}={value}")
    return None
