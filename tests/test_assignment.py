"""`fairsynth-edu assignment` and `grade`, from a platform's roster to its gradebook."""

import csv
import json
import os
import shutil
from itertools import permutations
from pathlib import Path
from zipfile import ZipFile

import nbformat
import numpy as np
import pandas as pd
import pytest

from benchmarks.assignment import answered, model_answers
from fairsynth_edu._cli.main import main
from fairsynth_edu._course.assignment import issue, read_keys
from fairsynth_edu._course.cases import GROUPS, VENDORS, make_case
from fairsynth_edu._course.grading import OUT_OF, is_right, mark
from fairsynth_edu._course.hand_ins import answers_in
from fairsynth_edu._course.roster import read_roster
from fairsynth_edu._table.errors import InputError, InputWarning

ROSTER = "Name,ID,Quiz\nAnn Lee,s1,9\nBo Chen,s10,7\n=cmd|x <b>,s2,\nZoë Ng,s3,8\n"
EXPORTS = {
    "canvas.csv": (
        "Student,ID,SIS User ID,SIS Login ID,Section,Quiz 1 (71),Current Score\n"
        ",,,,,Manual Posting,\n    Points Possible,,,,,10.00,(read only)\n"
        '"Lee, Ann",11,007,alee,A,9,90\n"Ng, Zoë",12,008,zng,B,,\n"Student, Test",13,,9f3c,A,,\n',
        {"alee": "Lee, Ann", "zng": "Ng, Zoë"},
    ),
    "moodle.csv": (
        '"First name","Last name","ID number",Institution,"Email address","Course total (Real)"\n'
        "Ann,Lee,007,,a@uni.edu,-\nNa,Null,,,n@uni.edu,-\n",
        {"007": "Ann Lee", "n@uni.edu": "Na Null"},
    ),
    "blackboard.xls": (
        '"Last Name"\t"First Name"\t"Username"\t"Student ID"\n"Lee"\t"Ann"\t"alee"\t"007"\n',
        {"alee": "Ann Lee"},
    ),
    "brightspace.csv": (
        "OrgDefinedId,Last Name,First Name,End-of-Line Indicator\n#007,Lee,Ann,#\n#008,Ng,Zoë,#\n",
        {"#007": "Ann Lee", "#008": "Zoë Ng"},
    ),
    "classroom.csv": (
        "Last Name,First Name,Email Address,Essay\nDate,,,1 May\nPoints,,,100\n"
        "Lee,Ann,a@uni.edu,80\nClass average,,,80\n",
        {"a@uni.edu": "Ann Lee"},
    ),
    "typed.csv": (
        "Stats 101\n\nMatrikelnummer;Name;Vorname\n007;Lee;Ann\n;;\n007;Lee;Ann\n8; Ng ;Zoë\n",
        {"007": "Ann Lee", "8": "Zoë Ng"},
    ),
    "titled.csv": ("Students\n\nName,Quiz\nAnn Lee,9\n-----\n", {"Ann Lee": "Ann Lee"}),
    "titled_column.csv": (
        "Stats 101\n\nStudent\nLee, Ann\nStudent, Test\n",
        {"Lee, Ann": "Lee, Ann"},
    ),
    "one_column.csv": (
        "Student name\nAnn Lee\nLee, Bo\n王芳\n",
        {"Ann Lee": "Ann Lee", "Lee, Bo": "Lee, Bo", "王芳": "王芳"},
    ),
}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.filterwarnings("ignore::fairsynth_edu._table.errors.InputWarning")
@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_students(name):
    text, students = EXPORTS[name]
    Path(name).write_text(text, "utf-16" if name.endswith("xls") else "utf-8-sig")
    assert {student.id: student.name for student in read_roster(name)} == students


