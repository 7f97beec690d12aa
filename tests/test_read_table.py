"""Files as people save them give the clean file's table, or a message that names the cause."""

import bz2
import datetime as dt
import gzip
import lzma
import warnings
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from openpyxl import Workbook

from fairsynth_edu import load_dataset, read_table
from fairsynth_edu._files.paths import options_for
from fairsynth_edu._files.reading import read_upload
from fairsynth_edu._table.errors import InputError, InputTypeError, InputWarning, Option

pytestmark = pytest.mark.filterwarnings("error")

HEADER = ["name", "sex", "age", "pay", "hired", "test", "zip", "active"]
ROWS = [
    ["Zoë Li", "F", "34", "52000.5", "2020-01-15", "None", "02134", "true"],
    ["Bo Ng", "M", "45", "61000", "2019-11-03", "NA", "10001", "false"],
    ["Cy Po", "M", "29", "", "2021-06-28", "", "94110", "true"],
    ["Di Wu", "F", "51", "-1250.75", "2018-02-07", "None", "02134", "false"],
    ["Ed Ma", "M", "38", "980", "2018-12-01", "NA", "10001", "false"],
]
CLEAN = pd.DataFrame(
    {
        "name": ["Zoë Li", "Bo Ng", "Cy Po", "Di Wu", "Ed Ma"],
        "sex": list("FMMFM"),
        "age": [34, 45, 29, 51, 38],
        "pay": [52000.5, 61000, np.nan, -1250.75, 980],
        "hired": pd.to_datetime([row[4] for row in ROWS]),
        "test": ["None", "NA", None, "None", "NA"],
        "zip": ["02134", "10001", "94110", "02134", "10001"],
        "active": [True, False, True, False, False],
    }
)


def lines(sep=",", end="\n", cell="{}", rows=None, **respelled):
    table = [list(row) for row in rows or [HEADER, *ROWS]]
    for name, texts in respelled.items():
        for row, text in zip(table[1:], texts, strict=True):
            row[HEADER.index(name)] = text
    return "".join(sep.join(map(cell.format, row)) + end for row in table)


def read(text, name="staff.csv", **options):
    return read_upload(name, text.encode() if isinstance(text, str) else text, **options)


def dated(form):
    return lines(";", hired=CLEAN["hired"].dt.strftime(form))


