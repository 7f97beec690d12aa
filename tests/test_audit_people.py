"""Several rows for each person, and a holdout that shares people or rows with the original."""

import numpy as np
import pandas as pd
import pytest

from fairsynth_edu import audit, audit_decisions, make_biased_table
from fairsynth_edu._audit.study.classifiers import stratified_folds
from fairsynth_edu._audit.study.intervals import count_rates
from fairsynth_edu._audit.study.sources import method_of

HIRING = {"target": "hired", "sensitive": "sex"}


@pytest.fixture(scope="module")
def people():
    return make_biased_table(600, random_state=0).assign(id=[f"P{i:04}" for i in range(600)])


def overlaps(report):
    return report.findings.query("code == 'holdout_overlap'")["message"].tolist()


def test_each_row_ten_times_is_no_surer_than_once(people):
    options = {"score": "test_score", "target": "hired", "sensitive": "sex"}
    tenfold = pd.concat([people] * 10)
    once, by_row = (audit_decisions(table, **options) for table in (people, tenfold))
    by_person = audit_decisions(tenfold, person="id", **options)
    assert by_person.parity["people"].tolist() == once.parity["count"].tolist()
    width = [r.summary.eval("high - low") for r in (once, by_person, by_row)]
    np.testing.assert_allclose(width[1], width[0], rtol=0.1)
    assert (width[2] < 0.7 * width[0]).all()
    assert by_row.skipped["reason"].str.contains("5,400 rows repeat an earlier row's id").any()
    assert not by_person.skipped["reason"].str.contains("repeat").any()


def test_a_mean_by_person_is_that_of_one_row_each(people):
    options = {"target": "test_score", "sensitive": "sex", "person": "id"}
    once, thrice = (audit(pd.concat([people] * n), **options).amounts for n in (1, 3))
    np.testing.assert_allclose(once.filter(like="mean"), thrice.filter(like="mean"))


def test_intervals_by_person_cover_the_truth():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(100_000), rng.geometric(0.25, 100_000))
    hit = (rng.random(len(person)) < rng.beta(0.6, 1.4, 100_000)[person]).astype(float)
    covered = []
    for ids in (person, None):
        low, high = count_rates(person // 100, 1000, hit, np.ones(len(hit)), ids).interval()
        covered.append(np.mean((low <= 0.3) & (high >= 0.3)))
    assert covered[0] == pytest.approx(0.95, abs=0.02) and covered[1] < 0.8


def test_sizes_and_events_count_people():
    rows = [("many", f"m{i}", i % 2) for i in range(100)]
    rows += [("few", f"f{i % 10}", i // 10 % 2) for i in range(100)]
    rows += [("one regular", f"r{i}", 0) for i in range(60)] + [("one regular", "r", 1)] * 40
    table = pd.DataFrame(rows, columns=["sex", "id", "hired"])
    groups = audit(table, person="id", **HIRING).parity.set_index("group")
    assert groups["small"].to_dict() == {"few": True, "many": False, "one regular": True}
    assert groups["compared"].to_dict() == {"few": False, "many": True, "one regular": True}


def test_a_blank_id_is_a_person_of_its_own(people):
    report = audit(people.assign(id=None), person="id", **HIRING)
    pd.testing.assert_frame_equal(report.gaps, audit(people, **HIRING).gaps)


def test_a_model_gains_nothing_by_knowing_the_person(people):
    rng = np.random.default_rng(1)
    noise = people[:200][["id", "sex", "hired"]].assign(a=rng.random(200), b=rng.random(200))
    table = pd.concat([noise] * 10)
    by_row, by_person = (audit(table, person=name, **HIRING).proxies for name in (None, "id"))
    assert by_row["sensitive_auc"].iloc[0] > 0.9 and by_person["sensitive_auc"].iloc[0] < 0.62
    person = np.arange(300) // 3
    folds = stratified_folds(rng.integers(2, size=300).astype(float), 3, rng, person)
    assert (pd.Series(folds).groupby(person).nunique() == 1).all()


def test_one_shared_person_is_an_overlap(people):
    real, unseen = people[:400], people[400:]
    assert not overlaps(audit(real, holdout=unseen, person="id", **HIRING))
    again = unseen.replace({"id": {"P0400": "P0000"}})
    (message,) = overlaps(audit(real, holdout=again, person="id", **HIRING))
    assert (
        message.startswith("1 of the holdout's 200 people") and "split the table by id" in message
    )


def test_shared_rows_are_an_overlap_and_strangers_who_match_are_not(people):
    with pytest.warns(UserWarning, match="also in 'original'"):
        report = audit(people[:400], holdout=people[360:], **HIRING)
    assert "of the holdout's 240 rows" in overlaps(report)[0]
    coarse = people[["sex", "club", "hired"]]
    assert not overlaps(audit(coarse[:400], holdout=coarse[400:], **HIRING))


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (range(600), "200 were held out (rows 401 to 600)"),
        ([*range(0, 600, 3), *range(1, 600, 3), *range(2, 600, 3)], "(spread among them)"),
        ([*range(400), *range(200)], "The holdout is 200 rows"),
        (pd.date_range("2020", periods=600), "The holdout is 200 rows"),
        (pd.MultiIndex.from_product([range(300), ["a", "b"]]), "The holdout is 200 rows"),
    ],
)
def test_the_method_says_which_rows_were_held_out(people, index, expected):
    table = people.set_axis(index)
    report = audit(table.iloc[:400], holdout=table.iloc[400:], **HIRING)
    assert expected in method_of(report._study)["held_out"]
