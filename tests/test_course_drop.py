"""A column under `drop` reaches no student, and the lessons get the same rows without it."""

import base64
import gzip
import re
from pathlib import Path

import pandas as pd
import pytest

from fairsynth_edu import make_biased_table, read_table
from fairsynth_edu._cli.main import main
from fairsynth_edu.course import Course

SETTINGS = """[course]
data = staff.csv
target = hired
sensitive = sex
Drop = name, age  # neither may travel
bins = age: 30, experience: 5
sep = "|"
"""


@pytest.fixture(autouse=True)
def course(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = make_biased_table(400, random_state=0)
    table = table.assign(name=[f"Real Person{n}" for n in range(400)], age=table.index % 40 + 20)
    table.to_csv("staff.csv", sep="|", index=False)
    Path("settings.ini").write_text(SETTINGS)


def test_a_folder_has_the_other_columns_and_gives_the_same_lessons():
    assert main(["lessons", "out"]) == main(["lessons", "out"]) == 0
    (data,) = (path for path in Path("out").iterdir() if path.suffix not in (".ipynb", ".ini"))
    assert list(read_table(data)) == list(make_biased_table(10))
    pd.testing.assert_frame_equal(Course("out/settings.ini").original, Course().original)


def test_a_hosted_notebook_has_the_other_columns():
    assert main(["lessons", "out", "--hosted", "https://example.invalid/a.whl"]) == 0
    (packed,) = re.findall(r"H4s[\w+/=]{100,}", Path("out/01_bias.ipynb").read_text("utf-8"))
    Path("carried.parquet").write_bytes(gzip.decompress(base64.b64decode(packed)))
    assert list(read_table("carried.parquet")) == list(make_biased_table(10))


def test_a_folder_that_holds_the_whole_file_is_refused(capsys):
    assert main(["lessons", "."]) == 1
    assert "another folder" in capsys.readouterr().err and not list(Path().glob("*.ipynb"))


@pytest.mark.parametrize("earlier", ["", "age"])
def test_a_folder_from_before_a_column_was_dropped_is_refused(earlier, capsys):
    Path("settings.ini").write_text(SETTINGS.replace("name, age", earlier))
    assert main(["lessons", "out"]) == 0
    Path("settings.ini").write_text(SETTINGS)
    assert main(["lessons", "out"]) == 1 and "another folder" in capsys.readouterr().err