SAME = {
    "clean": lines(),
    "semicolons": lines(";"),
    "tabs": lines("\t"),
    "bars": lines("|"),
    "spaces": lines("  ", cell='"{}"'),
    "quoted": lines(cell='"{}"'),
    "quoted after a space": lines(", ", cell='"{}"'),
    "padded": lines(cell=" {}\u00a0 "),
    "byte-order mark": "\ufeff" + lines(cell='"{}"'),
    "Windows": lines(end="\r\n"),
    "old Mac": lines(end="\r"),
    "decomposed accents": lines().replace("ë", "e\u0308"),
    "empty rows": "\n" + lines(end="\n,,,,,,,\n  \n"),
    "separator at each end": lines(end=",\n"),
    "separator after the values": lines(end=",\n").replace("active,", "active"),
    "empty first column": "".join(f",{line}\r\n" for line in lines().splitlines()),
    "title": "Staff, all sites\n\n" + lines(";"),
    "padded title": "Staff,,,,,,,\r\n,,,,,,,\r\n" + lines(end="\r\n"),
    "title of two lines": '"Staff\nin 2024"\n' + lines(),
    "export details": "Exported,2024-03-01\nRows,5\n\n" + lines(),
    "group names": "Person,,,Job,,,,\n" + lines(),
    "sep line": "sep=;\n" + lines(";"),
    "decimal commas": lines(";", pay=["52000,5", "61000", "", "-1250,75", "980"]),
    "thousands points": lines(";", pay=["52.000,5", "61.000", "", "-1.250,75", "980"]),
    "thousands spaces": lines(";", pay=["52\u202f000,50 €", "61 000 €", "", "-1 250,75 €", "980"]),
    "dollars": lines("\t", pay=["$52,000.50", "$61,000.00", "", "($1,250.75)", "$980.00"]),
    "Swiss": lines(pay=["52'000.50", "61\u2019000", "", "1'250.75-", "+980"]),
    "exponents": lines(pay=["5.20005E4", "6.1e+4", "NaN", "\u22121250.75", "\uff19\uff18\uff10"]),
    "whole with a point": lines(age=["34.0", "45.0", "29.0", "51.0", "38.0"]),
    "question marks": lines().replace(",,", ",?,"),
    "NA among numbers": lines(pay=["52000.5", "61000", "NA", "-1250.75", "980"]),
    "spreadsheet error": lines(pay=["52000.5", "61000", "#DIV/0!", "-1250.75", "980"]),
    "booleans": lines(active=["TRUE", "False", "true", "FALSE", "false"]),
    **{form: dated(form) for form in ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%b %d, %Y", "%d-%b-%y"]},
}


@pytest.mark.parametrize("spelling", SAME)
def test_a_file_as_people_save_it_is_the_clean_table(spelling):
    pd.testing.assert_frame_equal(read(SAME[spelling]), CLEAN, check_exact=True)


TOLD = {
    "codes above": (lines(rows=[[f"X{j}" for j in range(8)], HEADER, *ROWS]), "Row 2 was taken"),
    "units": (lines(rows=[HEADER, ["", "", "-", "$", "", "", "", ""], *ROWS]), r"row 2 \(-, \$\)"),
    "no units": (lines(rows=[HEADER, ["", "", "-", "-", "", "", "", ""], *ROWS]), r"\(-, -\)"),
    "total": (lines() + "Total,,197,112729.75,,,,\n", "Total.*skipfooter=0"),
    "footnote": (lines() + "\nSource: payroll\n", "Source: payroll"),
    "two files": (lines(rows=[HEADER, *ROWS[:2], HEADER, *ROWS[2:]]), "repeat the header"),
    "unit in cells": (lines(age=[f"{age} years" for age in CLEAN["age"]]), "unit 'years'"),
}


@pytest.mark.parametrize("spelling", TOLD)
def test_what_is_left_out_is_named(spelling):
    text, words = TOLD[spelling]
    with pytest.warns(UserWarning, match=f"staff.csv: .*{words}"):
        pd.testing.assert_frame_equal(read(text), CLEAN)


def test_a_last_row_can_be_kept():
    assert read(TOLD["total"][0], skipfooter=0)["name"].iloc[-1] == "Total"
    pd.testing.assert_frame_equal(read(TOLD["total"][0], skipfooter=1), CLEAN)


def test_a_file_without_a_header_loses_no_row():
    expected = CLEAN.set_axis(range(8), axis=1)
    with pytest.warns(UserWarning, match="no header.*header=None.*skiprows=0"):
        pd.testing.assert_frame_equal(read(lines(rows=ROWS)), expected)
    pd.testing.assert_frame_equal(read(lines(rows=ROWS), header=None), expected)
    pd.testing.assert_frame_equal(read(lines(rows=ROWS), names=HEADER), CLEAN)


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("country,2019,2020\nPeru,1,5\nChad,3,4\n", ["country", "2019", "2020"], 2),
        ("0,1,2\n0,1,1\n1,1,2\n", [0, 1, 2], 2),
        ("sex,1,2,3\nF,1,2,2\nM,1,3,3\nF,2,2,3\n", ["sex", "1", "2", "3"], 3),
        ("a,b\nAnn,Oslo\nBo,Rome\nCy,Lima\n", ["a", "b"], 3),
        ("a,b,c\n?,?,?\nF,1,2\nF,3,4\n", ["a", "b", "c"], 3),
        ("smoker,age\nsmoker,30\nnever,41\nsmoker,52\n", ["smoker", "age"], 3),
        (",sex,age\n0,F,34\n1,M,45\n", ["Unnamed: 0", "sex", "age"], 2),
        ('"sex" "age"\n"1" "F" 34\n"2" "M" 45\n', ["index", "sex", "age"], 2),
        ('"Age\n(years)",sex\n34,F\n45,M\n', ["Age (years)", "sex"], 2),
        ("who,says\nAnn,a b c\nBo,d e f\n", ["who", "says"], 2),
        ("a,b\n" + "full,police\n" * 9 + "part,fire\n" + "full,police\n" * 9, ["a", "b"], 19),
        ("Report of March, 2024\n\na,b\nyes,no\nno,no\nyes,no\nno,no\n", ["a", "b"], 4),
        ("Staff list of 2024\n\nsex age\nF 34\nM 45\nF 29\n", ["sex", "age"], 3),
        ("sex,age\n\nF,34\n\nM,45\n\nF,29\n\n", ["sex", "age"], 3),
        ("age,age.1\n1,2\n3,4\n", ["age", "age.1"], 2),
    ],
)
def test_an_unusual_header_is_still_the_header(text, names, rows):
    table = read(text)
    assert (table.columns.tolist(), len(table)) == (names, rows)


