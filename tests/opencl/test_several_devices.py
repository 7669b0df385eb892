"""In processes of their own, since PoCL reads its list of devices once."""

import os
import re
import subprocess
import sys

from support import ROOT


def with_two_devices(*arguments):
    environment = os.environ | {"POCL_DEVICES": "pthread pthread"}
    finished = subprocess.run([sys.executable, *arguments], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def test_a_split_model_trains_to_the_same_weights():
    devices = "/ts:opencl:0", "/ts:opencl:1", "/ts:reference:0"
    assert "differ by" in with_two_devices("tests/opencl/split_model.py", *devices)


def test_the_multi_device_sample():
    output = with_two_devices("samples/multi_device.py", "--size", "300", "--exponents", "3", "4")
    assert "On /ts:opencl:0 and /ts:opencl:1" in output
    assert float(re.search(r"difference: (\S+)", output)[1]) < 1e-6


def test_the_towers_sample():
    assert float(re.search(r"accuracy: (\S+)%", with_two_devices("samples/towers.py", "--steps", "60"))[1]) > 78
