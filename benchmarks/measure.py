"""Times one library on one workload. `train_step.py` calls it in a process of its own."""

import importlib.util
import itertools
import resource
import statistics
import time

from workloads import WORKLOADS

# Each library's module, function and arguments, and the package that it needs.
LIBRARIES = {
    "opencl": ("with_graphs", "tensor_stream", ["opencl"], "ts_opencl"),
    "reference": ("with_graphs", "tensor_stream", ["reference"], "ts_reference"),
    "tensorflow": ("with_graphs", "tensorflow", [], "tensorflow"),
    "pytorch": ("with_pytorch", "pytorch", [False], "torch"),
    "cuda-graph": ("with_pytorch", "pytorch", [True], "torch"),
    "jax": ("with_jax", "jitted", [], "jax"),
}


def measure(library: str, workload: str, seconds: float) -> dict[str, object]:
    module, function, arguments, package = LIBRARIES[library]
    if importlib.util.find_spec(package) is None:
        return {"missing": package}
    step, version = getattr(importlib.import_module(module), function)(WORKLOADS[workload], *arguments)
    # The first steps repeat one batch, so that the loss moves far enough to tell a wrong update from a right one.
    data = WORKLOADS[workload].batches(16)
    batches = itertools.chain(data[:1] * 11, itertools.cycle(data))

    def timed() -> tuple[float, float]:
        batch, start = next(batches), time.perf_counter()
        loss = step(*batch)
        return time.perf_counter() - start, loss

    first_steps = [timed() for _ in range(11)]
    times, end = [], time.perf_counter() + seconds
    while len(times) < 10 or time.perf_counter() < end:
        times.append(timed()[0])
    return {
        "version": version,
        "first": first_steps[0][0],
        "loss": first_steps[-1][1],
        "memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10,  # in MiB, on Linux
        "step": statistics.median(times),
    }