@pytest.mark.parametrize("text", ["full name\nAnn Lee\nBo\nCy de la Po", "name\nA Li\nB Ng\nC Po"])
def test_a_single_column_is_named(text):
    with pytest.warns(UserWarning, match="single column.*sep="):
        assert read(text).shape == (3, 1)


@pytest.mark.parametrize("header", ["age,sex,age", "age ,sex, age"])
def test_duplicate_names_are_named(header):
    with pytest.raises(ValueError, match="more than one column named age"):
        read(f"{header}\n1,F,2\n3,M,4\n")


def test_day_or_month_first_is_asked_unless_another_column_tells():
    text = "a,b\n03/04/2020,1\n05/06/2021,2\n"
    with pytest.raises(ValueError, match=r"'a'.*'03/04/2020'.*dayfirst=True or dayfirst=False"):
        read(text)
    assert read(text, dayfirst=True)["a"][0] == pd.Timestamp("2020-04-03")
    assert read(text, dayfirst=False)["a"][0] == pd.Timestamp("2020-03-04")
    assert read("a,b\n03/04/2020,25/04/2020\n05/06/2021,05/06/2021\n")["a"][0].month == 4


def test_the_decimal_mark_is_asked_unless_the_file_tells():
    text = "pay;hours\n52.000;40\n1.250;38\n"
    with pytest.raises(ValueError, match=r"'pay'.*'52.000'.*decimal='.' or decimal=','"):
        read(text)
    assert read(text, decimal=",")["pay"].tolist() == [52000, 1250]
    assert read(text, thousands=".")["pay"].tolist() == [52000, 1250]
    assert read(text, decimal=".")["pay"].tolist() == [52, 1.25]
    assert read(text.replace("38", "37,5"))["pay"].tolist() == [52000, 1250]
    assert read(text.replace("38", "37.5"))["pay"].tolist() == [52, 1.25]
    assert read('pay,hours\n"52,000",40\n"1,250",38\n')["pay"].tolist() == [52000, 1250]


@pytest.mark.parametrize(
    "options",
    [{"decimal": ","}, {"thousands": "."}, {"decimal": ",", "dtype": {"hours": float}}],
)
def test_a_decimal_comma_is_read_once_by_either_of_pandas_parsers(options):
    text = "kilos;pay;hours\n1,234;1.500;37,5\n2,345;2.500;40\n"
    expected = {"kilos": [1.234, 2.345], "pay": [1500, 2500], "hours": [37.5, 40]}
    assert read(text, **options).to_dict("list") == expected
    assert read(f"{text}All;;\n", skipfooter=1, **options).to_dict("list") == expected


def test_another_encoding_is_asked_for():
    content = lines("\t").encode("cp1252")
    with pytest.raises(ValueError, match=r"staff.csv is not utf-8.*encoding='cp1252'"):
        read(content)
    pd.testing.assert_frame_equal(read(content, encoding="cp1252"), CLEAN)


@pytest.mark.parametrize("options", [{}, {"encoding": "cp1252"}])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_a_byte_order_mark_settles_the_encoding(encoding, options):
    content = ("\ufeff" + lines("\t", "\r\n")).encode(encoding)
    pd.testing.assert_frame_equal(read(content, **options), CLEAN)
    pd.testing.assert_frame_equal(read(gzip.compress(content), "a.txt.gz", **options), CLEAN)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["9007199254740993", "", "1"], [2**53 + 1, None, 1]),
        (["123456789012345678901", "2", "3"], ["123456789012345678901", "2", "3"]),
        (["0.1", "0.30000000000000004", "inf"], [0.1, 0.1 * 3, np.inf]),
        (["12%", "3.5%", "0"], [12, 3.5, 0]),
        (["1", "2", "3", "4+"], ["1", "2", "3", "4+"]),
        (["$5", "€7", "$9"], ["$5", "€7", "$9"]),
        (["10th", "11th", "12th"], ["10th", "11th", "12th"]),
        (["18-25", "26-35", "18-25"], ["18-25", "26-35", "18-25"]),
        (["250.01", "V57", "E909"], ["250.01", "V57", "E909"]),
        (["2020-01", "2020-02", "2020-02"], ["2020-01", "2020-02", "2020-02"]),
        (["true", "", "FALSE"], [True, None, False]),
        (["NA", "EU", "NULL"], ["NA", "EU", None]),
        (
            ["2020-01-05", "2020-01-05 10:30", "2020-01-05T10:30:15.5"],
            [pd.Timestamp(f"2020-01-05 {time}") for time in ("00:00", "10:30", "10:30:15.5")],
        ),
        (["2020-06-01T12:00+02:00", "2020-06-01T10:00Z"], [pd.Timestamp("2020-06-01T10:00Z")] * 2),
    ],
)
def test_cells_keep_their_meaning(cells, expected):
    column = read("x,y\n" + "".join(f"{cell},a\n" for cell in cells))["x"]
    assert column.astype(object).where(column.notna(), None).tolist() == expected


