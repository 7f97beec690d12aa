"""Each way of installing gives a working product, in a clean environment outside the checkout.

The environment starts with what Colab has loaded, and a hosted lesson installs the wheel into it.
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
from lab import KERNEL, PATIENCE, picture_changes, run_all, serving
from playwright.sync_api import expect

from fairsynth_edu._course.handouts import EXPLORER, hand_out, lesson_copies

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PINS = Path(__file__).with_name("colab.txt")
LESSONS = list(lesson_copies(solutions=True))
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
    """One environment for every test, since its packages take minutes to install."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder, cwd=folder)
    scripts = folder / ("Scripts" if sys.platform == "win32" else "bin")
    run(scripts / "python", "-m", "pip", "install", "--no-compile", "-r", PINS, cwd=folder)
    yield scripts
    shutil.rmtree(folder)  # several gigabytes, which pytest would keep for three runs


def versions(scripts):
    return set(run(scripts / "python", "-m", "pip", "freeze", cwd=scripts).splitlines())


@pytest.fixture(scope="module")
def hosted(sources, tmp_path_factory):
    """Each hosted lesson, with its solutions, alone in a folder of its own name."""
    written, root = tmp_path_factory.mktemp("written"), tmp_path_factory.mktemp("hosted")
    (written / "settings.ini").write_text("title = Carried along\nrows = 2000")
    hand_out(written, solutions=True, hosted=str(sources["wheel"]))
    for name in LESSONS:
        (root / Path(name).stem).mkdir()
        (written / name).rename(root / Path(name).stem / name)
    return root


@pytest.fixture(scope="module")
def from_wheel(hosted, scripts):
    """Run a lesson's first code cell, and require it to add packages and replace none."""
    before, notebook = versions(scripts), next(hosted.glob("01*/*.ipynb"))
    code = next(c for c in json.loads(notebook.read_bytes())["cells"] if c["cell_type"] == "code")
    run(scripts / "python", "-c", code["source"] + "\nimport fairsynth_edu", cwd=notebook.parent)
    assert "ipywidgets==7.7.1" in before and before < versions(scripts)
    return json.loads(run(scripts / "python", "-c", CHECK, cwd=scripts))


@pytest.fixture(scope="module")
def address(from_wheel, hosted, scripts, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        patch.delenv("PYTHONPATH", raising=False)
        with patch.context() as briefly:
            briefly.setattr(sys, "executable", str(scripts / "python"))
            address = stack.enter_context(serving(hosted, tmp_path_factory.mktemp("jupyter")))
        yield address


@pytest.mark.parametrize("name", LESSONS)
def test_a_hosted_lesson_runs_alone_and_its_explorers_move(name, page, address, hosted):
    outputs = run_all(page, address(f"{Path(name).stem}/{name}"))
    expect(outputs.get_by_text("Carried along")).to_be_visible()
    text = "\n".join(
        "".join(c["source"]) for c in json.loads(next(hosted.rglob(name)).read_bytes())["cells"]
    )
    widgets = outputs.filter(has=page.locator(".jupyter-widgets"))
    expect(widgets).to_have_count(len(EXPLORER.findall(text)), timeout=PATIENCE)
    expect(page.locator(".jupyter-widgets-error-widget")).to_have_count(0)
    for widget in widgets.all():
        if widget.get_by_text("Upload a file").count():  # the workbench opens an example first
            widget.get_by_role("combobox").first.select_option(label="German credit")
            expect(widget.get_by_text("1,000 rows")).to_be_visible(timeout=PATIENCE)
            continue
        for button in widget.get_by_role("button", name="Fit the model").all():
            button.click()
        expect(widget.locator("img.widget-image").first).to_be_visible(timeout=PATIENCE)
        handle = widget.locator(".ui-slider-handle:visible").first
        with picture_changes(widget):
            handle.press("Home" if "100%" in handle.get_attribute("style") else "End")
    page.evaluate(f"{KERNEL}.shutdown()")


def install(source, scripts):
    """Install afresh, and give the hash of every file that was installed."""
    pip, folder = (scripts / "python", "-m", "pip"), scripts.parent
    run(*pip, "uninstall", "--yes", "fairsynth-edu", cwd=folder)
    run(*pip, "install", "--no-compile", source, cwd=folder)
    return json.loads(run(scripts / "python", "-c", CHECK, cwd=folder))


def test_an_install_hands_out_the_course_and_runs_the_demo(from_wheel, scripts, tmp_path):
    command = scripts / "fairsynth-edu"
    run(command, "lessons", "course", cwd=tmp_path)
    assert len(list(tmp_path.glob("course/*.ipynb"))) == len(LESSONS) == 10

    (tmp_path / "roster.csv").write_text('Name,ID\n"Lee, Ann",007\n')
    run(command, "assignment", "roster.csv", "audit", cwd=tmp_path)
    assert "007: missing" in run(command, "grade", "audit", cwd=tmp_path)

    run(command, "demo", cwd=tmp_path)
    table = pd.read_csv(tmp_path / "fairsynth_demo" / "adult_synthetic.csv")
    rates = (table["income"] == ">50K").groupby(table["sex"]).mean()
    assert len(table) == 32_561 and rates.min() / rates.max() > 0.93


@pytest.mark.parametrize("way", ["sdist", "git"])
def test_every_way_installs_the_same_files_as_the_wheel(way, from_wheel, sources, scripts):
    """The code, data, lessons, command and requirements match, so they run as the wheel's do."""
    assert {"METADATA", "entry_points.txt", "01_bias.ipynb"} <= {Path(n).name for n in from_wheel}
    assert install(sources[way], scripts) == from_wheel
