"""`settings.ini`: however it is typed, it gives the same course, or an error that names the key."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell

from fairsynth_edu import load_dataset, make_biased_table
from fairsynth_edu._course.settings_file import TEMPLATE
from fairsynth_edu.course import Course

# Every later release must open this file. Add new formats beside it; never edit it.
FORMAT_1 = """\
[course]
format = 1
title = Hiring, 100% checked
data = data/applicants.csv
target = test_score
sensitive = experience, sex
pos_label =
threshold = 60
bins = experience: 8, 12
drop = club
seed = 3
rows = 250
"""
OWN = "[course]\ndata = data/applicants.csv\ntarget = hired\nsensitive = sex\npos_label = yes\n"


@pytest.fixture(scope="module")
def table():
    rows = make_biased_table(400, random_state=0)
    return rows.assign(hired=rows["hired"].map({1: "yes", 0: "no"}))


def course_in(folder, text, rows, encoding="utf-8"):
    (folder / "data").mkdir(exist_ok=True)
    rows.to_csv(folder / "data" / "applicants.csv", index=False)
    (folder / "settings.ini").write_bytes(text.encode(encoding))
    return Course(folder / "settings.ini")


@pytest.fixture
def load(tmp_path, table):
    return lambda text, rows=table, **options: course_in(tmp_path, text, rows, **options)


def test_format_1_still_opens(load, table):
    course = load(FORMAT_1)
    assert (course.title, course.seed) == ("Hiring, 100% checked", 3)
    assert (course.target, course.pos_label) == ("test_score", "60 or more")
    assert course.sensitive == ["experience", "sex"]
    assert (len(course.original), len(course.holdout)) == (250, 120)
    assert list(course.original) == list(table.drop(columns="club"))
    assert set(course.original["experience"]) == {"up to 8", "over 8 to 12", "over 12"}
    held = table.sample(frac=0.3, random_state=3)
    assert (course.holdout["test_score"] == "60 or more").sum() == (held["test_score"] >= 60).sum()


def test_the_file_that_the_first_release_handed_out_still_opens():
    course = Course(Path(__file__).with_name("settings_0.1.0.ini"))
    assert (course.data, course.target, course.pos_label) == ("adult", "income", ">50K")
    assert (course.sensitive, course.pair, course.seed) == (["sex", "race"], ("sex", "race"), 0)
    learned = load_dataset("adult", split="train").sample(10_000, random_state=0).sort_index()
    assert list(course.original) == list(learned) and len(course.holdout) == 10_000
    assert course.original["age"].tolist() == learned["age"].tolist()


def test_the_projects_own_file_is_the_template():
    assert (Path(__file__).parent.parent / "settings.ini").read_text() == TEMPLATE


TYPED = {
    "byte order mark and Windows line ends": "\ufeff" + OWN.replace("\n", "\r\n"),
    "no heading": OWN.removeprefix("[course]\n"),
    "another heading": OWN.replace("[course]", "[DEFAULT]  # ours"),
    "indented": OWN.replace("\ns", "\n    s").replace("\nt", "\n\tt"),
    "colons": OWN.replace(" =", ":"),
    "capitals": OWN.upper().replace("DATA/APPLICANTS.CSV", "data/applicants.csv"),
    "quotes": OWN.replace("= ", '= "').replace("\n", '"\n').replace(']"', "]"),
    "curly quotes": OWN.replace("yes", "“yes”").replace("hired", "\u2018hired\u2019"),
    "a Python list": OWN.replace("sex", "['sex']"),
    "a trailing comma": OWN.replace("sex", "sex,"),
    "comments": OWN.replace("yes", "yes  # it's the good one").replace("sex", "sex ; or race"),
    "empty keys": OWN + "bins =   # none\ndrop = ''\nthreshold=\n",
    "a Windows path": OWN.replace("data/", ".\\data\\"),
    "thousands": OWN + "rows = 10,000\n",
    "all rows": OWN + "rows = All\n",
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory, table):
    return course_in(tmp_path_factory.mktemp("clean"), OWN, table)


@pytest.mark.parametrize("text", TYPED.values(), ids=TYPED)
def test_typing_changes_nothing(load, clean, text):
    typed = load(text)
    assert repr(typed).split("Settings: ")[0] == repr(clean).split("Settings: ")[0]
    pd.testing.assert_frame_equal(typed.original, clean.original)


@pytest.mark.parametrize("bins", ["age: 25, 60", "Age=25,60", "age: 25 60", "{'age': [25, 60]}"])
def test_ways_to_write_bins(load, bins):
    ages = load(f"data = german_credit\nbins = {bins}").holdout["age"]
    real = load_dataset("german_credit", split="test")["age"]
    assert (ages == "over 25 to 60").tolist() == real.between(26, 60).tolist()


MISTAKES = [
    (OWN.replace("hired", "hird"), r"target = hird.*Choose from: sex, race"),
    (OWN.replace("hired", ""), "target is empty"),
    (OWN.replace("hired", "hired, club"), "target = .*one column"),
    (OWN.replace("= sex", "= gender"), "sensitive = gender"),
    (OWN.replace("= sex", "= hired"), "sensitive = hired.*is the target"),
    (OWN.replace("= sex", "= test_score"), "sensitive = test_score.*bins = test_score: "),
    (OWN.replace("= sex", "= test_score\nbins = test_score: 1"), "sensitive = .*two groups"),
    (OWN.replace("yes", "Y"), "pos_label = Y.*no, yes"),
    (OWN.replace("yes", ""), "pos_label is empty"),
    (OWN.replace("yes", "yes, no"), "pos_label = .*same side"),
    (OWN.replace("applicants", "aplicants"), "data = .*no file"),
    (OWN + "threshold = 1", "threshold = 1.*empty the other"),
    (
        OWN.replace("pos_label = yes", "threshold = 1"),
        "threshold = 1.*needs numbers.*use pos_label",
    ),
    (OWN.replace("pos_label = yes", "threshold = 1,5"), "threshold = 1,5.*not a number"),
    ("data = data/applicants.csv\ntarget = test_score\nsensitive = sex", r"threshold is.*= \d"),
    (OWN + "dayfirst = perhaps", "dayfirst = perhaps.*yes or no"),
    (OWN + "skiprows = two", "skiprows = two.*whole number"),
    (OWN + "sheet_name = Staff", "data = .*sheet_name does not apply"),
    (OWN + "encoding = klingon", "data = .*klingon"),
    (OWN + "bins = 25", "bins = 25.*column's name"),
    (OWN + "bins = club: 25", "bins = club.*needs numbers"),
    (OWN + "bins = clb: 25", "bins = clb.*not a column"),
    (OWN + "bins = experience: 9, 5", "bins = .*must rise"),
    (OWN + "bins = experience: 1,500", "bins = .*one cut point"),
    (OWN + "drop = sex", "drop = sex"),
    (OWN + "drop = race, club, degree, experience", "data = .*two more columns"),
    (OWN + "seed = -1", "seed = -1"),
    (OWN + "rows = 50", "rows = 50"),
    (OWN + "rows = 2.500", "rows = 2.500"),
    (OWN + "format = 2\nnew_key = 1", "format = 2.*Upgrade"),
    (OWN + "sensitve = race", "sensitve is not a setting. Did you mean sensitive"),
    (OWN + "Target = club", "target is set twice"),
    (OWN + "rows 300", "line 6 reads 'rows 300'"),
    ("data = german_credit\ntarget = income", "target = income.*credit_risk"),
]


@pytest.mark.parametrize(("text", "message"), MISTAKES)
def test_a_mistake_names_its_key(load, text, message):
    with pytest.raises(ValueError, match=rf"settings\.ini: {message}"):
        load(text)


def test_a_notebook_shows_a_mistake_as_one_line(capsys):
    InteractiveShell().run_cell("from fairsynth_edu.course import Course; Course(text='sed = 1')")
    [line] = capsys.readouterr().out.strip().splitlines()
    assert line.startswith("settings.ini: sed is not a setting. Did you mean seed?")


@pytest.mark.parametrize(
    ("cells", "saved", "key", "first"),
    [
        (["Zürich", "Genève"], {"encoding": "cp1252"}, "encoding", {"Zürich", "Genève"}),
        (["03/01/2020", "04/07/2021"], {}, "dayfirst", {"2020-01-03", "2021-07-04"}),
        (["1.500", "2.500"], {"sep": ";"}, "decimal", {"1.5", "2.5"}),
    ],
)
def test_an_ambiguous_file_names_a_key_that_mends_it(tmp_path, table, cells, saved, key, first):
    rows = table.select_dtypes(exclude=float).assign(extra=cells * 200)
    rows.to_csv(tmp_path / "staff.csv", index=False, **saved)
    text = OWN.replace("data/applicants.csv", str(tmp_path / "staff.csv"))
    with pytest.raises(ValueError, match=f"{key} = ") as refusal:
        Course(text=text)
    advice = re.search(rf'{key} = ("."|\w+)', str(refusal.value))[0]
    found = Course(text=text + advice).original["extra"]
    assert {str(value)[:10] for value in found} == first


def test_keys_for_reading_reach_the_reader(tmp_path, table):
    rows = table.assign(degree=table["degree"].mask(table.index < 40, "withheld"))
    (tmp_path / "staff.txt").write_text("a;b\n" + rows.to_csv(index=False, sep=";") + "x;y\n")
    text = OWN.replace("data/applicants.csv", str(tmp_path / "staff.txt"))
    course = Course(text=text + 'sep = ";"\nskiprows = 1\nskipfooter = 1\nna_values = withheld')
    degrees = pd.concat([course.original, course.holdout])["degree"]
    assert (len(degrees), (degrees == "(blank)").sum()) == (400, 40)


def test_settings_can_be_carried_as_text(tmp_path, table, monkeypatch):
    saved = course_in(tmp_path, OWN + "seed = 4", table)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "settings.ini").write_text("data = german_credit")
    carried = Course(text=OWN + "seed = 4")
    pd.testing.assert_frame_equal(carried.original, saved.original)
    assert carried.data == "applicants.csv"
    with pytest.raises(ValueError, match="not both"):
        Course("settings.ini", text=OWN)


@pytest.mark.parametrize(("line", "cut"), [("", 50_000), ("threshold = 100,000", 100_000)])
def test_the_survey_is_cut_at_a_threshold_and_loses_its_weights(line, cut):
    course, real = Course(text=f"data = acs\n{line}"), load_dataset("acs", split="test")
    assert (course.holdout["income"] == course.pos_label).tolist() == list(real["income"] >= cut)
    assert course.pair == ("sex", "race") and not course.holdout.filter(like="weight").size


def test_a_payroll_keeps_its_titles_and_dates_and_not_its_ids(load, table):
    hired = pd.Timestamp("1990-01-01") + pd.to_timedelta(table.index * 29, unit="D")
    titles = np.where(table.index % 2, "clerk", [f"job {row // 4}" for row in table.index])
    rows = table[["sex", "race", "hired"]].assign(id=table.index, title=titles, start=hired)
    course = load(OWN, rows)
    whole = pd.concat([course.original, course.holdout])
    assert list(whole) == ["sex", "race", "hired", "title", "start"]
    assert (whole["title"] == "clerk").sum() == 200 and "(other values)" in set(whole["title"])
    years = hired.year + (hired.day_of_year - 1) / 365
    assert sorted(whole["start"]) == pytest.approx(list(years), abs=0.011)


def test_another_encoding_is_named(load):
    with pytest.raises(ValueError, match="Save it again as UTF-8"):
        load(OWN, encoding="utf-16")


def test_one_line_changes_the_data_set(load):
    adult, german = load("data = adult\nrows = all"), load("data = German credit")
    women = adult.original.query("sex == 'Female'")
    assert (len(women), (women["income"] == adult.pos_label).sum()) == (10_771, 1_179)
    assert (adult.sensitive, adult.pair) == (["sex", "race"], ("sex", "race"))
    assert (german.target, german.pos_label, german.sensitive) == ("credit_risk", "good", ["age"])


def test_the_nearest_file_that_is_ours_wins(tmp_path, monkeypatch):
    inner = tmp_path / "term" / "week"
    inner.mkdir(parents=True)
    monkeypatch.chdir(inner)
    with pytest.warns(UserWarning, match="no settings.ini in .*week.*runs on Adult"):
        assert Course().data == "adult"
    (tmp_path / "settings.ini").write_text("data = german_credit\ntitle = far")
    (inner / "settings.ini").write_text("[window]\nwidth = 800")
    assert Course().title == "far"
    (inner.parent / "settings.ini").write_text("data = german_credit\ntitle = Stats #101 # near")
    assert Course().title == "Stats #101"


def test_a_favourable_value_may_hold_a_comma_or_be_several(load, table):
    pay = np.array(["under 10,000", "10,000 or so", "more"])[np.arange(len(table)) % 3]
    for typed, count in [("10,000 or so", 133), ('"10,000 or so", more', 266)]:
        course = load(OWN.replace("yes", typed), table.assign(hired=pay))
        whole = pd.concat([course.original, course.holdout])["hired"]
        assert (whole.nunique(), (whole == course.pos_label).sum()) == (2, count)


def test_what_is_left_out_is_told(load, table):
    rows = table.assign(id=range(400), name=[f"person {i}" for i in range(400)])
    rows.loc[:2, "sex"], rows.loc[3:6, "hired"] = "<X>", None
    course = load(OWN, rows)
    assert len(course.original) + len(course.holdout) == 393
    assert list(course.original) == list(table)
    for note in ["4 rows with no hired", "id, name", "left out: <X>"]:
        assert note in repr(course)
    assert "&lt;X&gt;" in course._repr_html_()


@pytest.mark.parametrize("name", ["adult", "german_credit"])
def test_a_bundled_table_keeps_its_columns_as_they_are(load, name):
    course = load(f"data = {name}")
    real = load_dataset(name, split="test").drop(columns=course.sensitive)
    real = real.fillna(dict.fromkeys(real.select_dtypes(exclude="number"), "(blank)"))
    pd.testing.assert_frame_equal(course.holdout.drop(columns=course.sensitive), real)


def test_columns_are_what_the_model_and_the_audit_take_them_for(tmp_path, table):
    row, pay = table.index, (table["test_score"] * 700).round()
    rows = table.assign(
        pay=pay.map("${:,.0f}".format),
        bonus=(row * 7 % 300).astype(str).where(row % 50 > 0, "withheld"),
        children=np.array(["0", "1", "2", "several"])[row % 4],
        job_code=np.array([4020, 2010, 310])[row % 3],
        zip=np.where(row < 200, 60601, 10000 + row * 37 % 100),
        customer_id=1000 + row // 2 * 91,
    )
    rows.to_parquet(tmp_path / "staff.parquet")
    text = OWN.replace("data/applicants.csv", "staff.parquet")
    course = course_in(tmp_path, text, table)
    whole = pd.concat([course.original, course.holdout])
    assert sorted(whole["pay"]) == sorted(pay) and whole["bonus"].isna().sum() == 8
    assert set(whole["children"]) == {"0", "1", "2", "several"}
    assert set(whole["job_code"]) == {"4020", "2010", "310"} and "customer_id" not in whole
    assert whole["zip"].nunique() == 80 and {"60601", "(other codes)"} < set(whole["zip"])
    for note in ["bonus: withheld", "zip holds codes", ": customer_id."]:
        assert note in repr(course)

    text = "data = staff.parquet\ntarget = bonus\nthreshold = 100\nsensitive = pay\n"
    course = course_in(tmp_path, text + "bins = pay: 35000", table)
    whole, known = pd.concat([course.original, course.holdout]), row % 50 > 0
    assert (whole["pay"] == "over 35000").sum() == (pay[known] > 35000).sum()
    assert (whole["bonus"] == "100 or more").sum() == (row[known] * 7 % 300 >= 100).sum()


def test_a_narrow_table_keeps_a_column_that_seems_to_be_an_id(load, table):
    rows = table[["sex", "club", "hired"]].assign(customer_id=1000 + table.index * 91)
    course = load(OWN, rows)
    assert course.original["customer_id"].dtype == "int64" and "is kept" in repr(course)


def test_a_table_of_numbers_still_gets_two_columns_to_cross(load, table):
    zips = np.where(table.index < 200, 60601, 10000 + table.index * 37 % 100)
    course = load(OWN + "drop = race, club, degree", table.assign(zip=zips))
    assert course.pair[1] in ("experience", "test_score")
    assert course.original.groupby(list(course.pair)).ngroups == 4
    assert "cut at its median" in repr(course)
