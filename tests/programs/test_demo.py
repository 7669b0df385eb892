import os
import re
import subprocess
import sys

import pytest

import tensor_stream as tf
from support import ROOT

pytestmark = pytest.mark.slow


def demo(tmp_path, *arguments, **environment):
    command = [sys.executable, ROOT / "samples/mnist_cnn.py", *arguments]
    return subprocess.run(command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True)


def accuracy(output):
    return float(re.search(r"Test accuracy: ([\d.]+)%", output)[1])


# Runs a sample as if only ts-core and ts-reference were installed.
WITHOUT_THE_REST = """
import runpy, sys
sys.modules.update(dict.fromkeys(["ts_opencl", "pyopencl", "matplotlib", "tqdm", "tensorflow"]))
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def test_the_demo_learns_on_opencl_and_its_frozen_graph_classifies_on_numpy(tmp_path):
    finished = demo(tmp_path, "--steps", "150", "--save", "out/model")
    assert re.findall(r"Device: (\S+)", finished.stdout) == ["/ts:opencl:0"], finished.stderr
    assert accuracy(finished.stdout) > 78
    assert "images/s" in finished.stderr
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")

    folder = tmp_path / "out/model"
    assert "example.png, a boot, is classified as: boot" in finished.stdout
    assert tf.train.latest_checkpoint(folder) == str(folder / "model-150")
    command = [sys.executable, "-c", WITHOUT_THE_REST, ROOT / "samples/classify.py", "frozen.pb", "example.png"]
    classified = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert classified.stdout.startswith("example.png: boot"), classified.stderr


def test_without_a_driver_it_says_so_and_runs_on_numpy(tmp_path):
    finished = demo(tmp_path, "--steps", "1", OCL_ICD_VENDORS=str(tmp_path))
    assert "reference evaluator" in finished.stdout, finished.stderr
    assert "pocl-opencl-icd" in finished.stdout
    assert accuracy(finished.stdout) > 5
