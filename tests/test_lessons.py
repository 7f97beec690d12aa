"""The lessons as they are handed out. `make notebooks` runs their sources on the root settings."""

import ast
import json
import re
from importlib.resources import files

import matplotlib
import nbformat
import numpy as np
import pytest
from matplotlib import pyplot

from fairsynth_edu import make_biased_table
from fairsynth_edu._course.course import EXERCISES
from fairsynth_edu._course.handouts import lesson_copies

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


def test_eight_lessons_set_every_exercise_once():
    assert len(STUDENT) == 8
    assert [each for copy in STUDENT.values() for each in exercises(copy)] == list(EXERCISES)
    assert [each for copy in SOLUTIONS.values() for each in exercises(copy)] == list(EXERCISES)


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


@each_lesson
def test_a_lesson_uses_public_names_only(name):
    for node in ast.walk(ast.parse("\n".join(cells(source(name), "code")))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("fairsynth_edu"):
            assert node.module in PUBLIC
        assert not (isinstance(node, ast.Attribute) and node.attr.startswith("_"))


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
