"""The lessons as they are handed out. `make notebooks` runs their sources on the root settings."""

import ast
import base64
import json
import os
import re
import subprocess
import sys
from importlib.resources import files

import matplotlib
import nbformat
import numpy as np
import pytest
from matplotlib import pyplot

from benchmarks.lesson_claims import CLAIMS, false_claims, lesson_cells
from fairsynth_edu import make_biased_table
from fairsynth_edu._course import reminder
from fairsynth_edu._course.course import EXERCISES
from fairsynth_edu._course.handouts import lesson_copies
from fairsynth_edu.course import describe_change
from tools.diagrams import BERKELEY, COMPAS, DIAGRAMS

STUDENT, SOLUTIONS = (lesson_copies(solutions=side) for side in (False, True))
PUBLIC = {"fairsynth_edu", "fairsynth_edu.course", "fairsynth_edu.widgets"}
each_lesson = pytest.mark.parametrize("name", STUDENT)


def cells(content, kind):
    return ["".join(c["source"]) for c in json.loads(content)["cells"] if c["cell_type"] == kind]


def source(name):
    return (files("fairsynth_edu._lessons") / name).read_bytes()


def solved(name):
    return SOLUTIONS[name.replace(".ipynb", "_solutions.ipynb")]


def exercises(content):
    return re.findall(r'course\.check\("(\w+)"', "\n".join(cells(content, "code")))


def test_the_lessons_set_every_exercise_once():
    assert [int(name[:2]) for name in STUDENT] == list(range(1, len(STUDENT) + 1))
    for copies in STUDENT, SOLUTIONS:
        set_once = sorted(each for copy in copies.values() for each in exercises(copy))
        assert set_once == sorted(EXERCISES)


@each_lesson
def test_a_lesson_has_its_parts(name):
    text = "\n".join(cells(STUDENT[name], "markdown"))
    parts = ["minutes.**", "You will learn", "**Predict.**", "## What this does not show"]
    for part in [*parts, "## Exercises", "## Discuss", "## Sources"]:
        assert part in text
    assert len(exercises(STUDENT[name])) >= 3
    for cell in cells(source(name), "code"):
        assert not re.search(r"#\| *(export|default_exp)", cell)
        if "plt.show()" in cell or re.search(r'\.plot\("\w+"\)', cell):
            assert cell.startswith("#| fig-alt: ")
        for inches in re.findall(r"figsize=\(([\d.]+)", cell):
            assert float(inches) <= 6.5, "Its words would be too small to read on a phone."


@each_lesson
def test_a_lesson_opens_with_a_picture_and_then_one_short_cell(name):
    opening = cells(STUDENT[name], "markdown")[0]
    [(alt, packed)] = re.findall(
        r'<img alt="(.+?)" src="data:image/svg\+xml;base64,(.+?)">', opening
    )
    assert base64.b64decode(packed) == source(name.replace(".ipynb", ".svg")) and len(alt) > 80
    set_up = cells(STUDENT[name], "code")[0].splitlines()
    assert set_up[-1] == "course" and len(set_up) <= 13


@pytest.mark.parametrize("name", DIAGRAMS)
def test_a_diagram_is_up_to_date_and_its_text_gives_its_figures(name):
    svg = source(name).decode()
    assert svg.splitlines() == DIAGRAMS[name]().svg().splitlines(), "python -m tools.diagrams"
    prose = "\n".join(lesson_cells(int(name[:2]), "markdown"))
    [alt] = re.findall(rf"!\[([^]]+)\]\({name}\)", prose)
    drawn, told = (
        set(re.findall(r"\d(?:[\d,.]*\d)?%?", text)) for text in (re.sub("<.*?>", " ", svg), alt)
    )
    assert drawn <= told


def test_a_diagram_of_real_people_has_the_lessons_counts():
    for number, counts in (7, COMPAS), (10, BERKELEY):
        code = "".join(lesson_cells(number, "code"))
        assert all(f'"{group}": {figures}' in code for group, figures in counts.items())


