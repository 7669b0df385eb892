"""What half precision changes: a step's time and scratch memory, and with --steps, how far bert's loss strays."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np

import networks
from harness import Interpreter, Timer, called_apart, in_turns, ratio, timer_of
from whole_networks import graph_step, pytorch_step

PRECISIONS = ("float32", "bfloat16", "float16")


def prepare(name: str, sizes: str, precision: str) -> tuple[Timer, int]:
    import tensor_stream as tf

    size = networks.SIZES[sizes][name]
    inputs, labels, fetches = networks.build(tf, name, size)
    feeds = dict(zip((inputs, labels), networks.batch_for(name, size)))
    session = tf.Session(precision=precision)
    session.run(tf.global_variables_initializer())
    session.run(fetches, feeds)
    return timer_of(lambda: session.run(fetches, feeds)), session.explain(fetches, feeds).scratch_bytes


def compare_steps(name: str, sizes: str, turns: int) -> None:
    with ExitStack() as stack:
        rivals = {precision: stack.enter_context(Interpreter()) for precision in PRECISIONS}
        scratch = {key: rival.prepare("half_precision:prepare", name, sizes, key) for key, rival in rivals.items()}
        times = in_turns(rivals, turns)
    for key in PRECISIONS:
        speed = f"{np.median(times[key]) * 1e3:8.1f} ms {ratio(times[key], times['float32']):5.2f}x"
        memory = f"{scratch[key] / 2**20:8.0f} MiB {scratch[key] / scratch['float32']:5.2f}x"
        print(f"{name:9} {key:8} {speed} {memory}", flush=True)


def losses(library: str, sizes: str, precision: str, steps: int) -> list[float]:
    """Of bert, which learns to name each word's successor in the vocabulary, from new text at each step."""
    os.environ["TS_PRECISION"], size = precision, networks.SIZES[sizes]["bert"]
    step = pytorch_step("bert", size, precision) if library == "pytorch" else graph_step(library, "bert", size)
    texts = np.random.default_rng(0).integers(0, networks.WORDS, (steps, size.batch, size.length))
    return [step(words, (words + 1) % networks.WORDS) for words in texts]


def compare_losses(options: argparse.Namespace) -> None:
    def curve(library: str, precision: str) -> np.ndarray:
        python = options.peers if library == "pytorch" else sys.executable
        return np.array(called_apart(python, "half_precision:losses", library, options.sizes, precision, options.steps))

    for library in ("tensor_stream", "pytorch"):
        with ThreadPoolExecutor() as pool:
            full, half = pool.map(curve, [library] * 2, PRECISIONS[:2])
        gaps = abs(half - full)
        print(
            f"{library:13} falls from {full[0]:.4f} to {full[-1]:.4f}, and to {half[-1]:.4f} in bfloat16; "
            f"the mean gap is {gaps.mean():.2e}, and the largest {gaps.max():.2e}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="*", choices=networks.NETWORKS, default=list(networks.NETWORKS))
    parser.add_argument("--sizes", choices=networks.SIZES, default="cpu")
    parser.add_argument("--steps", type=int, default=0, help="to train bert for, here and in PyTorch")
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON", help="the interpreter that has PyTorch")
    parser.add_argument("--turns", type=int, default=7)
    options = parser.parse_args()
    for name in options.networks:
        compare_steps(name, options.sizes, options.turns)
    if options.steps:
        compare_losses(options)


if __name__ == "__main__":
    main()