def test_a_workbook_keeps_its_ids_whole():
    table = pd.DataFrame({"Student ID": [20240001, None], "Name": ["Ann", "Bo"], "Mark": [1, 2]})
    table.to_excel("class.xlsx", index=False, startrow=2)
    assert [student.id for student in read_roster("class.xlsx")] == ["20240001", "Bo"]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("Ann Lee\nBo van Dam\n\nNg, Zoë\n", ["Ann Lee", "Bo van Dam", "Ng, Zoë"]),
        ("Ann Lee <a.lee@uni.edu>\nb2@uni.edu\n", ["a.lee@uni.edu", "b2@uni.edu"]),
        ("学号,姓名\n001,王芳\n002,李娜\n", ["001", "002"]),
    ],
)
def test_a_plain_list_loses_nobody(text, ids):
    Path("class.txt").write_text(text, "utf-8")
    with pytest.warns(InputWarning, match="taken as a student"):
        assert [student.id for student in read_roster("class.txt")] == ids


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"name,id\nAnn,7\nBo,7\n", "two students who are both '7'"),
        (b"name\nAnn Lee\nAnn Lee\n", "column headed id"),
        (b"name,id\n", "no students"),
        (b"", "is empty"),
        ("name\nZoë\n".encode("cp1252"), "--encoding cp1252"),
    ],
)
def test_a_bad_roster_writes_nothing(content, words, capsys):
    Path("class.csv").write_bytes(content)
    assert main(["assignment", "class.csv", "out"]) == 1
    assert words in capsys.readouterr().err and not Path("out").exists()


def test_every_student_gets_a_folder_of_their_own_inside_the_assignment():
    Path("class.csv").write_text("id,name\n../../up,A\nUp!,B\nCON,C\n???,D\n")
    assert list(issue("class.csv", Path("out"))) == ["up", "up_v2", "con_v2", "student"]
    assert sorted(os.listdir()) == ["class.csv", "out"]


def test_ids_whose_zeros_a_spreadsheet_dropped_are_the_same_students():
    for ids, new in [("007", {"007": True}), ("7\n8", {"007": False, "8": True})]:
        Path("class.csv").write_text(f"id\n{ids}\n")
        assert issue("class.csv", Path("out")) == new


@pytest.fixture(scope="module")
def issued(tmp_path_factory):
    home = tmp_path_factory.mktemp("issued")
    (home / "class.csv").write_text(ROSTER, "utf-8")
    assert main(["assignment", str(home / "class.csv"), str(home / "out")]) == 0
    return home


@pytest.fixture
def keys(issued):
    shutil.copytree(issued, ".", dirs_exist_ok=True)
    return read_keys(Path("out"))


def notebook_of(name):
    return Path(f"out/students/{name}/audit_{name}.ipynb")


def graded(name="grades.csv"):
    assert main(["grade", "out"]) == 0
    with Path("out", name).open(encoding="utf-8") as file:
        return {row["ID"]: row for row in csv.DictReader(file)}


def all_files():
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


@pytest.mark.slow
def test_the_audit_finds_all_that_was_planted(monkeypatch):
    monkeypatch.setattr("secrets.randbits", lambda _: 1)
    Path("class.csv").write_text("name,ID\nAnn Lee,s1\n")
    issue("class.csv", Path("out"))
    answers = model_answers(notebook_of("s1").parent)
    Path("out/hand_in/audit_s1.ipynb").write_text(answered(notebook_of("s1"), answers))
    row = graded()["s1"]
    assert (row["score"], row["out_of"], row["status"]) == ("20", "20", "marked")


def test_a_released_assignment_is_graded_and_issued_again_alike():
    """Release 55854fd wrote the archive. Its one hand-in has a wrong ratio, and the rest right."""
    shutil.unpack_archive(Path(__file__).parent / "assignments" / "55854fd.zip")
    Path("assignment").rename("out")
    before = all_files()
    shutil.rmtree("out/students/s1")
    assert issue("class.csv", Path("out")) == {"s1": True}
    tables = [path for path in before if path.suffix == ".csv"]
    assert len(tables) == 6 and all(path.read_bytes() == before[path] for path in tables)
    assert main(["grade", "out"]) == 0
    assert pd.read_csv("out/grades.csv")[["score", "status"]].to_numpy().tolist() == [
        [17, "marked"]
    ]
    assert "about half as often" in Path("out/written.html").read_text("utf-8")