def test_lesson_3s_page_is_lesson_2s_model_in_under_100_lines():
    [page] = [cell for cell in lesson_cells(3, "code") if "class TinyVAE" in cell]
    built = "\n".join(lesson_cells(2, "code"))
    assert len(page.splitlines()) < 100
    new = [line for line in page.splitlines() if "# new" in line]
    parts = [ast.get_source_segment(page, node) for node in ast.parse(page).body]
    [train] = [part for part in parts if part not in built]
    assert len(new) == 3 and all(line in train for line in new)


@each_lesson
def test_a_lesson_uses_public_names_only(name):
    for node in ast.walk(ast.parse("\n".join(cells(source(name), "code")))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("fairsynth_edu"):
            assert node.module in PUBLIC
        assert not (isinstance(node, ast.Attribute) and re.match("_[^_]", node.attr))


@pytest.mark.parametrize("copies", [STUDENT, SOLUTIONS], ids=["student", "solutions"])
def test_copies_are_plain_notebooks_that_link_to_each_other(copies):
    links = []
    for content in copies.values():
        nbformat.validate(json.loads(content))
        assert b"#|" not in content and b"output_type" not in content
        links += re.findall(r"\]\((\w+\.ipynb)\)", content.decode())
    assert links == list(copies)[1:]


@each_lesson
def test_the_students_copy_holds_no_answers(name):
    handed = "\n".join(cells(STUDENT[name], "code"))
    answers = [cell for cell in cells(solved(name), "code") if "course.check(" in cell]
    assert answers and not [cell for cell in answers if cell in handed]
    assert b"Solution" in solved(name) and b"Solution" not in STUDENT[name]


@pytest.mark.parametrize("number", CLAIMS)
def test_each_tested_claim_is_in_the_lessons_words(number):
    prose = " ".join(" ".join(lesson_cells(number, "markdown")).replace("\n> ", " ").split())
    assert [words for words in CLAIMS[number] if words not in prose] == []
    about_adult = re.findall(r"On Adult\b.{20}", prose)
    assert [words for words in about_adult if words not in " ".join(CLAIMS[number])] == []


@pytest.mark.slow
@pytest.mark.parametrize("data", ["adult", "german_credit"])
@pytest.mark.parametrize("number", CLAIMS)
def test_the_claims_hold_on_the_settings_that_ship(number, data):
    """`benchmarks/lesson_claims.py` does the same for every bundled table, over seeds."""
    assert false_claims(number, data, seed=0) == []


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        (0.90, 0.92, "hardly moves, from 0.90 to 0.92"),
        (0.98, 0.81, "falls from 0.98 to 0.81"),
        (0.896, 0.934, "rises from 0.90 to 0.93"),
        (0.499, 0.501, "stays at 0.50"),
        (np.nan, 0.5, "cannot be compared, for want of people to count"),
    ],
)
def test_a_change_is_told_as_its_figures_show_it(before, after, words):
    assert describe_change(before, after) == words


@pytest.mark.parametrize(("code", "reminded"), [("course.check", True), ("1 / 0", False)])
def test_a_new_kernel_says_to_run_from_the_top(code, reminded, tmp_path):
    start = {"PYTHONSTARTUP": reminder.__file__, "IPYTHONDIR": str(tmp_path)}
    command = [sys.executable, "-m", "IPython", "--simple-prompt"]
    shell = subprocess.run(
        command, input=code, env=os.environ | start, capture_output=True, text=True
    )
    assert "Error" in shell.stdout and ("from the top" in shell.stdout) == reminded


