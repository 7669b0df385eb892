"""Long runs on OpenCL, which must stay flat in memory and quick to build. It exits with 1 if one does not.

Linux only, as it reads the process's memory from /proc. Set POCL_CACHE_DIR to an empty folder for a cold cache.
"""

import argparse
import gc
import os
import random
import resource
import signal
import sys
import threading
from pathlib import Path

import numpy as np

import tensor_stream as tf
from tensor_stream._src.plugins.registry import installed
from ts_opencl.runtime.driver import Driver
from with_graphs import build
from workloads import WORKLOADS, Workload

MIB = 2**20
SMALL = Workload(8, (16,), (16,))


def driver() -> Driver:
    device = installed().best_device("opencl")
    return device.evaluator._targets[device].driver


def memory() -> np.ndarray:
    """The bytes that are in use on the host, and on the device."""
    gc.collect()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return np.array([pages * resource.getpagesize(), driver().heap.in_use])


def growth(before: np.ndarray, most_on_host: int, most_on_device: int) -> tuple[str, bool]:
    host, device = memory() - before
    return f"host {host / MIB:+.1f} MiB, device {device:+,} bytes", host <= most_on_host and device <= most_on_device


def opened() -> tf.Session:
    session = tf.Session(evaluator="opencl")
    session.run(tf.get_collection("initializer"))
    return session


def model(workload: Workload) -> tuple[list, dict]:
    images, labels, fetches = build(tf, workload)
    tf.add_to_collection("initializer", tf.global_variables_initializer())
    return fetches, dict(zip((images, labels), workload.batches(1)[0]))


def steps() -> tuple[str, bool]:
    fetches, feeds = model(SMALL)
    with opened() as session:
        for step in range(101_000):
            session.run(fetches, feeds)
            if step == 1000:
                before = memory()
        report, is_flat = growth(before, 2 * MIB, 0)
    return f"100,000 steps: {report}", is_flat


def sessions() -> tuple[str, bool]:
    fetches, feeds = model(SMALL)
    for count in range(1050):
        with opened() as session:
            session.run(fetches, feeds)
        if count == 50:
            before = memory()
    report, is_flat = growth(before, 4 * MIB, 0)
    return f"1,000 sessions: {report}", is_flat


def batch_sizes() -> tuple[str, bool]:
    """Building is what a first pass takes beyond a second one."""
    fetches, feeds = model(WORKLOADS["mlp"])
    with opened() as session:
        session.run(fetches, feeds)
        before, built, seconds = memory(), len(driver().programs._built), []
        for _ in range(2):
            start = sum(os.times()[:4])
            for size in range(1, 201):
                session.run(fetches, {x: np.resize(data, (size, data.shape[1])) for x, data in feeds.items()})
            seconds.append(sum(os.times()[:4]) - start)
        report, is_bounded = growth(before, 300 * MIB, 32 * MIB)
    builds, building = len(driver().programs._built) - built, seconds[0] - seconds[1]
    return f"200 batch sizes: {builds} more kernels in {building:.1f} s of CPU; {report}", is_bounded and building <= 10


def interrupts() -> tuple[str, bool]:
    """Counters on the device and on the host must agree, wherever Ctrl-C arrives."""
    counters = [tf.Variable(tf.zeros([size])) for size in (3, 50_000)]
    with tf.device("/ts:reference:0"):
        counters.append(tf.Variable(tf.zeros([3])))
    step, torn = [counter.assign_add(tf.ones_like(counter)).op for counter in counters], 0
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tf.Session(evaluator="opencl") as session:
        session.run(tf.global_variables_initializer())
        session.run(step)  # a press ends a build too, and none would fit between two
        for _ in range(1000):
            try:
                threading.Timer(random.uniform(0.001, 0.005), os.kill, (os.getpid(), signal.SIGINT)).start()
                while True:
                    session.run(step)
            except KeyboardInterrupt:
                torn += len(np.unique(np.concatenate(session.run(counters)))) > 1
    return f"1,000 presses of Ctrl-C: {torn} left half a step", not torn


if __name__ == "__main__":
    trials = {trial.__name__: trial for trial in (steps, sessions, batch_sizes, interrupts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=trials, default=list(trials))
    verdicts = []
    for name in parser.parse_args().only:
        with tf.Graph().as_default():
            report, has_passed = trials[name]()
        print(report if has_passed else f"{report}  FAILED", flush=True)
        verdicts.append(has_passed)
    sys.exit(not all(verdicts))
