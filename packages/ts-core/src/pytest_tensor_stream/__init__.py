"""Gives pytest the conformance suite's options.

pytest loads this for every project in the environment. So it stands outside `tensor_stream`, imports nothing, and adds
no option, which might clash with a project's own, unless the command names the suite.
"""

from typing import Any


def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> None:
    if any(argument.startswith("tensor_stream.testing") for argument in args):
        early_config.pluginmanager.import_plugin("tensor_stream.testing.conformance.plugin")