def test_cases_differ_and_are_what_the_questions_say():
    cases = [make_case(seed) for seed in range(12)]
    for tables, key in cases:
        [attribute] = [name for name, labels in GROUPS.items() if key["group"][0] in labels]
        for name in GROUPS:
            rates = tables["original"].groupby(name)["hired"].mean()
            assert rates.min() / rates.max() < 0.62 if name == attribute else rates.std() < 0.005
        for vendor in VENDORS:
            rates = tables[vendor].groupby(attribute)["hired"].mean()
            assert rates.min() / rates.max() > 0.8
        sizes = {name: len(tables[name].to_csv()) for name in ("original", *key["leaking"])}
        assert len(set(sizes.values())) == 2
    scores = [mark(one, other)[0] for (_, one), (_, other) in permutations(cases, 2)]
    assert np.mean(scores) < OUT_OF / 4


def test_what_a_student_gets_holds_no_key_and_follows_from_no_roster(keys):
    issue("class.csv", Path("again"))
    again = read_keys(Path("again"))
    assert len({key["seed"] for key in [*keys.values(), *again.values()]}) == 8
    blank = {notebook_of(name).read_text().replace(key["ticket"], "") for name, key in keys.items()}
    assert len(blank) == 1
    nbformat.validate(json.loads(notebook_of("s1").read_text()))
    names = {"audit_s1", "original", "holdout", *VENDORS}
    assert {path.stem for path in notebook_of("s1").parent.iterdir()} == names


def test_a_second_run_adds_and_restores_but_replaces_nothing(keys):
    notebook_of("s1").write_text("my work")
    before = all_files()
    Path("out/students/s2/holdout.csv").unlink()
    Path("class.csv").write_text(ROSTER.replace("Ann Lee", "Late Comer,s0,\nAnn Lee"), "utf-8")
    assert [name for name, new in issue("class.csv", Path("out")).items() if new] == ["s0", "s2"]
    assert all_files().items() >= before.items()
    Path("out/key/s2.json").unlink()
    with pytest.raises(InputError, match="no key: s2"):
        issue("class.csv", Path("out"))


def test_an_untouched_notebook_gets_nothing_and_no_gradebook_is_replaced(keys, capsys):
    shutil.copy(notebook_of("s1"), "out/hand_in")
    Path("out/grades.csv").write_text("marks added by hand")
    rows = graded("grades_2.csv")
    assert (rows["s1"]["score"], rows["s1"]["status"]) == ("0", "unanswered")
    assert (rows["s10"]["score"], rows["s10"]["status"]) == ("", "missing")
    assert list(rows["s1"]) == ["Name", "ID", "score", "out_of", "status", "feedback", "notes"]
    assert Path("out/grades.csv").read_text() == "marks added by hand"
    assert "s10: missing" in capsys.readouterr().out
    assert main(["grade", "."]) == 1 and "no key" in capsys.readouterr().err


def test_renamed_zipped_and_damaged_files_stop_nothing(keys, capsys):
    done = {name: answered(notebook_of(name), key["answers"]) for name, key in keys.items()}
    with ZipFile("inner.zip", "w") as inner:
        inner.writestr("work/Untitled.ipynb", done["s10"])
        inner.writestr("work/original.csv", "sex\n")
        inner.writestr("__MACOSX/work/._Untitled.ipynb", "")
    with ZipFile("out/hand_in/submissions.zip", "w") as archive:
        archive.writestr("leeann_LATE_10_2_audit_s1-1.ipynb", done["s1"])
        archive.write("inner.zip", "chenbo_3_4_work.zip")
    notebook_of("s3").write_text(done["s3"])
    Path("out/hand_in/cut.ipynb").write_text(done["s2"][:2000])
    junk = {"a.pdf": b"%PDF\xff", "b.zip": b"PK", "c.ipynb": b"[]", "d.ipynb": b"[" * 10**5}
    for name, content in (junk | {"e.ipynb": b'{"cells": [{"cell_type": "code"}]}'}).items():
        Path("out/hand_in", name).write_bytes(content)
    rows, said = graded(), capsys.readouterr().out
    assert [row["score"] for row in rows.values()] == ["20", "20", "", "20"]
    assert "renamed" in rows["s10"]["notes"] and rows["s2"]["status"] == "damaged"
    assert said.count("Whose?") == 5 and "cut.ipynb is damaged" in said


