import pytest


@pytest.fixture(autouse=True)
def on_reference(graph, monkeypatch):
    """These loops make their own sessions."""
    monkeypatch.setenv("TS_EVALUATOR", "reference")
