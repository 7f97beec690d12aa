"""`fairsynth-edu lessons` and `lab`: a folder that stands alone, and no work overwritten."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import nbformat
import pandas as pd
import pytest
from lab import listening

from fairsynth_edu import make_biased_table
from fairsynth_edu._cli.main import main
from fairsynth_edu._cli.teaching import choose_folder
from fairsynth_edu._course.handouts import lesson_copies
from fairsynth_edu._course.hosting import setup_cells
from fairsynth_edu.course import Course

ROOT = Path(__file__).parent.parent
LESSONS = len(lesson_copies(solutions=False))
OWN = "title = Hiring\nData: tables\\staff.csv  # ours\ntarget = hired\nsensitive = sex\n"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def own_course():
    Path("tables").mkdir()
    make_biased_table(400, random_state=0).to_csv("tables/staff.csv", index=False)
    Path("settings.ini").write_text(OWN)


def test_work_is_never_overwritten(capsys):
    assert main(["lessons", "term/week 1"]) == 0
    fresh = contents("term/week 1")
    assert len(fresh) == LESSONS + 1 and Course("term/week 1/settings.ini").target == "income"
    changed = {"01_bias.ipynb": b"my answers", "settings.ini": b"data = german_credit"}
    for name, content in changed.items():
        Path("term/week 1", name).write_bytes(content)
    Path("term/week 1/04_proxies.ipynb").unlink()
    capsys.readouterr()
    assert main(["lessons", "term/week 1"]) == 0
    assert contents("term/week 1") == fresh | changed
    assert capsys.readouterr().out.count("Wrote") == 1
    assert main(["lessons", "term/week 1", "--solutions"]) == 0
    both = contents("term/week 1")
    assert len(both) == 2 * LESSONS + 1 and both.items() >= (fresh | changed).items()


def test_the_instructors_settings_and_data_travel(tmp_path_factory, capsys):
    own_course()
    folder = tmp_path_factory.mktemp("handout")
    assert main(["lessons", str(folder)]) == 0
    assert "staff.csv" in capsys.readouterr().out
    before = Course()
    Path("tables/staff.csv").unlink()
    after = Course(folder / "settings.ini")
    assert after.title == "Hiring"
    pd.testing.assert_frame_equal(after.original, before.original)


def test_nothing_is_written_after_a_mistake(capsys):
    own_course()
    Path("out").mkdir()
    Path("out/staff.csv").write_text("another table")
    assert main(["lessons", "out"]) == 1
    assert "another file of that name" in capsys.readouterr().err
    Path("settings.ini").write_text(OWN.replace("sex", "gender"))
    assert main(["lessons", "out"]) == 1
    assert "sensitive = gender" in capsys.readouterr().err
    assert main(["lessons", "settings.ini"]) == 1
    assert contents("out") == {"staff.csv": b"another table"}


def test_solutions_follow_the_handout_and_its_data(capsys, monkeypatch):
    Path("settings.ini").write_text("data = adult")
    assert main(["lessons", "handout"]) == 0
    with monkeypatch.context() as patch:
        patch.chdir("handout")
        own_course()
    assert main(["lessons", "answers", "--solutions"]) == 0
    assert Course("answers/settings.ini").title == "Hiring"
    assert "The data is staff.csv" in capsys.readouterr().out
    assert main(["lessons", "second"]) == 0
    assert main(["lessons", "more", "--solutions"]) == 1
    assert "different settings" in capsys.readouterr().err
    monkeypatch.chdir("handout")
    assert main(["lessons", "../more", "--solutions"]) == 0
    assert Course("../more/settings.ini").title == "Hiring"


def sources_of(path):
    return {cell.id: cell.source for cell in nbformat.read(path, 4).cells}


def test_a_hosted_lesson_carries_its_settings_and_data(tmp_path, monkeypatch):
    own_course()
    Path("settings.ini").write_text(OWN.replace("Hiring", 'Kate\'s """ \\n café'), "utf-8")
    before = Course()
    assert main(["lessons", "hosted", "--hosted", "https://example.org/course.whl"]) == 0
    assert len(contents("hosted")) == LESSONS
    for path in Path("hosted").iterdir():
        nbformat.validate(json.loads(path.read_bytes()))
        text = "\n".join(sources_of(path).values())
        assert text.count("Course(text=SETTINGS)") == 1 and ".ipynb)" not in text
    cells = sources_of("hosted/01_bias.ipynb")
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir("empty")
    exec("\n".join([cells["install"], cells["unpack"], cells["settings"]]), names := {})
    after = Course(text=names["SETTINGS"])
    assert after.title == before.title and after.original.equals(before.original)
    Path("staff.csv").write_text("the student's own")
    with pytest.raises(FileExistsError, match="Rename it"):
        exec(cells["unpack"], {})
    assert Path("staff.csv").read_text() == "the student's own"


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("https://example.org/us/course", "git+https://example.org/us/course"),
        ("git@example.org:us/course.git", "git+ssh://git@example.org/us/course.git"),
        ("git+https://example.org/course@v1", None),
        ("https://example.org/a.whl?key=1&dl=1", None),
        ("""/my files/$(date) {a} '\"; \\\nb.whl""", None),
    ],
)
def test_the_source_reaches_pip_as_one_argument(source, wanted, monkeypatch):
    commands = []

    def pip(command, **_):
        commands.append(command)
        return subprocess.CompletedProcess(command, 1, "", "no such file")

    monkeypatch.setattr(subprocess, "run", pip)
    monkeypatch.setattr("importlib.util.find_spec", lambda _: None)
    with pytest.raises(RuntimeError, match="no such file"):
        exec(setup_cells(source, {})[0]["source"], {})
    assert commands == [[sys.executable, "-m", "pip", "install", "--", wanted or source]]


