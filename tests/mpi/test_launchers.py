"""What the environment says of a job."""

import pytest

from ts_mpi.launchers import launch_of


@pytest.mark.parametrize(
    ("environment", "processes"),
    [
        ({}, None),
        ({"SLURM_NTASKS": "4", "SLURM_PROCID": "0"}, None),  # a batch script
        ({"SLURM_NTASKS": "4", "SLURM_STEP_NUM_TASKS": "1", "SLURM_PROCID": "0"}, 1),
        ({"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"}, 4),
        ({"SLURM_NTASKS": "4", "SLURM_PROCID": "2"}, 3),
        ({"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "3", "PMI_SIZE": "2"}, 2),
        ({"OMPI_COMM_WORLD_SIZE": "3"}, 3),
        ({"WORLD_SIZE": "2"}, 2),
        ({"PMI_SIZE": "", "WORLD_SIZE": "large", "PMIX_RANK": "1"}, 2),
    ],
)
def test_how_many_processes_were_started(environment, processes):
    launch = launch_of(environment)
    assert (launch and launch.processes) == processes