@pytest.fixture(scope="module")
def own_course(tmp_path_factory):
    """An instructor's file: one sensitive column of three groups, IDs, blanks and odd labels."""
    table = make_biased_table(600, bias=0.3, random_state=1).drop(columns="race")
    table["sex"] = table["sex"].mask(np.arange(600) % 7 == 0, "$1_%$ <other>")
    table["test_score"] = table["test_score"].mask(np.arange(600) % 11 == 0)
    table["degree"] = table["degree"].mask(np.arange(600) % 13 == 0)
    table["hired"] = table["hired"].map({1: "accepted", 0: "refused"})  # favourable sorts first
    table = table.rename(columns={"sex": "Gender (stated)"}).rename_axis("number")
    folder = tmp_path_factory.mktemp("course")
    table.to_csv(folder / "staff.csv", sep=";")
    settings = "data = staff.csv\ntarget = hired\nsensitive = Gender (stated)\npos_label = accepted"
    (folder / "settings.ini").write_text(settings)
    return folder


@each_lesson
def test_on_an_instructors_file_the_blanks_run_and_the_solutions_pass(
    name, own_course, monkeypatch
):
    monkeypatch.chdir(own_course)
    monkeypatch.setattr(pyplot, "show", lambda: pyplot.gcf().canvas.draw())
    pyplot.switch_backend("agg")
    student, space = cells(STUDENT[name], "code"), {}
    with matplotlib.rc_context():
        for cell in student:
            if "course.check(" in cell:
                cell = cell.replace("course.check(", "feedback = course.check(")
            exec(cell, space)
            assert repr(space.pop("feedback", "Your turn.")).lstrip("'").startswith("Your turn.")
        # The two copies are the same up to the first exercise, so that part runs only once.
        solutions = cells(solved(name), "code")
        start = next(i for i, cell in enumerate(solutions) if "course.check(" in cell)
        assert solutions[:start] == student[:start]
        for cell in solutions[start:]:
            exec(cell, space)
    pyplot.close("all")
    assert space["course"].passed == set(exercises(STUDENT[name]))
    if name.startswith("03"):
        assert_a_students_loss_acts_on_the_favourable_outcome(space)


def assert_a_students_loss_acts_on_the_favourable_outcome(space):
    def lift(probabilities, groups):
        return probabilities[groups != 0, 1].mean() - probabilities[groups == 0, 1].mean()

    first, tables = space["names"][0], space["tables"]
    lifted = space["model"].retune(penalty=lift, fairness_weight=1).sample(2000)
    before, after = (
        (table["hired"][table["Gender (stated)"] == first] == "accepted").mean()
        for table in (tables["no fairness loss"], lifted)
    )
    assert after > before + 0.1


def test_lesson_8_takes_an_amount_and_keeps_an_earlier_runs_files(
    own_course, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "settings.ini").write_text(
        (own_course / "settings.ini").read_text().replace("staff.csv", f"{own_course}/staff.csv")
    )
    code = "\n".join(cells(STUDENT["08_your_own_audit.ipynb"], "code"))
    for old, new in [
        ("\ntarget = course.target", "\ntarget = 'test_score'"),
        ("\npos_label = course.pos_label", "\npos_label = None"),
        ("\nthreshold = None", "\nthreshold = 60"),
    ]:
        assert old in code
        code = code.replace(old, new)
    earlier = [tmp_path / "my_audit" / name for name in ("practice_1", "result_1")]
    for folder in earlier:
        folder.mkdir(parents=True)
        (folder / "report.html").write_text("mine")
    exec(code, space := {})
    assert [[path.read_text() for path in each.iterdir()] for each in earlier] == [["mine"]] * 2
    assert sorted(os.listdir("my_audit/result_2")) == ["report.html", "synthetic.csv"]
    rows, rates = space["original"].dropna(subset="test_score"), space["report"].parity
    by_hand = (rows["test_score"] >= 60).groupby(rows["Gender (stated)"]).mean()
    found = rates.query("table == 'original'").set_index("group")["selection_rate"]
    assert found.to_dict() == pytest.approx(by_hand.to_dict())
