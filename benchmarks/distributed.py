"""The speed-up of several ranks, of one core each, over one; and the share of a step that is spent communicating."""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from harness import timer_of
from with_graphs import build
from workloads import LEARNING_RATE, WORKLOADS

ONE_THREAD = ("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
STEPS_IN_A_TURN = 10
COLUMNS = ("Ranks", "ms a step, alone", "ms a step, together", "Images a second", "Speed-up (middle half of the turns)")
COLUMNS += ("With no exchange", "Communicating", "Without waiting")


def measure_as_a_rank(options: argparse.Namespace) -> None:
    import tensor_stream as tf
    import ts_mpi as hvd

    hvd.init()
    workload, session = WORKLOADS[options.workload], tf.Session(evaluator=options.evaluator)
    batches = itertools.cycle(workload.batches(16 * hvd.size())[hvd.rank() :: hvd.size()])

    def step_of(fetches: list[Any], *placeholders: Any) -> Callable[..., Any]:
        return lambda **arguments: session.run(fetches, dict(zip(placeholders, next(batches))), **arguments)

    *placeholders, fetches = build(tf, workload)
    alone = step_of(fetches, *placeholders)
    *placeholders, (loss, _) = build(tf, workload)
    optimizer = hvd.DistributedOptimizer(tf.train.AdamOptimizer(LEARNING_RATE))
    together = step_of([loss, optimizer.minimize(loss)], *placeholders)
    own = tf.placeholder(tf.float64, [None])
    of_all_ranks = hvd.allgather([own])
    session.run(tf.global_variables_initializer())
    session.run(hvd.broadcast_global_variables(0))

    def mean_seconds(step: Callable[[], Any]) -> float:
        """A mean, since a median of single steps would hide the waits for a slow rank."""
        return timer_of(lambda: [step() for _ in range(STEPS_IN_A_TURN)])() / STEPS_IN_A_TURN

    def slowest(seconds: float) -> float:
        return session.run(of_all_ranks, {own: [seconds]}).max()

    def turn(soloist: int) -> tuple[float, float, float]:
        """One rank while the others sleep; all with no exchange, which is the machine's limit; all together."""
        one = slowest(mean_seconds(alone) if hvd.rank() == soloist else 0)
        return one, slowest(mean_seconds(alone)), mean_seconds(together)

    def exchange_and_step() -> np.ndarray:
        together(options=tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE))
        exchanges = (entry for entry in session.profile.entries if "MpiAllreduce" in entry.types)
        return session.run(of_all_ranks, {own: [sum(entry.seconds for entry in exchanges), session.profile.seconds]})

    alone(), together(), exchange_and_step()
    one, apart, many = np.transpose([turn(number % hvd.size()) for number in range(options.turns)])
    exchanges, steps = np.transpose([exchange_and_step() for _ in range(options.turns)])  # by rank and step
    speed_ups = np.percentile(hvd.size() * one / many, [50, 25, 75])
    if hvd.rank() == 0:
        cells = [f"{hvd.size()}", *(f"{np.median(each) * 1000:.1f}" for each in (one, many))]
        cells += [
            f"{hvd.size() * workload.batch / np.median(many):,.0f}",
            "{:.2f}x ({:.2f} to {:.2f})".format(*speed_ups),
        ]
        cells.append(f"{np.median(hvd.size() * one / apart):.2f}x")
        # The last to arrive waits for nobody.
        cells += [f"{each.mean() / steps.mean():.1%}" for each in (exchanges, exchanges.min(0))]
        print(f"| {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, nargs="+", default=[2], help="default: 2")
    parser.add_argument("--workload", choices=WORKLOADS, default="cnn")
    parser.add_argument("--evaluator", default="opencl")
    parser.add_argument("--turns", type=int, default=100, help="default: %(default)s")
    parser.add_argument("--bind-to", default="hwthread", help="what mpiexec gives each rank (default: %(default)s)")
    parser.add_argument("--as-rank", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_rank:
        measure_as_a_rank(options)
        return

    mpiexec = shutil.which("mpiexec", path=Path(sys.executable).parent) or "mpiexec"
    program = [sys.executable, __file__, "--as-rank", *sys.argv[1:]]
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|", flush=True)
    for ranks in options.ranks:
        command = [mpiexec, "-n", str(ranks), "-bind-to", options.bind_to, *program]
        subprocess.run(command, env=os.environ | dict.fromkeys(ONE_THREAD, "1"), check=True)


if __name__ == "__main__":
    main()
