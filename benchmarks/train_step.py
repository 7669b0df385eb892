"""Times a training step beside TensorFlow, PyTorch and JAX. Peers that are not installed are left out."""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from measure import LIBRARIES
from workloads import WORKLOADS

OURS = ("opencl", "reference")
LOSS_TOLERANCE = 2e-3  # relative, after ten steps of Adam


def measured(python: str, library: str, workload: str, seconds: float) -> dict[str, Any]:
    # These two, where a machine sets them, hold NumPy back.
    environment = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    command = [python, str(Path(__file__).with_name("measure.py")), library, workload, str(seconds)]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    if finished.returncode:
        sys.exit(f"{library} failed on {workload}:\n{finished.stderr}")
    return json.loads(finished.stdout.splitlines()[-1])


def compare(workload: str, options: argparse.Namespace) -> bool:
    """Prints a row for each library, and says whether all their losses agree."""
    runs: dict[str, list[dict[str, Any]]] = {library: [] for library in options.libraries}
    for _ in range(options.rounds):  # in turns, so that a change in the machine's speed reaches all alike
        for library in list(runs):
            result = measured(sys.executable if library in OURS else options.peers, library, workload, options.seconds)
            runs[library].append(result)
            if "missing" in result:
                print(f"{workload:5} {library:11} left out: {runs.pop(library)[0]['missing']} is not installed")
    steps = {library: statistics.median(run["step"] for run in each) for library, each in runs.items()}
    fastest_peer = min((step for library, step in steps.items() if library not in OURS), default=math.nan)
    for library, (first, *_) in runs.items():
        times = f"{steps[library] * 1e6:10,.0f} {steps[library] / fastest_peer:9.2f}x {first['first']:13.2f}"
        print(f"{workload:5} {library:11} {first['version']:14} {times} {first['loss']:14.5f}", flush=True)
    losses = [each[0]["loss"] for each in runs.values()]
    return all(math.isclose(loss, losses[0], rel_tol=LOSS_TOLERANCE) for loss in losses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--libraries", nargs="+", choices=LIBRARIES, default=["opencl", "tensorflow", "pytorch", "jax"])
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON", help="the interpreter that has the peers")
    parser.add_argument("--seconds", type=float, default=2, help="how long to time each library in each round")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(f"{'':5} {'library':11} {'version':14}  µs a step  best peer first step, s loss after ten")
    if disagreeing := [workload for workload in options.workloads if not compare(workload, options)]:
        sys.exit(f"the losses disagree on {', '.join(disagreeing)}, so those times compare different work")


if __name__ == "__main__":
    main()
