"""Every example in the README, the docs and the public docstrings runs."""

import doctest
import json
import re
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest

import fairsynth_edu
from fairsynth_edu import load_dataset, make_biased_table
from fairsynth_edu._cli.main import main, parse
from tools.reference_pages import public_names

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("nbs/*/*.qmd"), *ROOT.glob("nbs/guides/*.ipynb")]
RUN_ELSEWHERE = {"demo", "lab"}  # in test_demo.py and test_lab.py; here they are only parsed


def blocks(page):
    """The fenced examples. A notebook's code cells run with the other notebooks."""
    text = page.read_text("utf-8")
    if page.suffix == ".ipynb":
        cells = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "markdown"]
        text = "\n".join("".join(cell["source"]) for cell in cells)
    return re.findall(r"(?ms)^```(python|bash)\n(.*?)^```", text)


@pytest.fixture
def readers_files(tmp_path, monkeypatch):
    """The files that the examples suppose a reader to have."""
    monkeypatch.chdir(tmp_path)
    adult = load_dataset("adult", split="train")
    for i, name in enumerate(["train", "synthetic", "test"]):
        adult[i::30].to_csv(f"{name}.csv", index=False)
    Path("roster.csv").write_text("name,id\nAnn Lee,s1\n")
    Path("classe.csv").write_text("Prénom,Adresse de courriel\nLéa,lea@example.org\n", "utf-8")
    staff = make_biased_table(400, random_state=0).rename(columns={"hired": "promoted"})
    staff.assign(branch=staff.index % 7).to_excel("staff.xlsx", index=False)


def run_line(words):
    if words[0] == "fairsynth-edu" and words[1] in RUN_ELSEWHERE:
        parse(words[1:])
    elif words[0] == "fairsynth-edu":
        assert main(words[1:]) == 0, words
    elif words[0] == "make":
        assert re.search(rf"(?m)^{words[1]}:", (ROOT / "Makefile").read_text("utf-8")), words
    else:  # tests/release installs for real
        assert words[0] in ("pip", "python3", "source"), words


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_a_pages_examples_run_in_order(page, readers_files, monkeypatch):
    def first_rows(*arguments, **options):
        return load_dataset(*arguments, **options).head(1500)

    monkeypatch.setattr(fairsynth_edu, "load_dataset", first_rows)  # test_demo.py runs all of Adult
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if words := shlex.split(line, comments=True):
                run_line(words)


def test_public_docstrings_are_right(readers_files):
    runner, failed, attempted = doctest.DocTestRunner(), 0, 0
    for name, item in public_names():
        assert item.__doc__, f"{name} has no docstring"
        test = doctest.DocTestParser().get_doctest(item.__doc__, {"pd": pd}, name, None, None)
        test.globs |= vars(sys.modules[getattr(item, "__module__", "fairsynth_edu")])
        result = runner.run(test)
        failed, attempted = failed + result.failed, attempted + result.attempted
    assert attempted and not failed
