import os
import subprocess
import sys
from pathlib import Path

import pytest

MPIEXEC = [Path(sys.executable).with_name("mpiexec"), "-launcher", "fork", "-localhost", "127.0.0.1"]
ON_THIS_MACHINE = {"UCX_TLS": "self,sm", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}
ONE_THREAD = dict.fromkeys(["POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT", "OMP_NUM_THREADS"], "1")
TIMEOUT = 180


@pytest.fixture(scope="session")
def bytecode(tmp_path_factory):
    """Dozens of processes start, so they share their compiled modules even where that is turned off."""
    cache = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(tmp_path_factory.mktemp("bytecode"))}
    return cache if sys.dont_write_bytecode else {}


@pytest.fixture
def job(tmp_path, bytecode):
    """Runs one of `programs` on some ranks, or with None, without mpiexec. Gives all that it wrote."""

    def run(ranks, program, *arguments, evaluator="reference", fails=False, **variables):
        launcher = [*MPIEXEC, "-hosts", "127.0.0.1", "-n", ranks] if ranks else []
        command = [*launcher, sys.executable, "-W", "error", Path(__file__).parent / "programs" / program, *arguments]
        variables |= {"TS_EVALUATOR": evaluator, "MPIEXEC_TIMEOUT": str(TIMEOUT)}  # so that no rank is left behind
        finished = subprocess.run(
            list(map(str, command)),
            cwd=tmp_path,
            env=os.environ | ON_THIS_MACHINE | ONE_THREAD | bytecode | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=TIMEOUT + 10,
        )
        assert (finished.returncode != 0) == fails, finished.stdout
        return finished.stdout

    return run