@pytest.mark.parametrize(
    ("cells", "expected", "words"),
    [
        (["$1,200", "$90.50", "Exempt"], ["1200", "90.5", "Exempt"], r"na_values=\['Exempt'\]"),
        (["31.01.2020", "01.02.2020", "never"], ["2020-01-31", "2020-02-01", "never"], "'never'"),
        (["1,2", "1,3", "2", "1,2,3"], ["1,2", "1,3", "2", "1,2,3"], "'1,2,3' is not written like"),
    ],
)
def test_words_among_numbers_or_dates_are_kept_and_named(cells, expected, words):
    with pytest.warns(UserWarning, match=words):
        assert read("y\tx\n" + "".join(f"a\t{cell}\n" for cell in cells))["x"].tolist() == expected


def test_dates_that_may_be_misread_are_named():
    with pytest.warns(UserWarning, match="'born' has years of two digits, read as 1968 to 1985"):
        read("born,x\n25/12/68,1\n25/12/85,2\n")
    for name in ("hire_date", "Hired", "start", "Promoted on"):
        with pytest.warns(UserWarning, match=f"'{name}' seems to hold a spreadsheet's serial"):
            read(f"{name},x\n43845,1\n43772,2\n")


def test_years_of_two_digits_lie_together_and_nobody_is_born_in_the_future():
    with pytest.warns(InputWarning, match="years of two digits"):
        table = read("born,hired,due\n03/13/51,03/13/65,03/13/24\n03/14/92,03/14/04,03/14/45\n")
    years = {name: table[name].dt.year.tolist() for name in table}
    assert years == {"born": [1951, 1992], "hired": [1965, 2004], "due": [2024, 2045]}


@pytest.mark.parametrize("sep", [",", ";", "\t"])
def test_a_few_decimal_commas_among_points_are_numbers(sep):
    text = lines(sep, cell='"{}"', age=["2.5", "1,5", "3", "2.5", "10.25"])
    with pytest.warns(InputWarning, match="'age', both points and commas"):
        table = read(text)
    pd.testing.assert_frame_equal(table, CLEAN.assign(age=[2.5, 1.5, 3, 2.5, 10.25]))


@pytest.mark.parametrize("private", [False, True])
@pytest.mark.parametrize("mark", [-999, "-999", "-999.0"])
@pytest.mark.parametrize("ages", ["34.5 -999.00 999 -999 20", "34,5 -999,0 999 -999 20"])
def test_a_number_that_marks_a_blank_does_so_however_it_is_written(ages, mark, private):
    table = read(lines(";", age=ages.split()), na_values=[mark], private=private)
    assert table["age"].isna().tolist() == [False, True, False, True, False]


def test_the_options_of_pandas_pass_through():
    table = read(lines(), usecols=["age", "pay", "zip"], nrows=2, dtype={"age": "Int8"})
    assert table.dtypes.tolist()[:2] == ["Int8", "float64"] and table.shape == (2, 3)
    assert read(lines(), dtype=str)["age"][0] == "34"
    assert read(lines(), na_values=["None"])["test"].isna().sum() == 3
    assert read(lines(), keep_default_na=True)["test"].isna().all()
    assert read("a,b\n?,1\nx,2\n", keep_default_na=False)["a"][0] == "?"
    assert read(lines(), converters={"sex": str.lower})["sex"][0] == "f"
    assert read(lines(), index_col="name").loc["Bo Ng", "age"] == 45
    assert read(lines(), index_col="age").index.tolist() == CLEAN["age"].tolist()
    assert read(lines(), parse_dates=["hired"])["hired"].equals(CLEAN["hired"])
    for text, options in [
        ("a;b\nc;d\n" + lines(), {"skiprows": 2}),
        ("a,b\n" + lines(), {"header": 1}),
        ("# a, b\n" + lines() + "# c\n", {"comment": "#"}),
        (lines("~"), {"sep": "~"}),
        (lines("~"), {"delimiter": "~"}),
        (lines("::"), {"sep": "::", "engine": "python"}),
    ]:
        pd.testing.assert_frame_equal(read(text, **options), CLEAN)


