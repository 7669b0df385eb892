import os
import re
import subprocess
import sys

from support import ROOT


def demo(tmp_path, *arguments, **environment):
    command = [sys.executable, ROOT / "samples/mnist_cnn.py", *arguments]
    return subprocess.run(command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True)


def accuracy(output):
    return float(re.search(r"Test accuracy: ([\d.]+)%", output)[1])


def test_the_demo_learns_on_opencl(tmp_path):
    finished = demo(tmp_path, "--steps", "150")
    assert re.findall(r"Device: (\S+)", finished.stdout) == ["/ts:opencl:0"], finished.stderr
    assert accuracy(finished.stdout) > 78
    assert "images/s" in finished.stderr
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")


def test_without_a_driver_it_says_so_and_runs_on_numpy(tmp_path):
    finished = demo(tmp_path, "--steps", "1", OCL_ICD_VENDORS=str(tmp_path))
    assert "reference evaluator" in finished.stdout, finished.stderr
    assert "pocl-opencl-icd" in finished.stdout
    assert accuracy(finished.stdout) > 5
