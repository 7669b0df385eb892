"""Times a training step beside TensorFlow, PyTorch and JAX. Peers that are not installed are left out."""

import argparse
import math
import statistics
import sys
from typing import Any

from harness import called_apart
from measure import LIBRARIES
from workloads import WORKLOADS

OURS = ("opencl", "reference")
LOSS_TOLERANCE = 2e-3  # relative, after ten steps of Adam


def compare(workload: str, options: argparse.Namespace) -> bool:
    """Prints a row for each library, and says whether all their losses agree."""
    runs: dict[str, list[dict[str, Any]]] = {library: [] for library in options.libraries}
    for _ in range(options.rounds):  # in turns, so that a change in the machine's speed reaches all alike
        for library in list(runs):
            python = sys.executable if library in OURS else options.peers
            result = called_apart(python, "measure", "measure", library, workload, options.seconds)
            runs[library].append(result)
            if "missing" in result:
                print(f"{workload:5} {library:11} left out: {runs.pop(library)[0]['missing']} is not installed")
    steps = {library: statistics.median(run["step"] for run in each) for library, each in runs.items()}
    fastest_peer = min((step for library, step in steps.items() if library not in OURS), default=math.nan)
    for library, (first, *_) in runs.items():
        times = f"{steps[library] * 1e6:10,.0f} {steps[library] / fastest_peer:9.2f}x {first['first']:13.2f}"
        rest = f"{first['loss']:14.5f} {first['memory']:8,.0f}"
        print(f"{workload:5} {library:11} {first['version']:14} {times} {rest}", flush=True)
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
    print(f"{'':5} {'library':11} {'version':14}  µs a step  best peer first step, s loss after ten peak MiB")
    if disagreeing := [workload for workload in options.workloads if not compare(workload, options)]:
        sys.exit(f"the losses disagree on {', '.join(disagreeing)}, so those times compare different work")


if __name__ == "__main__":
    main()
