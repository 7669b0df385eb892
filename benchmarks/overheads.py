"""What comes before the first step: importing, and building, differentiating and planning a chain of operations."""

import functools
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time

from harness import called_apart, timer_of


def chain(length):
    import tensor_stream as tf

    times = [time.perf_counter()]
    y = x = tf.placeholder(tf.float32, [None])
    weight = tf.Variable(1.0)
    for _ in range(length // 2):
        y = tf.sin(y * weight)
    times.append(time.perf_counter())
    grads, session = tf.gradients(y, [x, weight]), tf.Session(evaluator="reference")
    times.append(time.perf_counter())
    session.run(weight.initializer)
    session.run(grads, {x: [1, 2]})
    times.append(time.perf_counter())
    return len(x.graph.get_operations()), *(later - earlier for earlier, later in itertools.pairwise(times))


def import_beyond_numpy():
    """With bytecode cached for both, as pip leaves it."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        commands = ([sys.executable, "-c", f"import {module}"] for module in ("numpy", "tensor_stream"))
        numpy, ours = (timer_of(functools.partial(subprocess.check_call, each, env=environment)) for each in commands)
        return statistics.median(ours() - numpy() for _ in range(21))


def main():
    print(f"import tensor_stream takes {import_beyond_numpy():.3f} s more than import numpy\n")
    print(f"{'chain':>8} {'with gradients':>15} {'build, s':>9} {'differentiate':>14} {'plan and run':>13}")
    for length in (1_668, 10_000, 100_000):
        print(
            "{:8,} {:15,} {:9.2f} {:14.2f} {:13.2f}".format(
                length, *called_apart(sys.executable, "overheads:chain", length)
            )
        )


if __name__ == "__main__":
    main()