def test_what_cannot_be_hosted_is_refused(capsys, monkeypatch):
    own_course()
    assert main(["lessons", "out", "--hosted", "fairsynth-edu"]) == 1
    assert "--hosted fairsynth-edu is neither" in capsys.readouterr().err
    monkeypatch.setattr("fairsynth_edu._course.hosting.MOST_BYTES", 100)
    assert main(["lessons", "out", "--hosted", "course.whl"]) == 1
    assert "Use a sample" in capsys.readouterr().err and not Path("out").exists()


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = (ROOT / "fairsynth_edu").rglob("__init__.py")
    assert {".".join(path.parent.relative_to(ROOT).parts) for path in found} <= set(listed)


def test_lab_leaves_a_handout_as_it_is(tmp_path):
    assert choose_folder(None) == (tmp_path / "fairsynth_lessons").resolve()
    Path("03_fairness_loss.ipynb").write_text("{}")
    assert choose_folder(None) == tmp_path.resolve()
    assert set(os.listdir()) == {"03_fairness_loss.ipynb", "fairsynth_lessons"}


def test_the_lessons_of_lab_follow_the_instructors_file_and_name_it(tmp_path, monkeypatch, capsys):
    own_course()
    folder = choose_folder(None)
    assert f"read {tmp_path.resolve() / 'settings.ini'}" in capsys.readouterr().out
    Path("settings.ini").write_text(OWN.replace("Hiring", "Edited"))
    with monkeypatch.context() as patch:
        patch.chdir(folder)
        course = Course()
    assert course.title == "Edited" and f"Settings: {Path('../settings.ini')}" in repr(course)
    (folder / "settings.ini").write_text("data = acs")
    choose_folder(None)
    assert f"do not read {tmp_path.resolve() / 'settings.ini'}" in capsys.readouterr().out


def test_lab_serves_the_first_lesson(tmp_path):
    scratch, log = tmp_path / "jupyter", tmp_path / "log"
    folders = dict.fromkeys(["JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR"], str(scratch))
    start = "import sys; from fairsynth_edu._cli.main import main; sys.exit(main())"
    options = ["lab", "my course", "--no-browser", "--allow-root", "--port", "0"]
    with log.open("w") as output:
        server = subprocess.Popen(
            [sys.executable, "-c", start, *options],
            env=os.environ | folders,
            stdout=output,
            stderr=output,
        )
    try:
        info = listening(server, scratch, log)
        address = (
            f"http://localhost:{info['port']}/api/contents/01_bias.ipynb?token={info['token']}"
        )
        with build_opener(ProxyHandler({})).open(address) as reply:
            assert json.load(reply)["content"]["cells"][0]["source"].startswith("# 1. Bias")
        with build_opener(ProxyHandler({})).open(
            address.replace("api/contents", "lab/tree")
        ) as reply:
            page = reply.read().decode()
        assert re.search(r'"disabledExtensions": \[[^]]*apputils-extension:announcements', page)
        assert "/lab/tree/01_bias.ipynb" in log.read_text()
    finally:
        server.terminate()
        server.wait(60)