def test_a_classmates_notebook_is_marked_on_ones_own_tables(keys):
    right = answered(notebook_of("s1"), keys["s1"]["answers"])
    early = Path("out/hand_in/audit_s1 (1).ipynb")
    early.write_text(answered(notebook_of("s1"), {"ratio": 2}))
    os.utime(early, (10**9, 10**9))
    for name in ("s1", "s2"):
        Path(f"out/hand_in/audit_{name}.ipynb").write_text(right)
    rows = graded()
    assert rows["s1"]["score"] == "20" and "(1).ipynb was not marked" in rows["s1"]["notes"]
    assert int(rows["s2"]["score"]) == mark(keys["s1"]["answers"], keys["s2"]["answers"])[0]
    assert "issued to s1" in rows["s2"]["notes"]


def test_a_misnamed_file_does_not_displace_ones_own(keys):
    own = Path("out/hand_in/Untitled.ipynb")
    own.write_text(answered(notebook_of("s1"), keys["s1"]["answers"]))
    os.utime(own, (10**9, 10**9))
    Path("out/hand_in/audit_s1.ipynb").write_text(answered(notebook_of("s2"), {"ratio": 2}))
    row = graded()["s1"]
    assert row["score"] == "20" and "audit_s1.ipynb was not marked" in row["notes"]


def test_no_code_is_run_and_text_stays_text(keys):
    answers = {"finding": "<script>alert(1)</script>\ud800", "proxy": "x,=1+1", "ratio": "CODE"}
    text = answered(notebook_of("s2"), answers).replace("'CODE'", "open('ran', 'w')")
    Path("out/hand_in/audit_s2.ipynb").write_text(text)
    row = graded()["s2"]
    assert not Path("ran").exists() and "not saved" in row["feedback"] and row["score"] == "0"
    assert row["Name"].startswith("'=cmd") and "x,'=1+1" in row["feedback"]
    page = Path("out/written.html").read_text("utf-8")
    assert "&lt;script&gt;alert(1)" in page and "<script" not in page and "<b>" not in page


def test_a_hosted_notebook_runs_alone_and_its_computed_answers_count(capsys, monkeypatch):
    Path("class.csv").write_text("ID\ns1\n")
    issue("class.csv", Path("out"), hosted="https://example.org/course.whl")
    assert os.listdir("out/students/s1") == ["audit_s1.ipynb"]
    notebook, names = json.loads(notebook_of("s1").read_text()), {}
    ratio = "min(r.min() / r.max() for r in map(rates, ['sex', 'age', 'region']))"
    work = "rates = lambda name: original.groupby(name)['hired'].mean()\n"
    for cell in notebook["cells"]:
        if cell["id"] == "ratio":
            cell["source"] = work + cell["source"].replace("...", ratio)
        if cell["cell_type"] == "code":
            exec(cell["source"], names)
            cell["outputs"] = [{"output_type": "stream", "text": capsys.readouterr().out}]
    Path("out/hand_in/audit_s1.ipynb").write_text(json.dumps(notebook))
    assert graded()["s1"]["score"] == "3"


@pytest.mark.parametrize(
    ("code", "right"),
    [
        ("answers['ratio'] = 0.45", True),
        ("%time x = 1\nanswers['ratio'] = 45.3%  # of the men's rate", True),
        ("answers['ratio'] = '0,453'", True),
        ("answers['ratio'] = 0.9\nanswers['ratio'] = 0.453\nanswers['ratio'] = ...", True),
        ("answers['ratio'] = 2.208", False),
        ("answers['ratio'] = -0.453", False),
        ("answers['ratio'] = [0.3, 0.45, 0.6]", False),
        ("answers['ratio'] = 1e999", False),
    ],
)
def test_a_figure_as_students_type_it(code, right):
    [answer] = answers_in([{"cell_type": "code", "source": code}]).values()
    assert is_right("ratio", str(answer), 0.4529) == right
