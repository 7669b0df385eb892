"""Times a training step of whole networks beside TensorFlow and PyTorch, and the wait for our first step."""

import argparse
import os
import sys
import tempfile
import time
from contextlib import ExitStack
from typing import Any

import numpy as np

import networks
from harness import Interpreter, Timer, in_turns, speed_columns, timer_of
from with_graphs import library_named
from workloads import Step

# Relative, after one update. Later ones amplify rounding: after two, TensorFlow and PyTorch are 3% apart on resnet50.
LOSS_TOLERANCE = 0.01


def graph_step(library: str, name: str, size: networks.Size) -> Step:
    tf = library_named(library)
    inputs, labels, fetches = networks.build(tf, name, size)
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return lambda x, y: float(session.run(fetches, {inputs: x, labels: y})[0])


def pytorch_step(name: str, size: networks.Size, precision: str) -> Step | None:
    import torch

    from networks_in_pytorch import NETWORKS, Parameters
    from with_pytorch import best_device, training_step

    if name not in NETWORKS:
        return None
    parameters, batch = Parameters(device := best_device()), networks.batch_for(name, size)

    def loss(inputs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        parameters.rewind()
        with torch.autocast(device, torch.bfloat16, enabled=precision == "bfloat16", cache_enabled=False):
            return torch.nn.functional.cross_entropy(NETWORKS[name](parameters, inputs, size), labels.view(-1))

    loss(*(torch.from_numpy(part).to(device) for part in batch))
    trained = [each for each in parameters.all if each.requires_grad]
    return training_step(loss, trained, 1e-4, batch if device == "cuda" else None)


def prepare(
    library: str, name: str, sizes: str, precision: str, cache: str
) -> tuple[Timer | None, dict[str, Any] | None]:
    if library == "tensor_stream":
        os.environ |= {
            "POCL_CACHE_DIR": cache,
            "TS_OPENCL_CACHE": cache,
            "CUDA_CACHE_PATH": cache,
            "TS_PRECISION": precision,
        }
    size, start = networks.SIZES[sizes][name], time.perf_counter()
    step = pytorch_step(name, size, precision) if library == "pytorch" else graph_step(library, name, size)
    batch = networks.batch_for(name, size)
    if step is None:
        return None, None
    step(*batch)
    first = time.perf_counter() - start
    return timer_of(lambda: step(*batch)), {"first": first, "loss": step(*batch)}


def compare(name: str, options: argparse.Namespace) -> bool:
    """Prints a row for each library, and says whether their losses agree."""
    rivals, facts = {}, {}
    with tempfile.TemporaryDirectory() as cache, ExitStack() as stack:
        with Interpreter() as interpreter:
            cold = interpreter.prepare(
                "whole_networks:prepare", "tensor_stream", name, options.sizes, options.precision, cache
            )["first"]
        for library in ("tensor_stream", *options.libraries):
            interpreter = stack.enter_context(Interpreter(options.peers if rivals else sys.executable))
            if found := interpreter.prepare(
                "whole_networks:prepare", library, name, options.sizes, options.precision, cache
            ):
                rivals[library], facts[library] = interpreter, found
        times = in_turns(rivals, options.turns)
    peers = list(times.values())[1:]
    for library, found in facts.items():
        first = f"{cold:6.1f}" if library == "tensor_stream" else " " * 6
        speed = speed_columns(times[library], *peers)
        print(f"{name:9} {library:13} {speed} {first} {found['first']:6.1f} {found['loss']:9.4f}", flush=True)
    losses = [found["loss"] for found in facts.values()]
    return np.allclose(losses, losses[:1], rtol=LOSS_TOLERANCE, atol=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=networks.NETWORKS, default=list(networks.NETWORKS))
    parser.add_argument("--sizes", choices=networks.SIZES, default="cpu")
    parser.add_argument("--precision", choices=["float32", "bfloat16"], default="float32", help="ours and PyTorch's")
    parser.add_argument("--libraries", nargs="*", choices=["tensorflow", "pytorch"], default=["tensorflow", "pytorch"])
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON", help="the interpreter that has the peers")
    parser.add_argument("--turns", type=int, default=7)
    options = parser.parse_args()
    print(f"{'':23}  µs a step  best peer   cold   warm      loss   (seconds from an empty graph to step one's end)")
    if disagreeing := [name for name in options.networks if not compare(name, options)]:
        sys.exit(f"the losses differ by more than {LOSS_TOLERANCE:.0%} on {', '.join(disagreeing)}")


if __name__ == "__main__":
    main()
