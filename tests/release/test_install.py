"""Each way of installing gives a working product, in a clean environment outside the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
CHECK = """
import importlib.metadata, json, pathlib, sys
import fairsynth_edu, fairsynth_edu.course, fairsynth_edu.widgets
home = pathlib.Path(fairsynth_edu.__file__).parent
assert home.is_relative_to(sys.prefix) and (home / "py.typed").exists()
assert len(fairsynth_edu.load_dataset("german_credit")) == 1000
files = [f for f in importlib.metadata.files("fairsynth-edu") if f.name != "direct_url.json"]
print(json.dumps({str(file): file.hash.value for file in files if file.hash}))
"""


def run(*command, cwd):
    unset = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """The last commit as a wheel, an sdist and a git address."""
    folder = tmp_path_factory.mktemp("build")
    run("git", "clone", "--quiet", ROOT, "clone", cwd=folder)
    run(sys.executable, "-m", "build", "--outdir", folder, "clone", cwd=folder)
    built = {"wheel": next(folder.glob("*.whl")), "sdist": next(folder.glob("*.tar.gz"))}
    return built | {"git": f"git+{ROOT.as_uri()}"}


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    """One environment for all three, since its dependencies take minutes to install."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder, cwd=folder)
    return folder / ("Scripts" if sys.platform == "win32" else "bin")


def install(source, scripts):
    """Install afresh, and give the hash of every file that was installed."""
    pip, folder = (scripts / "python", "-m", "pip"), scripts.parent
    run(*pip, "uninstall", "--yes", "fairsynth-edu", cwd=folder)
    run(
        *pip,
        "install",
        "--no-compile",
        "--constraint",
        ROOT / "constraints.txt",
        source,
        cwd=folder,
    )
    return json.loads(run(scripts / "python", "-c", CHECK, cwd=folder))


@pytest.fixture(scope="module")
def from_wheel(sources, scripts):
    return install(sources["wheel"], scripts)


def test_an_install_runs_the_demo_and_hands_out_the_lessons(from_wheel, scripts, tmp_path):
    command = scripts / "fairsynth-edu"
    run(command, "lessons", "course", cwd=tmp_path)
    assert len(list(tmp_path.glob("course/0*.ipynb"))) == 8
    run(scripts / "jupyter", "execute", "course/01_bias.ipynb", cwd=tmp_path)

    run(command, "demo", cwd=tmp_path)
    table = pd.read_csv(tmp_path / "fairsynth_demo" / "adult_synthetic.csv")
    rates = (table["income"] == ">50K").groupby(table["sex"]).mean()
    assert len(table) == 32_561 and rates.min() / rates.max() > 0.93


@pytest.mark.parametrize("way", ["sdist", "git"])
def test_every_way_installs_the_same_files_as_the_wheel(way, from_wheel, sources, scripts):
    """The code, data, lessons, command and requirements match, so they run as the wheel's do."""
    assert {"METADATA", "entry_points.txt", "01_bias.ipynb"} <= {Path(n).name for n in from_wheel}
    assert install(sources[way], scripts) == from_wheel