@pytest.mark.parametrize("row", [0, 1, 300])
def test_a_stray_separator_is_refused_wherever_it_is(row):
    rows = ["F,34,clerk\n"] * 400
    rows[row] = "M,45,clerk, senior\n"
    with pytest.raises(ValueError, match=r"staff.csv has rows that do not fit.*saw 4.*sep="):
        read("sex,age,job\n" + "".join(rows))


def workbook(path, sheets, **states):
    book = Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = states.get(name, "visible")
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


TYPED = [HEADER, *CLEAN.astype(object).where(CLEAN.notna(), None).to_numpy().tolist()]


@pytest.mark.parametrize(
    "rows",
    [TYPED, [HEADER, *ROWS], [[], [None, "Staff"], [], *([None, *row] for row in TYPED), []]],
    ids=["typed", "all text", "under a title"],
)
def test_a_worksheet_is_the_clean_table(tmp_path, rows):
    path = workbook(tmp_path / "Staff.XLSX", {"empty": [], "staff": rows})
    pd.testing.assert_frame_equal(read_table(path), CLEAN)


def test_a_worksheet_with_words_among_its_numbers_and_dates(tmp_path):
    days = [dt.datetime(2020, 1, 5), dt.datetime(2021, 2, 6), "never"]
    rows = [["tax", "left", "sex"], *zip([1.5, 20, "Exempt"], days, "FFF", strict=True)]
    with pytest.warns(UserWarning, match=r"'Exempt'|'never'"):
        table = read_table(workbook(tmp_path / "a.xlsx", {"a": rows}))
    assert table["tax"].tolist() == ["1.5", "20", "Exempt"]
    assert table["left"].tolist() == ["2020-01-05", "2021-02-06", "never"]


KILOS = [
    ["typed", "hours", "number", "beside_text"],
    ["1,234", "37,5", 1.234, 1.234],
    ["2,345", "40", 2.345, 2.345],
    ["3,456", "20,25", 3.456, "n/a"],
]


@pytest.mark.parametrize("options", [{}, {"decimal": ","}, {"decimal": ",", "private": True}])
def test_a_worksheets_own_numbers_keep_their_value_beside_decimal_commas(tmp_path, options):
    table = read_table(workbook(tmp_path / "a.xlsx", {"a": KILOS}), **options)[:2].astype(float)
    assert table.to_numpy().tolist() == [[1.234, 37.5, 1.234, 1.234], [2.345, 40, 2.345, 2.345]]


def test_a_typed_comma_makes_no_thousands_of_the_numbers_beside_it(tmp_path):
    rows = [["sex", "kilos"], *zip("FMFM", [1.234, 2.345, 3.456, "3,5"], strict=True)]
    path = workbook(tmp_path / "a.xlsx", {"a": rows})
    with pytest.warns(InputWarning, match="stays text, since '3,5'"):
        assert read_table(path)["kilos"][0] == "1.234"
    assert read_table(path, decimal=",")["kilos"].tolist() == [1.234, 2.345, 3.456, 3.5]


def test_other_sheets_are_named(tmp_path):
    path = workbook(tmp_path / "a.xlsx", {"Read me": [["About"], ["this"]], "Staff": TYPED})
    with pytest.warns(UserWarning, match="'Staff' was read.*sheet_name='Read me'"):
        pd.testing.assert_frame_equal(read_table(path), CLEAN)
    pd.testing.assert_frame_equal(read_table(path, sheet_name=1), CLEAN)
    with pytest.raises(ValueError, match=r"'Pay' is not a sheet. Choose from: Read me, Staff"):
        read_table(path, sheet_name="Pay")


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_when_asked_for(tmp_path, state):
    sheets = {"codes": [["code", "label"], *([n, "old"] for n in range(30))], "staff": TYPED}
    path = workbook(tmp_path / "a.xlsx", sheets, codes=state)
    with pytest.warns(InputWarning, match=r"'staff' was read. It also has: codes \(hidden\)"):
        pd.testing.assert_frame_equal(read_table(path), CLEAN)
    assert read_table(path, sheet_name="codes").shape == (30, 2)


# staff.xls and staff.ods hold a hidden sheet and then CLEAN, as LibreOffice saves them.
# The password of the protected files is "staff".
WORKBOOKS = Path(__file__).parent / "workbooks"


@pytest.mark.parametrize("suffix", ["xls", "ods"])
@pytest.mark.parametrize("named", [None, "xlsx", "xlsm", "xlsb"])
def test_a_workbook_is_read_whichever_kind_its_name_claims(suffix, named):
    content = (WORKBOOKS / f"staff.{suffix}").read_bytes()
    with pytest.warns(InputWarning, match="hidden"):
        pd.testing.assert_frame_equal(read(content, f"a.{named or suffix}"), CLEAN)


