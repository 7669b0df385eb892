"""Each test starts jobs of the programs beside it, most of which make many checks of their own."""

import re
import struct
import time

import numpy as np
import pytest

from support import ROOT, assert_all_close

pytestmark = pytest.mark.slow


@pytest.fixture
def trained(job, tmp_path):
    """The variables after a job, which must be exactly the same on all its ranks."""

    def train(ranks, folder, steps, **options):
        job(ranks, "training.py", folder, steps, **options)
        variables = []
        for rank in range(ranks or 1):
            with np.load(tmp_path / f"{folder}-{rank}.npz") as arrays:
                variables.append([arrays[name] for name in sorted(arrays)])
            np.testing.assert_equal(variables[-1], variables[0])
        return variables[0]

    return train


@pytest.mark.parametrize("evaluator", ["reference", "opencl"])
def test_two_ranks_with_half_the_batch_each_reach_the_weights_of_one(trained, evaluator):
    whole = trained(None, "one", 8, evaluator=evaluator)
    assert all(np.abs(variable).max() > 0.01 for variable in whole)  # most start at zero
    assert_all_close(trained(2, "two", 8, evaluator=evaluator), whole)


def test_a_job_resumes_with_another_number_of_ranks(trained):
    trained(2, "resumed", 4)
    assert_all_close(trained(3, "resumed", 8), trained(1, "straight", 8))


def test_collectives(job):
    assert job(3, "collectives.py").count("of 3 passed") == 3


def test_ranks_agree_on_gradients_of_any_provenance(job):
    assert job(3, "gradients.py").count("of 3 passed") == 3


def test_and_on_a_device(job):
    assert job(3, "gradients.py", "check_clipping", evaluator="opencl").count("of 3 passed") == 3


def test_one_of_several_processes_does_not_silently_train_alone(job):
    step = {"SLURM_NTASKS": "2", "SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": "0"}
    assert "one of several (SLURM_STEP_NUM_TASKS=2)" in job(None, "size.py", fails=True, **step)
    assert job(None, "size.py", TS_MPI_ALONE="1", **step) == "one of 1\n"
    assert "UserWarning: Slurm has given this job 2 tasks" in job(None, "size.py", fails=True, SLURM_NTASKS="2")


def test_a_step_that_one_rank_refuses_is_applied_on_none(job):
    assert job(2, "refusals.py").count("of 2 passed") == 2


def test_nor_on_a_device_that_updates_in_place(job):
    assert job(2, "refusals.py", "check_bad_examples", evaluator="opencl").count("of 2 passed") == 2


@pytest.mark.parametrize(
    ("ending", "meanwhile", "message"),
    [
        ("raise", "sleeps", "rank 1 raised KeyError: 'the lost key'"),
        ("bad feed", "sleeps", "rank 1 raised ValueError: cannot feed"),
        ("sys.exit", "sleeps", "rank 1 called sys.exit('out of paper')"),
        ("os._exit", "trains", "rank 1 called os._exit(3)"),
        ("kill", "trains", "signal 9"),
        ("finish", "trains", "rank 1 has finished its program"),
        ("finalize", "trains", "rank 1 has finished its program"),
        ("exchange", "trains", "rank 1 failed while it averages"),
        ("late", "trains", "some ranks have applied a step that others have not: rank 1 refused"),
    ],
    ids=lambda text: text[:9],
)
def test_one_ranks_end_is_the_jobs(job, tmp_path, ending, meanwhile, message):
    assert message in job(2, "endings.py", ending, meanwhile, fails=True)
    assert time.time() - (tmp_path / "ended").stat().st_mtime < 10


def test_a_rank_may_work_on_alone(job):
    assert "rank 0 has worked on" in job(2, "endings.py", "finish", "works")


def test_a_rank_that_never_starts_is_not_awaited_for_ever(job):
    output = job(2, "endings.py", "before init", "trains", fails=True, TS_MPI_START_SECONDS="1")
    assert "_wait_for_every_rank_to_call_init" in output


def test_each_rank_takes_a_device_and_updates_in_place(job):
    assert job(2, "devices.py").count("of 2 passed") == 2


def test_a_program_that_does_not_call_init_starts_no_mpi(job):
    assert job(None, "without_init.py") == ""


def test_the_sample_trains_saves_and_resumes(job, tmp_path):
    random = np.random.default_rng(0)
    for part, count in (("train", 200), ("t10k", 21)):
        labels = random.integers(2, size=count, dtype=np.uint8)
        images = np.repeat(255 * labels, 784)
        (tmp_path / f"{part}-images-idx3-ubyte").write_bytes(
            struct.pack(">4I", 0x803, count, 28, 28) + images.tobytes()
        )
        (tmp_path / f"{part}-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 0x801, count) + labels.tobytes())
    sample = ROOT / "samples" / "mnist_distributed.py", "--data", ".", "--checkpoints", "saved"
    first, second = job(2, *sample, "--steps", 2), job(None, *sample, "--steps", 4)
    assert first.count("Ranks: 2") == 1
    assert "Starting after step 2." in second
    losses = [float(re.search(r"loss (\S+)", output)[1]) for output in (first, second)]
    assert losses[1] < losses[0]
