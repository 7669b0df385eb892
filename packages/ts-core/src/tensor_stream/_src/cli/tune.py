"""Find the fastest ways to run ops on a device, and keep them for later runs.

It times the ops of common networks, or those of a program. That really runs, until it ends or a quarter of the time has
passed. Each candidate's results are checked.
"""

import _thread
import argparse
import math
import threading
from contextlib import suppress
from functools import partial

from ..plugins.evaluator import Device
from . import run
from .devices import device_named


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="a name such as /gpu:0 (default: the device that takes large work)")
    parser.add_argument("--seconds", type=float, default=300, help="how long it may take (default: %(default)s)")
    parser.add_argument("program", nargs=argparse.REMAINDER, metavar="SCRIPT", help="a Python file, and its arguments")


def main(arguments: argparse.Namespace) -> None:
    if not 0 < arguments.seconds < math.inf:
        raise ValueError(f"--seconds must be a positive number, not {arguments.seconds}")
    device = device_named(arguments.device)
    work = partial(_run_briefly, arguments) if arguments.program else partial(_plan_common_layers, device)
    print(f"Tuning {device!r} for up to {arguments.seconds:g} s", flush=True)
    for line in device.evaluator.tune(device, work, arguments.seconds):
        print(line, flush=True)


def _run_briefly(arguments: argparse.Namespace) -> None:
    timer = threading.Timer(arguments.seconds / 4, _thread.interrupt_main)
    timer.start()
    try:
        with suppress(SystemExit):
            if run.main(arguments):
                raise ValueError(f"{arguments.program[0]} failed, so nothing was tuned")
    except KeyboardInterrupt:
        if timer.is_alive() and not timer.finished.wait(0.1):  # then it was the user's
            raise
    finally:
        timer.cancel()


def _plan_common_layers(device: Device) -> None:
    """Those of ResNet-50 and of BERT, with their gradients."""
    import tensor_stream as tf

    batch = 32 if device.kind == "gpu" else 4

    def variable(*shape: int) -> tf.Tensor:
        return tf.Variable(tf.zeros(shape)).value()

    with tf.Graph().as_default(), tf.device(device.name):
        results = [variable(128 * batch, a) @ variable(a, b) for a, b in ((768, 768), (768, 3072), (3072, 768))]
        for side, width in ((56, 64), (28, 128), (14, 256), (7, 512)):
            x = variable(batch, side, side, 4 * width)
            for taps, channels in ((1, width), (3, width), (1, 4 * width)):
                x = tf.nn.conv2d(x, variable(taps, taps, int(x.shape[3]), channels), 1, "SAME")
                x = tf.nn.fused_batch_norm(x, variable(channels), variable(channels))[0]
            results.append(x)
        gradients = tf.gradients([tf.square(each) for each in results], tf.trainable_variables())
        for precision in ("float32", "bfloat16"):
            tf.Session(evaluator=device.evaluator.name, precision=precision).explain(gradients)
