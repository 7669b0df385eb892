"""What the benchmarks share: timing a function, and calling one in a process of its own."""

import importlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any


def median_seconds(step: Callable[[], object], seconds: float, least: int = 5) -> float:
    times, end = [], time.perf_counter() + seconds
    while len(times) < least or time.perf_counter() < end:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def called_apart(python: str, module: str, function: str, *arguments: Any) -> Any:
    """`function(*arguments)` from one of these modules, in another interpreter. Both ways, values travel as JSON."""
    # These two, where a machine sets them, hold NumPy back.
    environment = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    command = [python, __file__, module, function, json.dumps(arguments)]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    if finished.returncode:
        sys.exit(f"{module}.{function}{arguments} failed:\n{finished.stderr}")
    return json.loads(finished.stdout.splitlines()[-1])


if __name__ == "__main__":
    print(json.dumps(getattr(importlib.import_module(sys.argv[1]), sys.argv[2])(*json.loads(sys.argv[3]))))
