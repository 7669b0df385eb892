"""Times a training step beside TensorFlow, PyTorch and JAX. Peers that are not installed are left out."""

import argparse
import importlib.util
import itertools
import resource
import sys
from contextlib import ExitStack
from typing import Any

import numpy as np

from harness import Interpreter, Timer, in_turns, speed_columns, timer_of
from workloads import WORKLOADS

OURS = ("opencl", "reference")
LOSS_TOLERANCE = 2e-3  # relative, after ten steps of Adam

# Each library's module, function and arguments, and the package that it needs.
LIBRARIES = {
    "opencl": ("with_graphs", "tensor_stream", ["opencl"], "ts_opencl"),
    "reference": ("with_graphs", "tensor_stream", ["reference"], "ts_reference"),
    "tensorflow": ("with_graphs", "tensorflow", [], "tensorflow"),
    "pytorch": ("with_pytorch", "pytorch", [False], "torch"),
    "cuda-graph": ("with_pytorch", "pytorch", [True], "torch"),
    "jax": ("with_jax", "jitted", [], "jax"),
}


def prepare(library: str, workload: str) -> tuple[Timer | None, dict[str, Any] | None]:
    module, function, arguments, package = LIBRARIES[library]
    if importlib.util.find_spec(package) is None:
        return None, None
    step, version = getattr(importlib.import_module(module), function)(WORKLOADS[workload], *arguments)
    # The first steps repeat one batch, so that the loss moves far enough to tell a wrong update from a right one.
    data = WORKLOADS[workload].batches(16)
    batches = itertools.chain(data[:1] * 11, itertools.cycle(data))
    timer = timer_of(lambda: step(*next(batches)))
    first, losses = timer(), [step(*next(batches)) for _ in range(10)]
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10  # in MiB, on Linux
    return timer, {"version": version, "first": first, "loss": losses[-1], "memory": memory}


def compare(workload: str, options: argparse.Namespace) -> bool:
    """Prints a row for each library, and says whether all their losses agree."""
    rivals, facts = {}, {}
    with ExitStack() as stack:
        for library in options.libraries:
            interpreter = stack.enter_context(Interpreter(sys.executable if library in OURS else options.peers))
            if found := interpreter.prepare("train_step:prepare", library, workload):
                rivals[library], facts[library] = interpreter, found
            else:
                print(f"{workload:5} {library:11} left out: it is not installed")
        times = in_turns(rivals, options.turns)
    peers = [times[library] for library in times if library not in OURS]
    for library, found in facts.items():
        speed = speed_columns(times[library], *peers)
        rest = "{first:13.2f} {loss:14.5f} {memory:8,.0f}".format_map(found)
        print(f"{workload:5} {library:11} {found['version']:14} {speed} {rest}", flush=True)
    losses = [found["loss"] for found in facts.values()]
    return np.allclose(losses, losses[:1], rtol=LOSS_TOLERANCE, atol=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--libraries", nargs="+", choices=LIBRARIES, default=["opencl", "tensorflow", "pytorch", "jax"])
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON", help="the interpreter that has the peers")
    parser.add_argument("--turns", type=int, default=15)
    options = parser.parse_args()
    print(f"{'':5} {'library':11} {'version':14}  µs a step  best peer first step, s loss after ten peak MiB")
    if disagreeing := [workload for workload in options.workloads if not compare(workload, options)]:
        sys.exit(f"the losses differ by more than {LOSS_TOLERANCE:.1%} on {', '.join(disagreeing)}")


if __name__ == "__main__":
    main()
