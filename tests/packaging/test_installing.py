"""The distributions, built and installed outside the checkout.

pip gets no index, so a command that left a distribution for it to find would fail. Third-party requirements are linked
in from this environment, and only those that the distributions declare.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from support import ROOT

pytestmark = pytest.mark.slow

PACKAGES = {
    "ts-core": "tensor_stream",
    "ts-reference": "ts_reference",
    "ts-opencl": "ts_opencl",
    "ts-mpi": "ts_mpi",
    "ts-onnx": "ts_onnx",
    "ts-keras": "keras_tensorstream",
}
VARIABLES = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "PYTHON", "GIT_"))}
VARIABLES |= {"PIP_CONFIG_FILE": os.devnull, "PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_CACHE_DIR": "1"}

TRAINING = """
import sys
import tensor_stream as tf

assert tf.__file__.startswith(sys.prefix)
x, weights = tf.placeholder(tf.float32, [None, 2]), tf.Variable([[0.0], [0.0]])
step = tf.train.GradientDescentOptimizer(0.25).minimize(tf.reduce_sum(tf.square(x @ weights - [[3], [4]])))
print("built")
with tf.Session(evaluator=(sys.argv[1:] or [None])[0]) as session:
    session.run(weights.initializer)
    for _ in range(40):
        session.run(step, {x: [[1, 0], [0, 1]]})
    print(session.run(weights).round(3).tolist(), *session.explain(step, {x: [[1, 0], [0, 1]]}).devices)
"""

ONNX = """
import tensor_stream as tf
import ts_onnx

x = tf.placeholder(tf.float32, [None], "x")
ts_onnx.export(tf.Session(), x, {"y": tf.nn.relu(x)}, "model.onnx")
loaded = tf.Session(graph=tf.load_graph("model.onnx"))
print(loaded.run("y:0", {"x:0": [-1, 2]}), ts_onnx.backend.run_model("model.onnx", [[3]]).y)
"""

KERAS = """
import numpy as np
import tensorflow as tf

model = tf.keras.Sequential([tf.keras.layers.Dense(1, use_bias=False)])
model.compile(tf.keras.optimizers.SGD(0.5), "mse")
model.fit(np.eye(2), np.array([3.0, 4.0]), epochs=30, verbose=0)
print(tf.keras.config.backend(), model.get_weights()[0].round(3).tolist())
"""


def run(*command, folder, status=0):
    finished = subprocess.run(command, cwd=folder, env=VARIABLES, capture_output=True, encoding="utf-8")
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished.stdout + finished.stderr


def project(name):
    return tomllib.loads((ROOT / "packages" / name / "pyproject.toml").read_text(encoding="utf-8"))["project"]


class Environment:
    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.folder, self.site = folder, Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
        (folder / "train.py").write_text(TRAINING)

    def link(self, requirements):
        for requirement in map(Requirement, requirements):
            if requirement.name not in PACKAGES and (not requirement.marker or requirement.marker.evaluate()):
                found = metadata.distribution(requirement.name)
                for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
                    if not (self.site / top).exists():
                        (self.site / top).symlink_to(found.locate_file(top))
                self.link(found.requires or [])

    def install(self, sources):
        for name in sources:
            self.link(project(name)["dependencies"])
        pip = sys.executable, "-m", "pip", "--python", self.folder / "bin" / "python"
        run(*pip, "install", "--no-index", "--no-build-isolation", *sources.values(), folder=self.folder)

    def __call__(self, program, *arguments, status=0):
        return run(self.folder / "bin" / program, *arguments, folder=self.folder, status=status)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """By name, a folder with the distribution's sdist, and the wheel that was built from that sdist."""
    folders = {name: tmp_path_factory.mktemp(name) for name in PACKAGES}
    for name, folder in folders.items():
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", ".", ROOT / "packages" / name, folder=folder)
    return folders


