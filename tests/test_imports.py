"""Imports run one way, and heavy libraries load only when they are needed."""

import ast
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import fairsynth_edu

PACKAGE = Path(fairsynth_edu.__file__).parent
MODULES = sorted(path for path in PACKAGE.glob("_*/**/*.py") if path.name != "__init__.py")
MODEL = {"_table", "_files", "_encoding", "_vae", "_outcome", "_fairness", "_privacy"}
LIBRARY = MODEL | {"_model", "_audit", "_report", "_tradeoff"}
MAY_IMPORT = {
    "_table": set(),
    "_files": {"_table"},
    "_encoding": {"_table"},
    "_vae": {"_table", "_encoding"},
    "_outcome": {"_table", "_encoding"},
    "_fairness": {"_table"},
    "_privacy": {"_table", "_files", "_encoding"},
    "_model": MODEL,
    "_audit": {"_table"},
    "_report": {"_table", "_files", "_audit"},
    "_tradeoff": {"_table", "_model", "_audit", "_report"},
    "_widgets": LIBRARY,
    "_course": LIBRARY | {"_widgets"},
    "_cli": LIBRARY | {"_course"},
}
USED_ONLY_BY = {
    "torch": {"_vae", "_fairness", "_model"},
    "fairlearn.metrics": {"_audit", "_course"},  # an exercise checks a student's MetricFrame
    "matplotlib": {"_report", "_tradeoff", "_widgets", "_cli"},
    "jinja2": {"_report"},
    "opendp": {"_privacy"},
    "seaborn": set(),
    "ipywidgets": {"_widgets"},
    "argparse": {"_cli"},
    **{reader: {"_files"} for reader in ("python_calamine", "pyreadstat", "openpyxl")},
    "nbdev": set(),
    "fastcore": set(),
}


def written_names(node, package):
    """The dotted names that one node imports, or reaches through an attribute."""
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        module = resolve_name("." * node.level + (node.module or ""), package)
        return [f"{module}.{alias.name}" for alias in node.names]
    if isinstance(node, ast.Attribute) and ast.unparse(node).startswith("fairsynth_edu."):
        return [ast.unparse(node)]
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(
        ("import_module", "__import__")
    ):
        name = node.args[0].values[0] if isinstance(node.args[0], ast.JoinedStr) else node.args[0]
        assert isinstance(name, ast.Constant), f"Spell out the package in {ast.unparse(node)}"
        return [resolve_name(name.value, package)]
    return []


def imported(source, package):
    """Everything that a module imports. A public name counts as the module that defines it."""
    homes = fairsynth_edu._HOMES | {"widgets": "_widgets", "course": "_course"}
    for node in ast.walk(ast.parse(source)):
        for name in written_names(node, f"fairsynth_edu.{package}"):
            top, _, rest = name.partition(".")
            yield homes.get(rest.partition(".")[0], rest) if top == "fairsynth_edu" else name


def package_of(path):
    return ".".join(path.relative_to(PACKAGE).parts[:-1])


def forbidden(source, inner):
    package = inner.partition(".")[0]
    others = set(MAY_IMPORT) - MAY_IMPORT[package] - {package}
    others |= {library for library, users in USED_ONLY_BY.items() if package not in users}
    names = list(imported(source, inner))
    return sorted(other for other in others if any(f"{n}.".startswith(f"{other}.") for n in names))


def test_imports_run_one_way():
    assert {package_of(path).partition(".")[0] for path in MODULES} == set(MAY_IMPORT)
    found = {path: forbidden(path.read_text("utf-8"), package_of(path)) for path in MODULES}
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "source",
    [
        "import fairsynth_edu._model.estimator",
        "from fairsynth_edu._model.estimator import FairVAE",
        "from .._model import estimator",
        "from .. import _model",
        "from fairsynth_edu import FairVAE as Model",
        "import fairsynth_edu; fairsynth_edu.FairVAE()",
        "def late():\n    from .._model.storage import FORMAT",
        "importlib.import_module('fairsynth_edu._model.storage')",
        "import_module(f'fairsynth_edu._model.{name}')",
        "__import__('fairsynth_edu._model')",
    ],
)
def test_every_form_of_import_is_seen(source):
    assert forbidden(source, "_audit") == ["_model"]


def test_no_module_imports_one_that_imports_it():
    graph = {
        f"{package_of(path)}.{path.stem}": {
            name.rpartition(".")[0] for name in imported(path.read_text("utf-8"), package_of(path))
        }
        for path in MODULES
    }
    order = list(TopologicalSorter(graph).static_order())  # raises on a cycle
    assert order.index("_table.errors") < order.index("_audit.findings.ranking")


def test_no_two_modules_share_a_name():
    assert [name for name, n in Counter(path.stem for path in MODULES).items() if n > 1] == []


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