def test_a_binary_workbook():
    table = read_table(WORKBOOKS / "staff.xlsb")
    pd.testing.assert_frame_equal(table, CLEAN[["name", "sex", "age"]])


@pytest.mark.parametrize("name", ["a.xlsx", "A.XLSX", "a.xls", "a.ods"])
def test_a_workbook_with_a_password_is_named(name):
    content = (WORKBOOKS / f"protected{Path(name).suffix.lower()}").read_bytes()
    with pytest.raises(InputError, match=f"{name} is protected by a password"):
        read(content, name)


SURVEY = pd.DataFrame(
    {
        "sex": [2, 1] * 7,
        "agree": [1, 2, 3, 2, 1, 3, np.nan] * 2,
        "job": [1, 2, 3, 4, 1, 1, 1] * 2,
        "income": [-9, *range(100, 1400, 100)],
        "age": np.arange(20, 34, dtype="int8"),
        "share": np.float32(0.1),
        "town": ["Köln ", ""] * 7,
        "asked": pd.date_range("2020-01-01", periods=14),
    }
)
VALUE_LABELS = {
    "sex": {1: "Male", 2: "Female", 3: "Not asked"},
    "agree": {1: "No", 3: "Yes"},
    "job": {1: "Clerk", 2: "Other", 3: "Other", 4: "Baker"},
    "income": {-9: "Refused"},
}


def in_utf8(cell):
    """pandas writes the old formats in Latin-1, so this puts UTF-8 in the file."""
    return cell.encode().decode("latin-1") if isinstance(cell, str) else cell


@pytest.fixture(scope="module", params=["a.dta", "a.dta.gz", "a.sav", "a.zsav"])
def survey(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("survey") / request.param
    if ".dta" in path.name:
        version = 118 if path.suffix == ".gz" else 114
        table = SURVEY if version == 118 else SURVEY.map(in_utf8).astype(SURVEY.dtypes)
        table.to_stata(path, write_index=False, value_labels=VALUE_LABELS, version=version)
    else:
        options = {"variable_value_labels": VALUE_LABELS, "compress": path.suffix == ".zsav"}
        pyreadstat.write_sav(SURVEY.assign(share=0.1), str(path), **options)
    return path


def test_a_survey_has_its_value_labels(survey):
    with pytest.warns(InputWarning) as told:
        table = read_table(survey)
    assert table.iloc[0].tolist() == [
        *("Female", "No", "Clerk", "Refused", 20, 0.1, "Köln", pd.Timestamp("2020-01-01"))
    ]
    assert {name: table[name].cat.categories.tolist() for name in ("sex", "agree", "job")} == {
        "sex": ["Male", "Female"],
        "agree": ["No", "2", "Yes"],
        "job": ["Clerk", "Other", "Baker"],
    }
    assert table.isna().sum().tolist() == [0, 2, 0, 0, 0, 0, 7, 0]
    assert table["age"].dtype == "int64" and table["income"][1] == "100"
    shared, words = (warning.message for warning in told)
    assert "'job', codes that share a label ('Other')" in str(shared)
    assert words.options == [Option("na_values", ["Refused"])]


def test_a_surveys_blanks_are_named_by_code_or_label(survey):
    warnings.filterwarnings("ignore", ".*share a label")  # pytest restores the filters
    for blank in (["Refused"], "-9", [-9], {"income": [-9.0]}):
        income = read_table(survey, na_values=blank)["income"]
        pd.testing.assert_series_equal(income, SURVEY["income"].where(SURVEY["income"] > 0))
    option = "convert_categoricals" if ".dta" in survey.name else "apply_value_formats"
    assert read_table(survey, **{option: False})["sex"].tolist() == SURVEY["sex"].tolist()


def test_the_missing_value_codes_of_spss_are_blanks(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"vote": [1, 2, 8, 9], "area": ["N", "S", "X", "N"]}),
        str(tmp_path / "a.sav"),
        variable_value_labels={"vote": {1: "Yes", 2: "No", 9: "Refused"}, "area": {"N": "North"}},
        missing_ranges={"vote": [{"lo": 8, "hi": 9}], "area": ["X"]},
    )
    table = read_table(tmp_path / "a.sav").astype(object).fillna("?")
    assert table.to_dict("list") == {
        "vote": ["Yes", "No", "?", "?"],
        "area": ["North", "S", "?", "North"],
    }


