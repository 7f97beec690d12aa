"""`fairsynth-edu assignment` and `grade`, from a platform's roster to its gradebook."""

import csv
import json
import os
import shutil
import tracemalloc
from itertools import permutations
from pathlib import Path
from zipfile import ZipFile

import nbformat
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.assignment import answered, model_answers
from fairsynth_edu._cli.main import main
from fairsynth_edu._cli.teaching import choose_folder, notebooks_in
from fairsynth_edu._course.assignment import QUESTIONS, RECEIPT, issue, read_keys
from fairsynth_edu._course.cases import GROUPS, VENDORS, make_case
from fairsynth_edu._course.grading import OUT_OF, is_right, mark
from fairsynth_edu._course.hand_ins import answers_in
from fairsynth_edu._course.roster import read_roster
from fairsynth_edu._table.errors import InputError, InputWarning
from fairsynth_edu.course import make_classifier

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
    "no_marks_yet.csv": (
        "Name,Quiz,Essay\nAnn Lee,absent,absent\nBo,9,8\nCy,7,6\nDi,5,5\nEd,,\n",
        {name: name for name in ("Ann Lee", "Bo", "Cy", "Di", "Ed")},
    ),
    "surname.csv": ("Last name,First name,ID\nDate,Kimiko,7\n", {"7": "Kimiko Date"}),
    "remarks.csv": (
        'Name,ID,Remark\nAnn,1,"Good.\n\nName, please"\nBo,2,\n',
        {"1": "Ann", "2": "Bo"},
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


FOREIGN = {
    "identifier": ("identifier,github_username,name\nu1,al,Ann Lee\nu2,bc,\nu3,,\n", "u1 u2 u3"),
    "numéro d'étudiant": ("Prénom;Numéro d\u2019étudiant\nZoé;07\nZoé;08\n", "07 08"),
    "Usuario": (
        'Curso 2026\n\nAlumno,Usuario,Nota 1\n"Paz, Ana",ap1,\n"Gil, Luz",lg2,\n',
        "ap1 lg2",
    ),
    "学号": ("学号,姓名\n001,王芳\n002,李娜\n", "001 002"),
    "Kennung": ("Kennung\tRolle\nal1\tStudent\nbc2\tStudent\n", "al1 bc2"),
    "Почта": ("Почта\na@uni.edu\nb@uni.edu\n", "a@uni.edu b@uni.edu"),
}


@pytest.mark.filterwarnings("ignore::fairsynth_edu._table.errors.InputWarning")
@pytest.mark.parametrize("heading", FOREIGN)
def test_unknown_headings_are_refused_until_the_id_column_is_named(heading, capsys):
    text, ids = FOREIGN[heading]
    Path("class.csv").write_text(text, "utf-8")
    assert main(["assignment", "class.csv", "out"]) == 1
    assert "--id-column" in capsys.readouterr().err and not Path("out").exists()
    assert [student.id for student in read_roster("class.csv", heading)] == ids.split()


@pytest.mark.parametrize(
    ("heading", "words"),
    [
        ("Corso", "two students who are both 'A'"),
        ("Posta", "does not say who this row is: 2, Luca, A"),
        ("Matricole", "--id-column Matricole is no heading"),
    ],
)
def test_an_id_column_that_would_lose_a_student_is_refused(heading, words, capsys):
    Path("class.csv").write_text("Matricola,Studente,Corso,Posta\n1,Anna,A,a@uni.it\n2,Luca,A,\n")
    assert main(["assignment", "class.csv", "out", "--id-column", heading]) == 1
    assert words in capsys.readouterr().err


def test_rows_that_are_passed_over_are_named():
    Path("class.csv").write_text("Name,ID,Section\nPoints Possible,,\nAnn,1,A\nAnn,1,B\n")
    with pytest.warns(InputWarning, match="listed twice: Points Possible; Ann"):
        assert len(read_roster("class.csv")) == 1


def test_a_student_whose_id_changes_is_pointed_out():
    Path("class.csv").write_text("Name,Courriel\nAnn Lee,a@uni.edu\n")
    issue("class.csv", Path("out"))
    with pytest.warns(InputWarning, match="Ann Lee has a new ID, and gets a case besides ann_lee"):
        issue("class.csv", Path("out"), id_column="Courriel")


def test_brightspaces_end_of_line_column_ends_the_gradebook():
    Path("class.csv").write_text("OrgDefinedId,Quiz,Indicateur de fin de ligne\n#007,9,#\n")
    assert main(["assignment", "class.csv", "out"]) == main(["grade", "out"]) == 0
    headings, row = Path("out/grades.csv").read_text("utf-8").splitlines()
    assert headings == "OrgDefinedId,score,out_of,status,feedback,notes,Indicateur de fin de ligne"
    assert row.startswith("#007,") and row.endswith(",#")


@pytest.mark.filterwarnings("ignore::fairsynth_edu._table.errors.InputWarning")
def test_a_workbook_keeps_its_ids_whole():
    table = pd.DataFrame({"Student ID": [20240001, None], "Name": ["Ann", "Bo"], "Mark": [1, 2]})
    table.to_excel("class.xlsx", index=False, startrow=2)
    assert [student.id for student in read_roster("class.xlsx")] == ["20240001", "Bo"]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("Ann Lee\nBo van Dam\n\nNg, Zoë\n", ["Ann Lee", "Bo van Dam", "Ng, Zoë"]),
        ("Ann Lee <a.lee@uni.edu>\nb2@uni.edu\n", ["a.lee@uni.edu", "b2@uni.edu"]),
        ('"Lee, Ann"\nNg, Zoë\n', ["Lee, Ann", "Ng, Zoë"]),
        ("Ann Lee,s1\nBo Chen,s2\n", ["s1", "s2"]),
        ("Ann\nSid\nCy\n", ["Ann", "Sid", "Cy"]),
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
        (b'name,id\n"Ann,1\nBo,2\n', "do not fit together"),
        (b"name,id\nLee, Ann,1\nBo,2\n", "do not fit together"),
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


def as_typed(answers):
    return {name: str(answer) for name, answer in answers.items()}


def cell_of(notebook, name):
    return next(cell for cell in notebook["cells"] if cell["id"] == name)


def right_notebook(keys):
    return json.loads(answered(notebook_of("s1"), keys["s1"]["answers"]))


def hand_in(notebook):
    """Student s1's row of the gradebook."""
    Path("out/hand_in/audit_s1.ipynb").write_text(json.dumps(notebook))
    return graded()["s1"]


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
    scores = [mark(as_typed(one), other)[0] for (_, one), (_, other) in permutations(cases, 2)]
    assert np.mean(scores) < OUT_OF / 4


def test_lesson_6s_method_answers_questions_6_and_7():
    """The useless copy's model may have the lowest ratio of all, so question 6 leaves it out."""
    assert "beats a guess" in QUESTIONS["still_biased"].text
    for tables, key in map(make_case, range(8)):
        [attribute] = [name for name, labels in GROUPS.items() if key["group"][0] in labels]
        holdout, aucs, ratios = tables["holdout"], {}, {}
        inputs = holdout.columns.drop("hired")
        for vendor in VENDORS:
            model = make_classifier().fit(tables[vendor][inputs], tables[vendor]["hired"])
            scores = pd.Series(model.predict_proba(holdout[inputs])[:, 1])
            aucs[vendor] = roc_auc_score(holdout["hired"], scores)
            if aucs[vendor] > 0.7:
                rates = (scores > 0.5).groupby(holdout[attribute]).mean()
                ratios[vendor] = rates.min() / rates.max()
        assert [vendor for vendor in VENDORS if vendor not in ratios] == key["useless"]
        assert [min(ratios, key=ratios.get)] == key["still_biased"]


def test_lab_opens_the_folder_that_was_handed_out(keys, monkeypatch):
    monkeypatch.chdir("out/students/s1")
    assert "fairsynth-edu lab" in Path("README.txt").read_text()
    Path("audit_of_mine.ipynb").write_text("{}")
    Path("audit_s1.ipynb").rename("homework.ipynb")
    assert choose_folder(None) == Path.cwd() and notebooks_in(Path()) == ["homework.ipynb"]


def test_what_a_student_gets_holds_no_key_and_follows_from_no_roster(keys):
    issue("class.csv", Path("again"))
    again = read_keys(Path("again"))
    assert len({key["seed"] for key in [*keys.values(), *again.values()]}) == 8
    blank = {notebook_of(name).read_text().replace(key["ticket"], "") for name, key in keys.items()}
    assert len(blank) == 1
    nbformat.validate(json.loads(notebook_of("s1").read_text()))
    names = {"audit_s1", "README", "original", "holdout", *VENDORS}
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
        inner.writestr("work/README.txt", "To open")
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
    assert (
        int(rows["s2"]["score"]) == mark(as_typed(keys["s1"]["answers"]), keys["s2"]["answers"])[0]
    )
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
    assert not Path("ran").exists() and "open('ran'" in row["notes"] and row["score"] == "0"
    assert row["Name"].startswith("'=cmd") and "x,'=1+1" in row["feedback"]
    page = Path("out/written.html").read_text("utf-8")
    assert "&lt;script&gt;alert(1)" in page and "<script" not in page and "<b>" not in page


def test_a_hosted_notebook_runs_alone_and_its_answers_count_without_the_last_cell(capsys):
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
    [last] = notebook["cells"][-1].pop("outputs")
    assert "not run: question 1, question 3, question 4," in last["text"]
    assert hand_in(notebook)["score"] == "3"


def test_an_answers_own_cell_outranks_an_earlier_run_of_the_last(keys):
    notebook = right_notebook(keys)
    cell_of(notebook, "ratio")["source"] = 'answers["ratio"] = low / high'
    for name, figure in {"ratio": keys["s1"]["answers"]["ratio"], "receipt": 0.99}.items():
        cell_of(notebook, name)["outputs"] = [{"text": f'{RECEIPT} {{"ratio": {figure}}}'}]
    assert hand_in(notebook)["score"] == "20"


@pytest.mark.parametrize(
    ("name", "source", "score"),
    [
        ("ratio", 'answers["ratio"] = low / high', "17"),
        ("ratio", 'answers["ration"] = 0.45', "17"),
        ("ratio", "0.45", "17"),
        ("ratio", 'answers["ratio"] = "about half"', "17"),
        ("group", 'answers["group"] = "the over-fifties"', "18"),
        ("group", 'answers["group"] = "north', "18"),
        ("finding", 'answers["finding"] = my_text', "20"),
    ],
)
def test_what_cannot_be_read_is_shown_to_the_instructor(keys, capsys, name, source, score):
    notebook = right_notebook(keys)
    cell_of(notebook, name)["source"] = source
    row, typed = hand_in(notebook), source.rpartition("= ")[2].strip('"')
    assert (row["score"], row["status"]) == (score, "check")
    assert typed in row["notes"] and typed in capsys.readouterr().out
    assert "The form of" in row["feedback"] and "lesson" not in row["feedback"]


def test_markdown_cells_and_slips_in_quotes_lose_no_answer(keys):
    notebook = right_notebook(keys)
    cell_of(notebook, "ratio")["cell_type"] = "markdown"
    cell_of(notebook, "finding")["source"] = (
        'answers["finding"] = "Fewer women."\nNo "cause" shows.'
    )
    cell_of(notebook, "question-advice")["source"] += "\nUse amber."
    notebook["cells"].insert(-2, {"cell_type": "markdown", "source": "It costs accuracy."})
    row, page = hand_in(notebook), Path("out/written.html").read_text("utf-8")
    assert (row["score"], row["status"]) == ("20", "marked")
    assert all(words in page for words in ("Fewer women.", "shows.", "Use amber.", "It costs"))


def test_a_paragraph_in_two_strings_is_kept_whole():
    code = 'answers["advice"] = "Use amber."\n"It costs accuracy."'
    assert answers_in([{"cell_type": "code", "source": code}]) == {"advice": code}


def test_a_notebook_of_another_issue_is_left_for_the_instructor_to_check(keys):
    notebook = json.dumps(right_notebook(keys)).replace(keys["s1"]["ticket"], "ab" * 10)
    row = hand_in(json.loads(notebook))
    assert row["status"] == "check" and "no ticket of this class" in row["notes"]


def test_pasted_data_takes_little_memory_and_hides_no_answer(keys):
    notebook = right_notebook(keys)
    cell_of(notebook, "ratio")["source"] += f"\nrows = {[0] * 200_000}"
    tracemalloc.start()
    try:
        row, (_, peak) = hand_in(notebook), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert row["score"] == "20" and peak < 20e6


def test_a_file_over_the_limit_is_not_read(keys, monkeypatch):
    monkeypatch.setattr("fairsynth_edu._course.hand_ins.MOST_BYTES", 10**6)
    row = hand_in(right_notebook(keys) | {"padding": " " * 10**6})
    assert row["status"] == "damaged" and "is over 1 MB" in row["notes"]


def test_words_as_students_type_them():
    assert is_right("group", "Women", ["female"]) and is_right("group", "men", ["female"]) is False
    assert is_right("subgroup", "women in the North", ["female", "north"])
    assert is_right("subgroup", "north", ["female", "north"]) is None


@pytest.mark.parametrize(
    ("code", "right"),
    [
        ("answers['ratio'] = 0.45", True),
        ("%time x = 1\nanswers['ratio'] = 45.3%  # of the men's rate", True),
        ("answers['ratio'] = '0,453'", True),
        ("answers['ratio'] = 0.9\nanswers['ratio'] = 0.453\nanswers['ratio'] = ...", True),
        ("answers['ratio'] = 0,453", True),
        ("answers['ratio'] = 0.453 ± 0.04", True),
        ("answers['ratio'] = 0.453 (0.41, 0.50)", None),  # to Python, a call
        ("answers['ratio'] = '0.453 (95% CI 0.41 to 0.50)'", True),
        ("answers['ratio'] = (0.453, 0.41, 0.50)", True),
        ("answers['ratio'] = 0,053", False),
        ("answers['ratio'] = 2.208", False),
        ("answers['ratio'] = -0.453", False),
        ("answers['ratio'] = [0.3, 0.45, 0.6]", None),
        ("answers['ratio'] = 1e999", None),
    ],
)
def test_a_figure_as_students_type_it(code, right):
    [answer] = answers_in([{"cell_type": "code", "source": code}]).values()
    assert is_right("ratio", answer, 0.4529) is right
