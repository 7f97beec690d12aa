"""One odd row, cell or name changes nothing else, and a file past a limit is refused."""

import gzip
import os
import stat
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from fairsynth_edu import FairVAE, audit, make_biased_table
from fairsynth_edu._files import limits
from fairsynth_edu._files.paths import replacing
from fairsynth_edu._files.reading import read_upload
from fairsynth_edu._table.errors import InputError, InputWarning
from fairsynth_edu._table.kinds import type_column

pytestmark = pytest.mark.filterwarnings("ignore::fairsynth_edu._table.errors.InputWarning")

RNG = np.random.default_rng(0)
STAFF = pd.DataFrame({"name": [f"P{n}" for n in range(100)], "sex": RNG.choice(["F", "M"], 100)})
STAFF = STAFF.assign(age=RNG.integers(20, 60, 100), pay=RNG.integers(30_000, 90_000, 100))
ROLES = {"target": "hired", "sensitive": "sex"}


def read(table, more="", **options):
    return read_upload("a.csv", (table.to_csv(index=False) + more).encode(), **options)


def workbook(table, **cells):
    table.to_excel(file := BytesIO(), index=False)
    book = load_workbook(file)
    for name, value in cells.items():
        book.active[name] = value
    book.save(file := BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "start", ["Total,,", ",,", "Insgesamt (100),,", "Total,All,", "Everyone,,39.5", "Σ,All,all"]
)
def test_a_row_of_sums_is_no_person(start):
    with pytest.warns(InputWarning, match="looks like a total"):
        pd.testing.assert_frame_equal(read(STAFF, f"{start},{STAFF['pay'].sum()}\n"), STAFF)
    assert len(read(STAFF, f"{start},{STAFF['pay'].sum()}\n", skipfooter=0)) == 101


@pytest.mark.parametrize("more", ["Count,,,100", "Avg,,40,60000\nPrinted on,2024-01-31,,"])
def test_the_rows_under_a_total_go_with_it(more):
    pd.testing.assert_frame_equal(read(STAFF, f"All,,,{STAFF['pay'].sum()}\n{more}\n"), STAFF)


def test_a_workbooks_sums_go_with_the_note_under_them():
    content = workbook(STAFF, A102="All staff", D102=int(STAFF["pay"].sum()), A104="Source: HR")
    pd.testing.assert_frame_equal(read_upload("a.xlsx", content), STAFF)


@pytest.mark.parametrize(
    "days",
    [
        [0] * 100,
        [1, *[0] * 98, 1],
        [1, 2, 1, *[0] * 96, 4],
        [1, -1] * 50,
        [*[1] * 12, *[0] * 87, 12],
    ],
)
def test_a_last_person_who_equals_a_sum_stays(days):
    assert len(read(STAFF[["name", "sex"]].assign(days=days))) == 100


@pytest.mark.parametrize("odd", ["01", "4+", "50 k", "1.2.3", "€500", "tbc"])
@pytest.mark.parametrize("sign", ["", "$"])
def test_one_odd_cell_leaves_amounts_amounts(odd, sign):
    table = STAFF.assign(net=[odd, *(sign + STAFF["pay"][1:].astype(str))])
    assert type_column(table["net"]).kind == type_column(read(table)["net"]).kind == "number"


def test_a_stray_zero_goes_and_a_postcode_keeps_its_own():
    table = read(STAFF.assign(net=["01", *STAFF["pay"][1:]], zip=["02134", *STAFF["pay"][1:]]))
    assert (table["net"].dtype, table["net"][0], table["zip"][0]) == ("int64", 1, "02134")


@pytest.mark.parametrize("odd_share", [0.0005, 0.03, 0.2])
def test_readings_that_are_mostly_even_are_amounts(odd_share):
    rng = np.random.default_rng(0)
    readings = 2 * rng.normal(60, 9, 3000).round() + (np.arange(3000) < 3000 * odd_share)
    assert type_column(pd.Series(readings, name="systolic")).kind == "number"


@pytest.mark.parametrize("name", ["self", "group", "count", "index", "y_true", "table"])
def test_any_name_will_do_for_a_column(name):
    real, unseen = (make_biased_table(200, random_state=seed) for seed in (0, 1))
    by_name = make_column_transformer(("passthrough", ["experience"]))
    for old in ("test_score", "sex"):
        tables = [table.rename(columns={old: name}) for table in (real, unseen)]
        roles = ROLES | {"sensitive": name} if old == "sex" else ROLES
        model = make_pipeline(by_name, LogisticRegression())
        report = audit(tables[0], holdout=tables[1], estimator=model, **roles)
        assert len(report.parity) == 2 and report.downstream["inputs"].nunique() == 2


def test_dayfirst_is_obeyed_or_the_column_is_named():
    table = STAFF.assign(start=[f"01/{n % 12 + 1:02}/2020" for n in range(99)] + ["03/25/2020"])
    start = read(table, dayfirst=True)["start"]
    assert start[:2].tolist() == ["2020-01-01", "2020-02-01"] and start[99] == "03/25/2020"
    assert read(STAFF.assign(start="03.04.2020"), dayfirst=False)["start"][0].month == 3
    with pytest.raises(InputError, match="'start' put the month first"):
        read(STAFF.assign(start=[f"03/{n % 15 + 13}/2020" for n in range(100)]), dayfirst=True)


