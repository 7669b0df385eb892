"""The documentation's examples run, and the API reference is up to date."""

import os
import subprocess
import sys

import pytest

from support import ROOT

API = ROOT / "docs" / "api.md"
PAGES = [ROOT / "README.md", *sorted(set((ROOT / "docs").glob("*.md")) - {API})]


def examples(page):
    """The page with all but its Python blocks blanked, so that a traceback gives the page's line numbers."""
    lines, inside = [], False
    for line in page.read_text(encoding="utf-8").splitlines():
        inside = inside and not line.startswith("```")
        lines.append(line if inside else "")
        inside = inside or line == "```python"
    return "\n".join(lines)


def python(*arguments, folder):
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | {"TS_EVALUATOR": "reference"}
    finished = subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8")
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page).strip()], ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path):
    """In a process of their own, since they define ops and change the default graph."""
    program = tmp_path / f"{page.stem}_examples.py"
    program.write_text(examples(page), encoding="utf-8")
    python(program, folder=tmp_path)


def test_the_api_reference_is_up_to_date(tmp_path):
    if python(ROOT / "scripts" / "make_api_reference.py", folder=tmp_path) != API.read_text(encoding="utf-8"):
        pytest.fail("docs/api.md is out of date; run: .venv/bin/python scripts/make_api_reference.py > docs/api.md")
