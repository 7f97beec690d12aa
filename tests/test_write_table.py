"""A written table reads back the same, and its text stays text in a spreadsheet."""

import csv
import io
import os
import re
import stat
import unicodedata
from itertools import product

import pandas as pd
import pytest

from fairsynth_edu import read_table
from fairsynth_edu._files.paths import replacing
from fairsynth_edu._files.writing import check_output, write_table
from fairsynth_edu._table.errors import InputError, InputWarning
from fairsynth_edu._table.parsing import guarded, unguarded

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*after an apostrophe")

BEFORE = ["", "'", '"', *(f"a{gap}" for gap in [*",;|\t\r\n ", "\r\n", "; ", ';"', ";'", '\n" '])]
SIGNS = "=+-@\uff1d\uff0b\uff0d\uff20"
TEXTS = [f"{before}{sign}SUM(1)" for before, sign in product(BEFORE, SIGNS)]
TEXTS += ["'-5", "a;- 1+1", "a;=", "a_x000D_b", "two\rlines"]
NOTES = pd.DataFrame({"note": TEXTS, "x;=1+1": range(len(TEXTS)), "=last": TEXTS[::-1]})
PLAIN = pd.DataFrame({"sex": list("FMMF"), "age": [34, 45, 29, 51], "pay": [1.5, None, 3, 4]})


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
def test_no_cell_is_a_formula_whatever_a_spreadsheet_splits_on(tmp_path, name):
    with pytest.warns(InputWarning, match="has text that a spreadsheet would run"):
        write_table([NOTES], tmp_path / name)
    text = (tmp_path / name).read_bytes().decode()
    cells = re.split(r"[,;|\s]", text)
    for sep in ",;|\t ":
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=sep)
        cells += [cell for row in rows for cell in row]
    plain = [unicodedata.normalize("NFKC", cell).lstrip(' "') for cell in cells]
    assert [cell for cell in plain if cell.startswith(tuple(SIGNS))] == []


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx", "a.parquet"])
def test_awkward_text_reads_back_the_same(tmp_path, name):
    write_table([NOTES[:5], NOTES[5:]], tmp_path / name)
    pd.testing.assert_frame_equal(read_table(tmp_path / name), NOTES)


def test_the_guard_is_undone_exactly():
    texts = ["".join(letters) for letters in product("'\"; =-5", repeat=5)]
    assert [text for text in texts if unguarded(guarded(text)) != text] == []


def test_ordinary_text_is_left_alone():
    texts = ["-", "-5", "+1.5%", "<=50K", "18 - 25", "x = y", "(-5, -3]", "a@b.org", "marked '-'"]
    assert list(map(guarded, texts)) == list(map(unguarded, texts)) == texts


def test_a_carriage_return_does_not_end_the_row(tmp_path):
    table = PLAIN.assign(sex=["F", "north\rside", "M", "F"])
    write_table([table[:1], table[1:]], tmp_path / "a.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "a.csv"), table)


@pytest.mark.parametrize("packing", ["gz", "bz2", "xz", "zip"])
@pytest.mark.parametrize("suffix", ["tsv", "xlsx", "parquet"])
def test_every_format_can_be_compressed(tmp_path, suffix, packing):
    path = tmp_path / f"a.{suffix}.{packing}"
    write_table([PLAIN[:2], PLAIN[2:]], path)
    assert path.read_bytes()[:2] == {"gz": b"\x1f\x8b", "bz2": b"BZ", "xz": b"\xfd7"}.get(
        packing, b"PK"
    )
    pd.testing.assert_frame_equal(read_table(path), PLAIN)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_permissions(tmp_path, mode):
    path = tmp_path / "a.csv"
    path.write_text("old")
    path.chmod(mode)
    write_table([PLAIN], path)
    assert stat.S_IMODE(path.stat().st_mode) == mode and len(read_table(path)) == 4


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such pipes")
def test_only_an_ordinary_file_is_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "report.html")
    with pytest.raises(InputError, match="is a folder or a device"), replacing(path):
        pass
    assert path.is_fifo()


@pytest.mark.parametrize("name", ["a.dta", "a.ods", "a.gz", "a"])
def test_a_format_that_is_not_written_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="does not say which format to write"):
        check_output(tmp_path / name)
