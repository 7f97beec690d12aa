"""Each finding fires on a table that deserves it, and fresh real rows raise no alarm."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fairsynth_edu import audit, audit_decisions, load_dataset, make_biased_table
from fairsynth_edu._audit.fairness.subgroups import find_subgroups
from fairsynth_edu._audit.findings.wording import clear_gap
from fairsynth_edu._audit.study.inputs import prepare

HIRING = {"target": "hired", "sensitive": "sex"}
LOGISTIC = {"estimator": {"logistic": LogisticRegression(max_iter=1000)}}
ALARMS = {"no_signal", "group_lost", "rows_copied", "rows_repeated", "rate_changed"}
ALARMS |= {"holdout_overlap", "levelling_down"}
UNEVEN = {"model_gap_remains", "error_gap"}


def roles_of(table):
    """The groups and the outcome alone, which leaves no proxy to look for."""
    return table[["sex", "race", "hired"]]


def codes(report, table="synthetic"):
    return set(report.findings["code"][report.findings["table"] == table])


def said(report, code, table="synthetic"):
    (message,) = report.findings.query("code == @code and table == @table")["message"]
    return message


def shuffled(table, column):
    return table.assign(**{column: np.random.default_rng(0).permutation(table[column])})


def applicants(seed, n=2000, **settings):
    return make_biased_table(n, random_state=seed, **settings)


@pytest.fixture(scope="module")
def adult():
    """Edits of Adult that all show parity."""
    train, rng = load_dataset("adult", split="train"), np.random.default_rng(0)
    rich = train["income"] == ">50K"
    weights = rich.groupby(rich).transform("size") / rich.groupby([train["sex"], rich]).transform(
        "size"
    )
    weights *= rich.groupby(train["sex"]).transform("size")
    inputs = train.drop(columns="income")
    encoder = make_column_transformer(
        (StandardScaler(), list(inputs.select_dtypes("number"))), remainder=OneHotEncoder()
    )
    model = make_pipeline(encoder, LogisticRegression(max_iter=1000)).fit(inputs, rich)
    score = pd.Series(model.predict_proba(inputs)[:, 1])
    men = score[train["sex"] == "Male"]
    matched = np.quantile(men, score.groupby(train["sex"]).rank(pct=True))
    tables = {
        "sex shuffled": shuffled(train, "sex"),
        "resampled": train.sample(frac=1, replace=True, weights=weights, random_state=0),
        "labels shuffled": shuffled(train, "income"),
        "redrawn": train.assign(income=np.where(rng.random(len(train)) < matched, ">50K", "<=50K")),
    }
    options = {"target": "income", "sensitive": "sex", "pos_label": ">50K"}
    return audit(train, tables, holdout=load_dataset("adult", split="test"), **options, **LOGISTIC)


@pytest.mark.parametrize(
    ("table", "inputs", "ratio", "accuracy", "expected"),
    [
        ("original", "with", 0.30, 0.852, set()),
        ("original", "without", 0.31, 0.852, set()),
        ("sex shuffled", "with", 0.32, 0.852, {"model_gap_remains"}),
        ("resampled", "with", 0.61, 0.845, {*UNEVEN, "rows_repeated"}),
        ("labels shuffled", "with", np.nan, 0.764, {"no_signal"}),
        ("redrawn", "with", 0.99, 0.819, {*UNEVEN, "rate_changed"}),
        ("redrawn", "without", 0.73, 0.832, {*UNEVEN, "rate_changed"}),
    ],
)
def test_tables_that_look_fair(adult, table, inputs, ratio, accuracy, expected):
    models = adult.downstream.set_index(["table", "inputs", "metric"]).sort_index()["value"]
    model = models[table, f"{inputs} sensitive"]
    assert model["demographic_parity_ratio"] == pytest.approx(ratio, abs=0.06, nan_ok=True)
    assert model["accuracy"] == pytest.approx(accuracy, abs=0.006)
    assert codes(adult, table) - {"rows_copied", "members_exposed"} == expected
    assert ("rows_copied" in codes(adult, table)) == (table != "original")
    own = adult.summary.set_index(["table", "metric"])["value"][table, "demographic_parity_ratio"]
    assert table == "original" or own > 0.93


def test_an_error_gap_is_told_beside_the_same_model_on_the_original(adult):
    message = said(adult, "error_gap", "redrawn")
    odds = adult.downstream.query("table == 'redrawn' and metric == 'equalized_odds_difference'")
    rates = adult.downstream_groups
    rates = rates[rates["inputs"] == odds["inputs"][odds["value"].idxmax()]].set_index(
        ["table", "group"]
    )
    before, after = (rates["true_positive_rate"][table] for table in ("original", "redrawn"))
    assert f"{after['Female']:.1%} of the group Female and {after['Male']:.1%} of the" in message
    assert f"that was {before['Female']:.1%} and {before['Male']:.1%}." in message


def test_the_intended_change_is_kept_apart_from_damage(adult):
    pairs = adult.associations.groupby(["table", "kind"]).first()
    intended = pairs.loc["redrawn", "intended"]
    assert (intended["original"], intended["value"]) == pytest.approx((0.216, 0), abs=0.01)
    moved = adult.associations.query("table == 'redrawn' and kind == 'side_effect'")
    assert moved["change"].abs().is_monotonic_decreasing
    assert (moved.set_index("column")["change"][["relationship", "marital_status"]] < -0.03).all()
    assert pairs.loc[("redrawn", "unintended"), "change"] == 0
    assert pairs.loc[("sex shuffled", "unintended"), "other_column"] == "relationship"
    assert adult.proxies["column"].iloc[1] == "relationship"


@pytest.mark.parametrize("n", [60, 300, 3000])
@pytest.mark.parametrize("with_holdout", [True, False])
def test_fresh_real_rows_raise_no_alarm(n, with_holdout):
    fresh = {str(seed): applicants(seed, n) for seed in range(2, 6)}
    holdout = applicants(1, n // 2) if with_holdout else None
    report = audit(applicants(0, n), fresh, holdout=holdout, **HIRING, **LOGISTIC)
    assert not ALARMS & set(report.findings["code"])


def test_strangers_who_match_in_every_column_are_not_copies():
    real, fresh, unseen = (
        applicants(seed)[["sex", "club", "degree", "hired"]] for seed in range(3)
    )
    for holdout in (unseen, None):
        report = audit(real, fresh, holdout=holdout, **HIRING, **LOGISTIC)
        assert report.privacy["value"].iloc[0] > 0.99 and not codes(report)


@pytest.fixture(scope="module")
def spoiled():
    """One audit of tables that have each gone wrong in one way."""
    real, fresh, level = applicants(0), applicants(1), applicants(1, bias=0)
    tables = {
        "noise": shuffled(level, "hired"),
        "nobody": level.assign(hired=0),
        "backwards": level.assign(hired=1 - level["hired"]),
        "a tenth": pd.concat([real[:200], fresh[200:]]),
        "nudged": real.assign(test_score=real["test_score"] + 0.03),
    }
    return audit(real, tables, holdout=applicants(2), **HIRING, **LOGISTIC)


def test_a_table_without_the_bias_errs_only_against_the_biased_outcomes():
    level = applicants(1, bias=0)
    report = audit(applicants(0), level, holdout=applicants(2), **HIRING, **LOGISTIC)
    assert codes(report) == {"error_gap"} and "may be biased too" in report._repr_html_()


def decisions(**groups):
    """An audit from group=(true positives, false negatives, false positives, true negatives)."""
    cells = [(name, ill, flagged) for name in groups for ill in (1, 0) for flagged in (1, 0)]
    table = pd.DataFrame(cells, columns=["group", "ill", "flagged"])
    table = table.loc[table.index.repeat(np.ravel(list(groups.values())))]
    return audit_decisions(table, decision="flagged", target="ill", sensitive="group")


def test_a_small_group_neither_hides_an_error_gap_nor_stands_for_it():
    report = decisions(a=(450, 50, 50, 450), b=(300, 200, 50, 450), c=(1, 1, 3, 27))
    gap = report.gaps.set_index("metric").loc["equalized_odds_difference"]
    message = said(report, "error_gap", "original")
    assert gap["value"] < gap["chance"]
    assert "90.0% of the group a and 60.0% of the group b" in message


def test_false_positive_rates_are_told_when_true_ones_are_equal():
    message = said(
        decisions(a=(400, 100, 50, 450), b=(395, 105, 200, 300)), "error_gap", "original"
    )
    assert "wrongly selects 40.0% of the group b and 10.0% of the group a" in message
    assert decisions(a=(400, 100, 50, 450), b=(395, 105, 60, 440)).findings.empty


def test_a_rate_on_a_handful_of_events_is_small_and_still_sets_the_gap():
    report = decisions(a=(30, 20, 30, 920), b=(2, 48, 1, 949))
    assert report.parity[["small", "compared"]].values.tolist() == [[False, True], [True, True]]
    assert report.gaps["value"].iloc[1] == pytest.approx(3 / 60)
    assert "group = b has a rate that rests on 5 events or fewer" in said(
        report, "small_groups", "original"
    )


def test_rows_repeated():
    real, fresh = applicants(0, 500), applicants(1, 2000)
    report = audit(real, {"echo": pd.concat([fresh[:20]] * 25), "long": fresh}, **HIRING)
    assert "500 rows hold only 20 different" in said(report, "rows_repeated", "echo")
    assert not codes(report, "long")


def test_no_signal(spoiled):
    assert all("no_signal" in codes(spoiled, table) for table in ("noise", "nobody", "backwards"))
    noise = shuffled(applicants(1, bias=0), "hired")
    assert "no_signal" in codes(audit(applicants(0), noise, **HIRING))


def test_group_lost():
    other = roles_of(applicants(1))
    women = other["sex"] == "Female"
    tables = {
        "gone": other[~women],
        "thinned": other[~women | (other.index % 8 == 0)],
        "corner": other[~women | (other["race"] == "A") | (other.index % 8 == 0)],
    }
    report = audit(roles_of(applicants(0)), tables, target="hired", sensitive=["sex", "race"])
    messages = report.findings.query("code == 'group_lost'").set_index("table")["message"]
    assert "Female" in messages["gone"] and "to none" in messages["gone"]
    assert "Female" in messages["thinned"] and "Female & B" in messages["corner"]
    assert report.summary.query("table == 'gone'")["value"].notna().any()


def test_rows_copied(spoiled):
    assert all("rows_copied" in codes(spoiled, table) for table in ("a tenth", "nudged"))
    real = applicants(0, 300)
    assert "rows_copied" in codes(audit(real, real.sample(frac=1, random_state=0), **HIRING))


def test_real_names_on_invented_rows_are_copies_and_serial_numbers_are_not():
    rng = np.random.default_rng(0)
    names = ["".join(word) for word in rng.choice(list("abcdefgh"), (1000, 9))]
    real, fresh = (
        applicants(seed, 500).assign(badge=[f"E{i:04}" for i in range(500)]) for seed in (0, 1)
    )
    tables = {"leaky": fresh.assign(name=names[:500]), "clean": fresh.assign(name=names[500:])}
    report = audit(real.assign(name=names[:500]), tables, **HIRING)
    assert codes(report, "leaky") == {"rows_copied"} and not codes(report, "clean")


def test_gerrymandering():
    real, crossed = applicants(0, 4000), applicants(1, 4000, bias=0, intersectional_bias=0.2)
    report = audit(roles_of(real), roles_of(crossed), target="hired", sensitive=["sex", "race"])
    assert codes(report) == {"gerrymandering"} and not codes(report, "original")


def test_levelling_down():
    def rows(seed, **settings):
        return applicants(seed, 4000, **settings)[["sex", "hired"]]

    tables = {str(rate): rows(1, bias=0, base_rate=rate) for rate in (0.3, 0.4, 0.5)}
    report = audit(rows(0, bias=0.2, base_rate=0.4), tables, **HIRING)
    found = [codes(report, table) for table in tables]
    assert found == [{"levelling_down", "rate_changed"}, set(), {"rate_changed"}]
    for table, verb in (("0.3", "fell"), ("0.5", "rose")):
        rates = f"{rows(0, bias=0.2, base_rate=0.4)['hired'].mean():.1%} to "
        rates += f"{tables[table]['hired'].mean():.1%}"
        assert f"{verb} from {rates}" in said(report, "rate_changed", table)
    assert "closed mainly from the top" in said(report, "levelling_down", "0.3")


def test_no_finding_tells_the_outcome_of_each_of_a_few_people():
    cells = {("F", "A"): 0, ("F", "B"): 18, ("M", "A"): 18, ("M", "B"): 2}
    rows = [(*cell, i < hired) for cell, hired in cells.items() for i in range(20)]
    table = pd.DataFrame(rows, columns=["sex", "race", "hired"])
    report = audit(table, target="hired", sensitive=["sex", "race"], min_group_size=10)
    assert '0.0% for "F & A" and 90.0%' in said(report, "gerrymandering", "original")
    (published,) = (f for f in report.to_dict()["findings"] if f["code"] == "gerrymandering")
    assert "withheld" in published["message"] and " 0.0%" not in str(report)


def test_tiny_groups_cannot_hide_a_sure_gap_between_large_ones():
    ratio = {"value": 0.4, "chance": 0.2, "high": 0.55}
    assert clear_gap(ratio)


def crowd(rng, n=3000):
    columns = {
        "a": rng.integers(2, size=n),
        "b": rng.integers(3, size=n),
        "c": rng.integers(4, size=n),
    }
    return pd.DataFrame(columns).assign(y=rng.random(n) < 0.4)


def test_the_subgroup_search_finds_a_planted_group():
    table = crowd(np.random.default_rng(0), 6000)
    planted = (table["a"] == 1) & (table["b"] == 2) & (table["c"] == 0)
    table.loc[planted & (table.index % 4 > 0), "y"] = False
    worst = audit(table, target="y", sensitive=["a", "b", "c"]).subgroups.iloc[0]
    assert (worst["subgroup"], worst["count"]) == ("a = 1 & b = 2 & c = 0", planted.sum())
    gap = table["y"].mean() - table["y"][planted].mean()
    assert worst["share_times_gap"] == pytest.approx(planted.mean() * gap)


def test_the_subgroup_search_seldom_reports_noise():
    rng = np.random.default_rng(0)
    rows = prepare(crowd(rng), target="y", sensitive=["a", "b", "c"]).original
    nulls = (replace(rows, outcome=rng.binomial(1, 0.4, len(rows)) * 1.0) for _ in range(200))
    assert sum(len(find_subgroups(null, 30, rng)) > 0 for null in nulls) <= 10
