"""Images a second with each number of ranks, of one core each, and the share of a step that is spent communicating."""

import argparse
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from with_graphs import build
from workloads import LEARNING_RATE, WORKLOADS

ONE_THREAD = ("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
STEPS_IN_A_BLOCK = 20


def measure_as_a_rank(options: argparse.Namespace) -> None:
    import tensor_stream as tf
    import ts_mpi as hvd

    hvd.init()
    workload = WORKLOADS[options.workload]
    images, labels, (loss, _) = build(tf, workload)
    fetches = [loss, hvd.DistributedOptimizer(tf.train.AdamOptimizer(LEARNING_RATE)).minimize(loss)]
    session = tf.Session(evaluator=options.evaluator)
    session.run(tf.global_variables_initializer())
    session.run(hvd.broadcast_global_variables(0))
    batches = itertools.cycle(workload.batches(16 * hvd.size())[hvd.rank() :: hvd.size()])

    def step(**arguments: object) -> None:
        session.run(fetches, dict(zip((images, labels), next(batches))), **arguments)

    def mean_step() -> float:
        """A mean, since a median of single steps would hide the waits for a slow rank."""
        start = time.perf_counter()
        for _ in range(STEPS_IN_A_BLOCK):
            step()
        return (time.perf_counter() - start) / STEPS_IN_A_BLOCK

    def exchange_and_step() -> tuple[float, float]:
        step(options=tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE))
        exchanges = (entry for entry in session.profile.entries if "MpiAllreduce" in entry.types)
        return sum(entry.seconds for entry in exchanges), session.profile.seconds

    mean_step()
    seconds = statistics.median(mean_step() for _ in range(max(options.steps // STEPS_IN_A_BLOCK, 1)))
    exchange_and_step()
    profiled = session.run(hvd.allgather([[exchange_and_step() for _ in range(max(options.steps // 4, 1))]]))
    exchanges, steps = profiled[..., 0], profiled[..., 1]  # by rank and step
    if hvd.rank() == 0:
        result = {
            "step": seconds,
            "communicating": float(exchanges.mean() / steps.mean()),
            "without waiting": float(exchanges.min(0).mean() / steps.mean()),  # the last to arrive waits for nobody
        }
        print(json.dumps(result))


def measure(ranks: int, options: argparse.Namespace) -> dict[str, float]:
    mpiexec = shutil.which("mpiexec", path=Path(sys.executable).parent) or "mpiexec"
    program = [sys.executable, __file__, "--as-rank", *sys.argv[1:]]
    finished = subprocess.run(
        [mpiexec, "-n", str(ranks), "-bind-to", options.bind_to, *program],
        env=os.environ | dict.fromkeys(ONE_THREAD, "1"),
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(finished.stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2], help="default: 1 2")
    parser.add_argument("--workload", choices=WORKLOADS, default="cnn")
    parser.add_argument("--evaluator", default="opencl")
    parser.add_argument("--steps", type=int, default=200, help="timed in each round (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=3, help="each figure is their median (default: %(default)s)")
    parser.add_argument("--bind-to", default="hwthread", help="what mpiexec gives each rank (default: %(default)s)")
    parser.add_argument("--as-rank", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_rank:
        measure_as_a_rank(options)
        return

    rounds = [{ranks: measure(ranks, options) for ranks in options.ranks} for _ in range(options.rounds)]
    print("| Ranks | ms a step | Images a second | Speed-up | Communicating | Without waiting |\n" + "|---" * 6 + "|")
    first_rate = None
    for ranks in options.ranks:
        step, share, least = (statistics.median(each[ranks][key] for each in rounds) for key in rounds[0][ranks])
        rate = ranks * WORKLOADS[options.workload].batch / step
        first_rate = first_rate or rate
        print(f"| {ranks} | {step * 1000:.1f} | {rate:,.0f} | {rate / first_rate:.2f}x | {share:.1%} | {least:.1%} |")


if __name__ == "__main__":
    main()