def test_the_missing_value_codes_of_stata_are_blanks(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"vote": [1, 2, "a"]}),
        str(tmp_path / "a.dta"),
        variable_value_labels={"vote": {1: "Yes", 2: "No", "a": "Refused"}},
        missing_user_values={"vote": ["a"]},
    )
    vote = read_table(tmp_path / "a.dta")["vote"]
    assert vote.cat.categories.tolist() == ["Yes", "No"] and vote.cat.codes.tolist() == [0, 1, -1]


def zipped(members):
    with ZipFile(content := BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.mark.parametrize(
    "inside", ["staff.csv", "2024/staff.csv", "2024/Staff.xlsx", "../staff.parquet"]
)
def test_a_zip_may_hold_folders_and_hidden_files(tmp_path, inside):
    content = {
        ".csv": lambda: lines(";"),
        ".xlsx": lambda: workbook(tmp_path / "a.xlsx", {"staff": TYPED}).read_bytes(),
        ".parquet": CLEAN.to_parquet,
    }[Path(inside).suffix]()
    extras = ["2024/", "2024/.DS_Store", "__MACOSX/2024/._staff.csv", "2024/Thumbs.db"]
    archive = zipped(dict.fromkeys(extras, b"") | {inside: content})
    options = options_for("Archive.zip", {"sep": ";", "sheet_name": "staff"})
    pd.testing.assert_frame_equal(read(archive, "Archive.zip", **options), CLEAN)


@pytest.mark.parametrize("packing", ["gz", "bz2", "xz", "zip"])
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_every_format_can_be_compressed(tmp_path, suffix, packing):
    plain, packed = tmp_path / f"a.{suffix}", tmp_path / f"a.{suffix}.{packing}"
    write = {"csv": CLEAN.to_csv, "xlsx": CLEAN.to_excel, "parquet": CLEAN.to_parquet}[suffix]
    write(plain, index=False)
    if packing == "zip":
        with ZipFile(packed, "w") as archive:
            archive.write(plain, plain.name)
    else:
        packed.write_bytes(
            {"gz": gzip, "bz2": bz2, "xz": lzma}[packing].compress(plain.read_bytes())
        )
    pd.testing.assert_frame_equal(read_table(packed), CLEAN)


@pytest.mark.parametrize(
    "name", ["a.parquet", "a.parquet.gzip", "a.parquet.gz", "a.snappy.parquet"]
)
def test_parquet_keeps_its_types_and_a_named_index(tmp_path, name):
    table = CLEAN.astype({"sex": "category", "age": "Int8"})
    table.set_index("name").to_parquet(tmp_path / name, compression="gzip")
    pd.testing.assert_frame_equal(read_table(tmp_path / name), table)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv", b"", "a.csv is empty"),
        ("a.csv", b"\n,,\n", "a.csv is empty"),
        ("a.csv", b"sex,age\n", "a.csv is empty"),
        ("a.csv", b"sex,age\n,\n", "a.csv is empty"),
        ("a.xlsx", b"", "a.xlsx is empty"),
        ("a.xlsx", b"sex,age\nF,1\n", "a.xlsx is damaged, or is not what its name says"),
        ("a.xlsx", b"PK\x03\x04 cut short", "a.xlsx is damaged"),
        ("a.csv.gz", gzip.compress(b"sex,age\nF,1\n" * 50)[:-12], "a.csv.gz is damaged"),
        ("a.csv.gz", b"sex,age\nF,1\n", "a.csv.gz is damaged"),
        ("a.parquet", b"sex,age\nF,1\n", "a.parquet is damaged.*not a parquet file"),
        ("a.csv", b'sex,age\nF,1\n"M,2\nF,3\n', "do not fit together"),
        ("a.pdf", b"%PDF-1.7\n\xe2\xe3", "a.pdf: It is a PDF document"),
        ("a.csv", b"%PDF-1.7\n\xe2\xe3", "a.csv: It is a PDF document"),
        ("a.json.gz", gzip.compress(b"[1, 2]"), "It is a JSON file"),
        ("a.txt", b'[\n {"sex": "F", "age": 34},\n {"sex": "M"}]', "It is a JSON file"),
        ("a.xls", b"<html><table><tr><td>sex", "It is a web page"),
        ("a.csv", zipped({"xl/workbook.xml": ""}), "may be a workbook or a zip file"),
        ("a.sas7bdat", b"\0\xc2\xea", "It is a SAS file"),
        ("a.dta", b"sex,age\nF,1\n", "a.dta is damaged"),
        ("a.dta", b"<stata_dta><header><release>118</release>", "a.dta is damaged"),
        ("a.sav", b"sex,age\nF,1\n", "a.sav is damaged"),
        ("a.zip", zipped({"a.csv": "", "b.csv": ""}), "one file, and holds: a.csv, b.csv"),
        ("a.zip", zipped({"folder/": ""}), "one file, and holds: none"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0", "a.png: It is a picture"),
        ("a.csv", b"\xff\xd8\xff\xe0\0", "a.csv: It is a picture"),
        ("a.zip", zipped({"a.pdf": "%PDF-"}), "a.zip: It is a PDF document"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_says_why(name, content, words):
    with pytest.raises(InputError, match=words):
        read(content, name)


@pytest.mark.parametrize("options", [{}, {"columns": ["age"]}])
def test_a_damaged_parquet_file_is_called_so_whatever_the_options(options):
    whole = CLEAN.to_parquet()
    for content in (whole[:-20], whole[:-60] + b"\xff" * 52 + whole[-8:]):
        with pytest.raises(InputError, match=r"a\.parquet is damaged.*copy it again") as caught:
            read_upload("a.parquet", content, **options)
        assert "<Buffer>" not in str(caught.value)


@pytest.mark.parametrize("tag", [b"<N>", b"<map>"])
def test_a_stata_file_with_a_spoilt_header_is_called_damaged(tag):
    CLEAN[["sex", "age"]].to_stata(file := BytesIO(), version=118, write_index=False)
    whole, refused = file.getvalue(), []
    start = whole.index(tag) + len(tag)
    for place in range(start, start + (8 if tag == b"<N>" else 112), 4):
        try:
            read_upload("a.dta", whole[:place] + b"\x7f" + whole[place + 1 :])
        except InputError as error:
            refused.append(str(error))
    assert refused and all(message.startswith("a.dta is damaged") for message in refused)


@pytest.mark.parametrize("suffix", ["parquet", "dta"])
def test_a_wrong_option_is_not_blamed_on_the_file(tmp_path, suffix):
    table, path = CLEAN[["sex", "age"]], tmp_path / f"a.{suffix}"
    (table.to_parquet if suffix == "parquet" else table.to_stata)(path)
    with pytest.raises(InputError, match=rf"^a\.{suffix}: .*height"):
        read_table(path, columns=["height"])


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (lines().encode("cp1252"), {"encoding"}),
        ("a,b\n03/04/2020,1\n05/06/2021,2\n", {"dayfirst"}),
        ("pay;hours\n52.000;40\n1.250;38\n", {"decimal"}),
        ("a,b\n1,2\n3,4,5\n6,7\n", {"sep", "skiprows"}),
        (lines(rows=ROWS), {"header", "skiprows"}),
        (TOLD["units"][0], {"skiprows"}),
        (TOLD["total"][0], {"skipfooter"}),
        (lines(":"), {"sep"}),
        (lines(age=["1", "2", "3", "4", "old"]), {"na_values"}),
    ],
    ids=lambda value: "+".join(sorted(value)) if isinstance(value, set) else "",
)
def test_a_remedy_is_data_that_a_front_end_can_word(content, names):
    with pytest.raises((InputError, InputWarning)) as caught:
        read(content)
    assert {option.name for option in caught.value.options} == names
    without = caught.value.worded(lambda option: None)
    assert without.startswith("staff.csv") and "=" not in without


def test_each_format_takes_the_options_that_suit_it():
    options = {"sep": ";", "sheet_name": "a", "header": None, "na_values": ["?"]}
    names = ["a.csv.zip", "a.ODS", "a.dta", "a.parquet"]
    assert [list(options_for(name, options)) for name in names] == [
        ["sep", "header", "na_values"],
        ["sheet_name", "header", "na_values"],
        ["na_values"],
        [],
    ]
    with pytest.raises(InputTypeError, match=r"staff.csv: sheet_name does not apply to text"):
        read(lines(), sheet_name="a")
    with pytest.raises(InputTypeError, match=r"staff.csv: .*'colour'"):
        read(lines(), colour="red")


def test_only_a_file_is_read(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"nothing.csv does not exist"):
        read_table(tmp_path / "nothing.csv")
    with pytest.raises(FileNotFoundError, match="is a folder"):
        read_table(tmp_path)
    with pytest.raises(TypeError, match="name of a file, not a DataFrame"):
        read_table(CLEAN)


@pytest.mark.parametrize("name", ["adult", "german_credit"])
def test_the_bundled_tables_come_back_from_text(name):
    table = load_dataset(name, split="test").head(2000)
    again = read(table.to_csv(index=False, sep=";", na_rep="?"))
    # In pandas 2, a blank among labels may be None or NaN.
    pd.testing.assert_frame_equal(again.fillna("(blank)"), table.fillna("(blank)"))
