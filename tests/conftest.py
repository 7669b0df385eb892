import pytest

import tensor_stream as tf
from support import CheckedSession


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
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