def test_the_audit_settles_day_and_month_from_another_table_or_refuses():
    real, unseen = (make_biased_table(200, random_state=seed) for seed in (0, 1))
    days = pd.Series(pd.date_range("2023-01-01", periods=12, freq="MS")[np.arange(200) % 12])
    unclear, iso = (real.assign(on=days.dt.strftime(form)) for form in ("%d/%m/%Y", "%Y-%m-%d"))
    clear = unseen.assign(on=(days + pd.Timedelta(days=20)).dt.strftime("%d/%m/%Y"))
    for tables in (unclear, iso), (iso, unclear):
        privacy = audit(*tables, holdout=clear, **ROLES).privacy
        assert privacy.set_index("metric")["value"]["copies"] == 1
        with pytest.raises(InputError, match=r"In 'on', dates .* the day or the month first"):
            audit(*tables, **ROLES)


@pytest.mark.parametrize(
    ("words", "encoding"), [("Köln", "utf-8"), ("Köln", "cp1252"), ("Омск", "cp1251")]
)
def test_old_stata_text_is_read_right_or_its_encoding_is_asked_for(words, encoding):
    as_stored = words.encode(encoding).decode("latin-1")
    table = pd.DataFrame({"town": [as_stored], "code": [1]})
    table.to_stata(
        file := BytesIO(), version=117, write_index=False, value_labels={"code": {1: "x" * 9}}
    )
    content = file.getvalue().replace(b"x" * 9, words.encode(encoding).ljust(9))
    if encoding != "utf-8":
        with pytest.raises(InputError, match="Name its encoding"):
            read_upload("a.dta", content)
    options = {} if encoding == "utf-8" else {"encoding": encoding}
    assert read_upload("a.dta", content, **options).iloc[0].tolist() == [words, words]


@pytest.mark.parametrize("options", [{}, {"skipfooter": 1}])
def test_a_long_cell_reads_in_the_first_row(options):
    table = read(STAFF.assign(note=["word, " * 40_000 + "end", *["a"] * 99]), **options)
    assert len(table["note"][0]) == 240_003 and table.shape[1] == 5


def test_a_stray_cell_far_below_is_moved_up():
    table = read_upload("a.xlsx", workbook(STAFF, XFD1048576="x"))
    assert table.shape == (101, 5) and table["pay"].sum() == STAFF["pay"].sum()


def test_readings_in_a_converted_unit_are_amounts():
    kilos = np.random.default_rng(0).normal(75, 12, 1500).round()
    assert type_column(pd.Series((kilos * 2.2046).round(), name="lbs")).kind == "number"


def test_a_stray_cell_far_to_the_right_is_one_more_column():
    text = "\n".join(line + "," * 3000 for line in STAFF.to_csv(index=False).splitlines()) + "x"
    for table in (
        read_upload("a.xlsx", workbook(STAFF, XFD5="x")),
        read_upload("a.csv", text.encode()),
    ):
        pd.testing.assert_frame_equal(table.iloc[:, :4], STAFF)
        assert table.iloc[:, 4:].stack().dropna().tolist() == ["x"]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "dta"])
def test_too_many_columns_are_refused_unless_some_are_picked(suffix):
    table, file = pd.DataFrame(np.ones((3, 1001), int)).add_prefix("x"), BytesIO()
    name = {"xlsx": "excel", "dta": "stata"}.get(suffix, suffix)
    getattr(table, f"to_{name}")(file, **{"write_index" if suffix == "dta" else "index": False})
    pick = "usecols" if suffix in ("csv", "xlsx") else "columns"
    with pytest.raises(InputError, match=f"1,001 columns.*{pick}"):
        read_upload(f"a.{suffix}", file.getvalue())
    assert read_upload(f"a.{suffix}", file.getvalue(), **{pick: ["x1", "x2"]}).shape == (3, 2)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.zip", "a.xlsx"])
def test_a_file_that_unpacks_to_too_much_is_refused(name, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_ALLOWED", 10**6)
    text = b"a,b\n" * 10**6
    with ZipFile(file := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", text)
    with pytest.raises(InputError, match="unpacks to over"):
        read_upload(name, gzip.compress(text) if name.endswith("gz") else file.getvalue())


def test_a_model_that_declares_an_enormous_array_is_damaged(tmp_path):
    shape = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(header := BytesIO(), shape)
    with ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.writestr("model.json", '{"format": 3}')
        archive.writestr("offsets.npy", header.getvalue())
    with pytest.raises(ValueError, match="is damaged"):
        FairVAE.load(tmp_path / "model.zip")


def test_a_file_is_written_in_its_own_folder_and_never_more_open_than_it_ends(tmp_path):
    plain, path = tmp_path / "plain", tmp_path / "a.txt"
    plain.touch()
    for mode in (stat.S_IMODE(plain.stat().st_mode), 0o600):
        with replacing(path) as scratch:
            assert scratch.parent == tmp_path and stat.S_IMODE(scratch.stat().st_mode) == mode
        assert stat.S_IMODE(path.stat().st_mode) == mode
        path.chmod(0o600)
    assert sorted(os.listdir(tmp_path)) == ["a.txt", "plain"]
