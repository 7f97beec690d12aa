"""Imports run one way, and heavy libraries load only when they are needed."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "fairsynth_edu"
GUARDED = {"_data", "_synth", "_audit", "_report", "_apps"}
GUARDED |= {"torch", "matplotlib", "seaborn", "ipywidgets", "nbdev", "fastcore"}
ALLOWED = {
    "_data": {"_data"},
    "_synth": {"_data", "_synth", "torch"},
    "_audit": {"_data", "_audit"},
    "_report": {"_data", "_audit", "_report", "matplotlib", "seaborn"},
    "_apps": GUARDED - {"torch", "nbdev", "fastcore"},
}


def imported(path):
    """The layers and libraries that a module names."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom):
            written = "." * node.level + (node.module or "")
            names = [resolve_name(written, f"fairsynth_edu.{path.parent.name}")]
        yield from (name.removeprefix("fairsynth_edu.").split(".")[0] for name in names)


@pytest.mark.parametrize("layer", ALLOWED)
def test_imports_run_one_way(layer):
    found = {
        (path.name, name) for path in (PACKAGE / layer).glob("*.py") for name in imported(path)
    }
    assert found
    assert [pair for pair in found if pair[1] in GUARDED - ALLOWED[layer]] == []


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import fairsynth_edu", ["torch", "pandas", "numpy", "matplotlib"]),
        (
            "import fairsynth_edu as f, fairsynth_edu.widgets, fairsynth_edu.course;"
            "repr(f.audit(f.make_biased_table(300), target='hired', sensitive='sex'))",
            ["torch"],
        ),
    ],
)
def test_heavy_libraries_stay_unloaded(code, absent, tmp_path):
    probe = f"{code}; import sys; print([name for name in {absent} if name in sys.modules])"
    done = subprocess.run(
        [sys.executable, "-c", probe], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout == "[]\n"
    assert not list(tmp_path.iterdir())
