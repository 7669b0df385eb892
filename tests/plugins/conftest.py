import os
import re
import subprocess
import sys
from pathlib import Path

import pytest


class Stranger:
    """Works in an empty folder, with packages of their own beside the environment's."""

    def __init__(self, folder):
        self.folder, self.site = folder, folder / "site"

    def python(self, *arguments, **variables):
        paths = [str(self.site), str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "COLUMNS": "200"} | variables
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, encoding="utf-8")

    def output(self, *arguments, **variables):
        finished = self.python(*arguments, **variables)
        assert finished.returncode == 0, finished.stdout[-6000:] + finished.stderr[-3000:]
        return finished.stdout

    def install(self, *projects):
        alone = ["--no-deps", "--no-build-isolation", "--no-index", "--no-compile"]
        self.output("-m", "pip", "install", *alone, "--target", self.site, *projects)

    def conformance(self, *options, fails=False):
        """The suite's output."""
        command = ["-m", "pytest", "-q", "-W", "error", "--tb=short", "--pyargs", "tensor_stream.testing", *options]
        if not fails:
            return self.output(*command)
        finished = self.python(*command)
        assert finished.returncode != 0, finished.stdout[-3000:]
        return finished.stdout + finished.stderr

    def report(self, *options):
        """The lists at the end of a run that passes, by heading."""
        lines = self.conformance(*options).replace("\n    ", " ")
        return {heading: text.split(", ") for heading, text in re.findall(r"^([A-Z][a-z ]+): (.*)", lines, re.M)}


@pytest.fixture
def stranger(tmp_path):
    return Stranger(tmp_path)


@pytest.fixture(scope="module")
def lasting_stranger(tmp_path_factory):
    return Stranger(tmp_path_factory.mktemp("stranger"))
