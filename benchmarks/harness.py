"""What the benchmarks share: timing a function, and having libraries take short turns in processes of their own.

A shared machine's speed changes within seconds. So a ratio is the median over turns of neighbouring turns' ratios.
"""

import importlib
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

Timer = Callable[[], float]  # does the work once, and gives its seconds

_TURN = 0.1  # in seconds


def timer_of(step: Callable[[], object]) -> Timer:
    def timer() -> float:
        start = time.perf_counter()
        step()
        return time.perf_counter() - start

    return timer


def median_seconds(timer: Timer, seconds: float = _TURN) -> float:
    times, end = [], time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        times.append(timer())
    return statistics.median(times)


class Interpreter:
    """Another Python. It is stopped between calls, so that its spinning threads take no time from a rival."""

    def __init__(self, python: str = sys.executable) -> None:
        # These two, where a machine sets them, hold NumPy back.
        environment = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log}
        self._process = subprocess.Popen([python, __file__], env=environment, text=True, **pipes)

    def call(self, function: str, *arguments: Any) -> Any:
        """The result of "module:function", from one of these modules. Both ways, values travel as JSON."""
        return self._ask("call", function, arguments)

    def prepare(self, function: str, *arguments: Any) -> Any:
        """Like `call`, for a function that gives a timer before its result. `turn` then uses that timer."""
        return self._ask("prepare", function, arguments)

    def turn(self) -> float:
        return self._ask("turn", None, ())

    def _ask(self, *request: Any) -> Any:
        self._process.send_signal(signal.SIGCONT)
        print(json.dumps(request), file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            self._log.seek(0)
            sys.exit(f"{request} failed:\n{self._log.read()}")
        self._process.send_signal(signal.SIGSTOP)
        return json.loads(answer)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.send_signal(signal.SIGCONT)
        self._process.communicate()
        self._log.close()


def called_apart(python: str, function: str, *arguments: Any) -> Any:
    with Interpreter(python) as interpreter:
        return interpreter.call(function, *arguments)


def in_turns(rivals: Mapping[str, Interpreter], turns: int) -> dict[str, np.ndarray]:
    """Each rival's seconds in each of its turns."""
    return dict(zip(rivals, np.transpose([[rival.turn() for rival in rivals.values()] for _ in range(turns)])))


def ratio(times: np.ndarray, *peers: np.ndarray) -> float:
    """To the fastest of the peers."""
    return float(np.median(times / min(peers, key=np.median)))


def speed_columns(times: np.ndarray, *peers: np.ndarray) -> str:
    """The median in µs, and the ratio if there is a peer."""
    share = f"{ratio(times, *peers):.2f}x" if peers else ""
    return f"{np.median(times) * 1e6:10,.0f} {share:>10}"


def _serve() -> None:
    with os.fdopen(os.dup(1), "w") as answers:
        os.dup2(2, 1)  # libraries print
        timer = None
        for verb, function, arguments in map(json.loads, sys.stdin):
            if verb == "turn":
                answer = median_seconds(timer)
            else:
                module, name = function.split(":")
                answer = getattr(importlib.import_module(module), name)(*arguments)
                if verb == "prepare":
                    timer, answer = answer
            print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    _serve()
