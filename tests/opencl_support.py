"""What the tests of drivers share."""

import os
import subprocess
import sys
import textwrap

from support import ROOT
from tensor_stream._src.plugins.registry import installed

CONFORMANCE = ["--pyargs", "tensor_stream.testing", "--evaluator", "opencl", "--no-fallback"]
RUSTICL = {"RUSTICL_ENABLE": "llvmpipe", "OCL_ICD_VENDORS": "rusticl.icd"}

_PRELUDE = "import numpy as np, pytest, tensor_stream as tf\nsession = tf.Session(evaluator='opencl')\n"


def first_device():
    return installed().best_device("opencl")


def first_target():
    device = first_device()
    return device.evaluator._targets[device]


def start(code, under=(), **environment):
    """A program in a process of its own, since drivers read their settings once. It has `np`, `tf` and a `session`."""
    command = [*under, sys.executable, "-W", "error", "-c", _PRELUDE + textwrap.dedent(code)]
    return _started(command, environment)


def start_tests(*arguments, under=(), **environment):
    options = ["-q", "--tb=short", "-p", "no:cacheprovider"]
    return _started([*under, sys.executable, "-m", "pytest", *options, *arguments], environment)


def _started(command, environment):
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    return subprocess.Popen(
        command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def finish(process):
    """Its output, once it has succeeded."""
    with process:
        try:
            output, _ = process.communicate(timeout=3600)
        finally:
            process.kill()
    assert process.returncode == 0, output[-6000:]
    return output
