import signal

import pytest

import tensor_stream as tf
from support import CheckedSession
from tensor_stream._src.runtime import plans
from ts_opencl.runtime import replay


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the slow suites, as CI does")


def pytest_configure():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts a background job with Ctrl-C ignored


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """A slow test runs under --slow, or if it is chosen by its file, its name, -k or `-m slow`."""
    named = {(config.invocation_params.dir / argument.partition("::")[0]).resolve() for argument in config.args}
    wants_slow = config.getoption("--slow", False) or config.getoption("-k") or config.getoption("-m") == "slow"
    for item in items:
        if item.get_closest_marker("slow") and not wants_slow and item.path.resolve() not in named:
            item.add_marker(pytest.mark.skip(reason="slow: give --slow, or name its file"))
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if "opencl" in item.fixturenames or parameters.get("session") == "opencl":
            item.add_marker(pytest.mark.on_device)


@pytest.fixture(autouse=True)
def graph(monkeypatch):
    monkeypatch.delenv("TS_EVALUATOR", raising=False)
    with tf.Graph().as_default() as graph:
        yield graph


@pytest.fixture(params=["reference", "opencl"])
def session(request, graph):
    """A session on each evaluator in turn."""
    with CheckedSession(request.param) as session:
        yield session


@pytest.fixture
def opencl(graph):
    with CheckedSession("opencl") as session:
        yield session


@pytest.fixture
def reference(graph):
    with CheckedSession("reference") as session:
        yield session


@pytest.fixture
def planned(monkeypatch):
    """The stages that sessions plan during the test."""
    stages, executable = [], plans.Executable
    monkeypatch.setattr(plans, "Executable", lambda stage, *rest: stages.append(stage) or executable(stage, *rest))
    return stages


@pytest.fixture
def compiled(monkeypatch):
    """All that is compiled during the test."""
    found, compile_segment = [], replay.compile_segment
    monkeypatch.setattr(replay, "compile_segment", lambda *all: found.append(compile_segment(*all)) or found[-1])
    return found