@pytest.mark.parametrize(("name", "package"), PACKAGES.items())
def test_a_distribution_holds_its_own_files_and_no_others(built, name, package):
    stem, sources = f"{name.replace('-', '_')}-{project(name)['version']}", ROOT / "packages" / name / "src"
    files = (path for path in sources.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    with zipfile.ZipFile(built[name] / f"{stem}-py3-none-any.whl") as wheel:
        held = set(wheel.namelist())
    assert {each for each in held if ".dist-info/" not in each} == {f.relative_to(sources).as_posix() for f in files}
    assert {f"{package}/py.typed", f"{stem}.dist-info/licenses/LICENSE"} <= held
    with tarfile.open(built[name] / f"{stem}.tar.gz") as sdist:
        assert {f"{stem}/LICENSE", f"{stem}/README.md"} <= set(sdist.getnames())


def test_wheels_from_core_alone_to_opencl(built, tmp_path):
    wheels, environment = {name: next(built[name].glob("*.whl")) for name in PACKAGES}, Environment(tmp_path)

    environment.install({"ts-core": wheels["ts-core"]})
    output = environment("python", "train.py", status=1)
    assert output.startswith("built\n")
    assert "NotFoundError: running a graph needs an evaluator: install ts-reference" in output
    report = environment("tensor-stream", "devices", status=1)
    assert report.startswith(f"ts-core {project('ts-core')['version']}")
    assert "install ts-reference" in report
    assert "pip install absl-py" in environment("python", "-c", "import tensor_stream as tf; tf.flags", status=1)

    environment.install({"ts-reference": wheels["ts-reference"]})
    assert "No module named 'pyopencl'" in environment("python", "-c", "import pyopencl", status=1)
    assert environment("python", "train.py") == "built\n[[3.0], [4.0]] /ts:reference:0\n"
    assert environment("tensor-stream", "run", "train.py") == "built\n[[3.0], [4.0]] /ts:reference:0\n"

    (tmp_path / "model.onnx").write_bytes(b"\x08\x07\x12\x04test")
    assert "an ONNX model, which ts-onnx loads" in environment("tensor-stream", "inspect", "model.onnx", status=1)
    environment.install({"ts-onnx": wheels["ts-onnx"]})
    assert environment("python", "-c", ONNX) == "[0. 2.] [3.]\n"
    assert environment("tensor-stream", "convert", "model.onnx", "copy.onnx").startswith("Wrote copy.onnx")

    environment.install({"ts-keras": wheels["ts-keras"]})
    (tmp_path / "fit.py").write_text(KERAS)
    assert environment("tensor-stream", "run", tmp_path / "fit.py") == "tensorstream [[3.0], [4.0]]\n"

    environment.install({"ts-opencl": wheels["ts-opencl"]})
    assert environment("python", "train.py", "opencl") == "built\n[[3.0], [4.0]] /ts:opencl:0\n"


def test_the_root_package_offers_every_extra_of_core():
    offered = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["optional-dependencies"]
    for extra in project("ts-core")["optional-dependencies"]:
        assert offered[extra] == [f"ts-core[{extra}] @ {{root:uri}}/packages/ts-core"]


def test_a_git_url(tmp_path):
    repository, environment = tmp_path / "repository", Environment(tmp_path / "environment")
    shutil.copytree(ROOT / "packages", repository / "packages", ignore=shutil.ignore_patterns("__pycache__"))
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"
    for arguments in ("init", "add .", "commit --message packages"):
        run(*git, *arguments.split(), folder=repository)
    environment.link(["hatchling"])
    environment.install({name: f"git+{repository.as_uri()}#subdirectory=packages/{name}" for name in PACKAGES})
    shutil.rmtree(repository)
    assert environment("python", "train.py", "opencl") == "built\n[[3.0], [4.0]] /ts:opencl:0\n"
    assert environment("python", "-c", ONNX) == "[0. 2.] [3.]\n"
