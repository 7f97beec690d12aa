"""No figure in a model or a copy rests on fewer people than the rule for rare values asks."""

from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from fairsynth_edu import FairVAE, load_dataset, make_biased_table
from fairsynth_edu._encoding.people import find_person

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def fit(table, **options):
    return FairVAE(**{"target": "hired", "sensitive": "sex", "random_state": 0} | options).fit(
        table
    )


@pytest.fixture(scope="module")
def payroll():
    rng = np.random.default_rng(0)
    people = make_biased_table(120, random_state=0)[["sex", "degree", "hired"]]
    people["Name"] = [f"Vorname{i} Nachname{i}" for i in rng.permutation(120)]
    people["Gehalt"] = rng.lognormal(10.7, 0.4, 120).round(2)
    people["Stelle"] = ["Direktor"] + ["Lehrer", "Koch"] * 59 + ["Koch"]
    return people.merge(pd.DataFrame({"Monat": [f"M{m}" for m in range(12)]}), how="cross")


@pytest.mark.parametrize("person", ["Name", None])
def test_twelve_rows_are_still_one_person(payroll, person):
    copy = fit(payroll, person=person).sample(5000)
    assert not copy["Name"].isin(payroll["Name"]).any()
    assert copy["Gehalt"].isin(payroll["Gehalt"]).mean() < 0.001
    assert set(copy["Stelle"]) == {"Lehrer", "Koch"} and set(copy["Monat"]) == set(payroll["Monat"])
    assert copy["Gehalt"].median() == pytest.approx(payroll["Gehalt"].median(), rel=0.05)


def test_people_are_found_without_a_name_and_the_guess_can_be_overruled(payroll):
    unnamed = payroll.drop(columns="Name")
    with pytest.warns(UserWarning, match="'Gehalt' seem to be one person's.* 120 people"):
        assert fit(unnamed).sample(2000)["Gehalt"].isin(payroll["Gehalt"]).mean() < 0.001
    overruled = fit(unnamed, column_types={"Gehalt": "category"}, max_epochs=1).sample(500)
    assert overruled["Gehalt"].isin(payroll["Gehalt"]).all()


@pytest.mark.parametrize("name", ["adult", "acs"])
def test_a_survey_has_no_column_of_people(name):
    table = load_dataset(name)
    table["band"] = table["age"] // 15
    assert find_person(table, table[["sex", "band"]], table.columns.drop(["sex", "band"])) is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"person": "nobody"}, "not a column"),
        ({"person": "sex"}, "another role"),
        ({"person": "Name", "epsilon": 1}, "hides one row"),
    ],
)
def test_a_wrong_person_is_refused(payroll, options, message):
    with pytest.raises(ValueError, match=message):
        fit(payroll, **options)


def test_someone_alone_in_her_intersection_is_no_group():
    table = make_biased_table(600, random_state=0).astype({"race": str})
    table.loc[:20, "race"], table.loc[:20, "sex"] = "other", ["Female"] + ["Male"] * 20
    with pytest.warns(UserWarning, match="1 rows are in groups of under 5 people"):
        copy = fit(table, sensitive=["sex", "race"]).sample(20_000)
    assert set(copy.loc[copy["race"] == "other", "sex"]) == {"Male"}


def test_a_rare_label_or_blank_is_in_neither_the_dtype_nor_the_file(tmp_path):
    table = make_biased_table(300, random_state=0)
    table["illness"] = pd.Categorical(["none"] * 299 + ["rabies"], ["none", "gout", "rabies"], True)
    table["weight"] = np.r_[np.nan, np.linspace(50, 90, 299)]
    model = fit(table)
    model.save(tmp_path / "model.zip")
    copy = model.sample(5000)
    assert list(copy["illness"].cat.categories) == ["none"] and copy["weight"].notna().all()
    assert b"rabies" not in ZipFile(tmp_path / "model.zip").read("model.json")


def test_a_table_of_many_small_labels_keeps_fewer_of_them():
    rng, table = np.random.default_rng(0), make_biased_table(1500, random_state=0)
    odds = 1 / np.arange(1, 801)
    answers = {f"q{i}": rng.choice(800, 1500, p=odds / odds.sum()) for i in range(8)}
    answers = "option " + pd.DataFrame(answers).astype(str)
    held = answers["q0"].value_counts()
    copies = [
        fit(table.join(answers[n]), max_epochs=1).sample(20_000) for n in ("q0", list(answers))
    ]
    alone, among_many = (held[held.index.isin(copy["q0"])].min() for copy in copies)
    assert alone == 5 and among_many == 10


def test_a_tiny_table_is_told_that_its_counts_leak():
    table = load_dataset("adult").sample(250, random_state=0)
    with pytest.warns(UserWarning, match="counts tell something of who is in it.*epsilon"):
        fit(table, target="income", max_epochs=1)


def test_a_few_blanks_hide_no_person_and_a_school_is_none(payroll):
    rng = np.random.default_rng(0)
    blanks = payroll.assign(sex=payroll["sex"].mask(rng.random(len(payroll)) < 0.05))
    assert find_person(blanks, blanks[["sex"]].astype(str), ["Name", "Stelle"]) == "Name"
    school = rng.integers(0, 60, 2000)
    pupils = pd.DataFrame({"rural": school % 3 == 0, "school": [f"school {s}" for s in school]})
    assert find_person(pupils, pupils[["rural"]], ["school"]) is None


def test_a_small_questionnaire_keeps_its_answers():
    rng, table = np.random.default_rng(0), make_biased_table(60, random_state=0)
    answers = {f"q{i}": rng.permutation(np.repeat(list("abcd"), [7, 13, 20, 20])) for i in range(8)}
    copy = fit(table.assign(**answers), max_epochs=1).sample(2000)
    assert all(set(copy[name]) == set("abcd") for name in answers)
