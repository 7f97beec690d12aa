"""Each way of installing gives a working product, in a clean environment outside the checkout."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
CHECK = """
import pathlib, sys, fairsynth_edu, fairsynth_edu.course, fairsynth_edu.widgets
home = pathlib.Path(fairsynth_edu.__file__).parent
assert home.is_relative_to(sys.prefix) and (home / "py.typed").exists()
assert len(fairsynth_edu.load_dataset("german_credit")) == 1000
"""


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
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


@pytest.mark.parametrize("way", ["wheel", "sdist", "git"])
def test_an_install_runs_the_demo_and_hands_out_the_lessons(way, sources, scripts, tmp_path):
    pip, command = (scripts / "python", "-m", "pip"), scripts / "fairsynth-edu"
    run(*pip, "uninstall", "--yes", "fairsynth-edu", cwd=tmp_path)
    run(*pip, "install", "--constraint", ROOT / "constraints.txt", sources[way], cwd=tmp_path)
    run(scripts / "python", "-c", CHECK, cwd=tmp_path)

    run(command, "lessons", "course", cwd=tmp_path)
    assert len(list(tmp_path.glob("course/0*.ipynb"))) == 8
    run(scripts / "jupyter", "execute", "course/01_bias.ipynb", cwd=tmp_path)

    run(command, "demo", cwd=tmp_path)
    table = pd.read_csv(tmp_path / "fairsynth_demo" / "adult_synthetic.csv")
    rates = (table["income"] == ">50K").groupby(table["sex"]).mean()
    assert len(table) == 32_561 and rates.min() / rates.max() > 0.93
