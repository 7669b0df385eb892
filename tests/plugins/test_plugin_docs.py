"""The tutorial's evaluator passes, and the reference leaves nothing out."""

import re

import pytest

from support import ROOT
from tensor_stream import backend
from tensor_stream._src.plugins import hooks
from ts_reference.kernels import KERNELS

TUTORIAL, REFERENCE = (
    (ROOT / "docs" / f"{name}.md").read_text("utf-8") for name in ("writing-an-evaluator", "plugins")
)


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", TUTORIAL, re.M | re.S)


@pytest.mark.slow
def test_the_tutorial_ends_with_a_passing_evaluator(stranger):
    project = stranger.folder / "ts-toy"
    project.mkdir()
    (project / "pyproject.toml").write_text(*blocks("toml"))
    (project / "ts_toy.py").write_text("\n\n".join(blocks("python")))
    stranger.install(project)
    report = stranger.report("--evaluator", "toy")
    assert f"Fell back to the host: {', '.join(report['Fell back to the host'])}\n" in TUTORIAL


def test_the_reference_names_every_hook_export_and_primitive():
    primitives = [op_type for op_type in KERNELS if not backend.OP_TYPES[op_type]._decomposition]
    names = [*backend.__all__, *(name for name in vars(hooks) if name.startswith("ts_")), *primitives]
    assert [name for name in names if not re.search(rf"`{name}\b", REFERENCE)] == []
