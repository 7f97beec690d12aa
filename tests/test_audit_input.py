"""Awkward tables give the right figures, and bad arguments get a message with the cause."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from fairsynth_edu import audit, audit_decisions, make_biased_table

HIRING = {"target": "hired", "sensitive": "sex"}
REAL, OTHER, UNSEEN = (make_biased_table(600, random_state=seed) for seed in range(3))
WORDS = REAL.assign(hired=REAL["hired"].map({0: "no", 1: "yes"}))
QUICK = {"estimator": LogisticRegression()}


def metric(section, name):
    return section["value"][section["metric"] == name]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"original": WORDS}, "Say which value of 'hired'.*'no', 'yes'"),
        ({"original": WORDS, "pos_label": "Yes"}, "pos_label='Yes' never occurs in 'hired'"),
        ({"original": WORDS, "synthetic": OTHER, "pos_label": "yes"}, "holds '0', '1', but"),
        ({"synthetic": OTHER.drop(columns="club").assign(extra=1)}, "lacks club and adds extra"),
        ({"synthetic": OTHER.drop(columns="sex")}, "also trained without it"),
        ({"synthetic": {"original": OTHER}}, "cannot have a table named"),
        ({"synthetic": [OTHER]}, "synthetic must be a pandas DataFrame"),
        ({"synthetic": OTHER[:0]}, "synthetic is empty"),
        ({"original": REAL[REAL["sex"] == "Male"]}, "single group, 'Male'"),
        ({"sensitive": "gender"}, "sensitive='gender' is not a column"),
        ({"sensitive": "test_score"}, "Cut it into bands"),
        ({"sensitive": "hired"}, "both target and sensitive"),
        ({"sensitive": []}, "names 0 columns"),
        ({"target": "test_score", "threshold": 500}, "every row on one side"),
        ({"target": "club", "threshold": 1}, "threshold needs numbers"),
        ({"threshold": 1, "pos_label": 1}, "not both"),
        ({"holdout": REAL[:300]}, "rows that the generator never saw"),
        ({"original": REAL.assign(w=-1.0), "sample_weight": "w"}, "negative in 600 rows"),
        ({"min_group_size": 0}, "1 or more"),
        ({"estimator": "forest"}, "not a scikit-learn classifier"),
        ({"estimator": RandomForestClassifier}, "not a scikit-learn classifier"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        audit(**{"original": REAL, **HIRING, **arguments})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Name the column to audit"),
        ({"decision": "test_score"}, "A column of scores goes in score"),
        ({"score": "club"}, "score needs numbers"),
        ({"decision": "hired", "threshold": 1}, "not both"),
        ({"decision": "hired", "target": "hired"}, "both target and decision"),
        ({"decision": "club", "pos_label": "golf"}, "'golf' never occurs"),
    ],
)
def test_a_bad_argument_about_decisions_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        audit_decisions(REAL, sensitive="sex", **arguments)


def test_every_way_to_name_the_outcome_gives_the_same_rates():
    expected = REAL.groupby("sex")["hired"].mean()
    grades = REAL.assign(hired=REAL["hired"] * 10 + REAL.index % 2)
    for table, options in [
        (WORDS, {"pos_label": "yes"}),
        (REAL.astype({"hired": bool}), {}),
        (REAL.astype("category"), {}),
        (REAL.convert_dtypes(), {"pos_label": "1"}),
        (grades, {"threshold": 10}),
        (grades, {"pos_label": [10, 11]}),
        (grades, {"bins": {"hired": [5]}, "pos_label": "over 5"}),
    ]:
        np.testing.assert_allclose(
            audit(table, **HIRING, **options).parity["selection_rate"], expected
        )


def test_index_and_column_order_and_a_trip_through_a_file_change_nothing():
    def dressed(table):
        days = pd.Timestamp("2020-01-01") + pd.to_timedelta(table["experience"], "D")
        return table.assign(start=days, member=table["club"] == "chess")

    options = {"holdout": dressed(UNSEEN), **HIRING, **QUICK}
    plain = audit(dressed(REAL), dressed(OTHER), **options)
    saved = pd.read_csv(io.StringIO(dressed(OTHER).iloc[:, ::-1].to_csv(index=False)))
    odd = audit(dressed(REAL).set_axis([7] * 600), saved.set_axis(range(600, 0, -1)), **options)
    assert odd.to_dict() == plain.to_dict()


def test_the_tables_are_not_changed_and_later_edits_do_not_reach_the_report():
    table = REAL.copy()
    report = audit(table, **HIRING)
    pd.testing.assert_frame_equal(table, REAL)
    table.loc[:, "club"] = "none"
    assert report.proxies["column"].iloc[1] == "club"


def test_the_order_of_reading_does_not_matter_and_a_drawn_seed_is_recorded():
    first = audit(REAL, OTHER, holdout=UNSEEN, random_state=None, **HIRING, **QUICK).to_dict()
    seed = first["method"]["settings"]["random_state"]
    second = audit(REAL, OTHER, holdout=UNSEEN, random_state=seed, **HIRING, **QUICK)
    assert len(second.privacy) and len(second.downstream) and len(second.subgroups.columns)
    assert second.to_dict() == first


def test_columns_may_have_awkward_names():
    table = REAL.rename(columns={"sex": "y_true", "race": 3, "hired": "y_pred", "club": "table"})
    report = audit(table, target="y_pred", sensitive=["y_true", 3])
    expected = audit(REAL, target="hired", sensitive=["sex", "race"])
    pd.testing.assert_frame_equal(report.summary, expected.summary)


def test_without_a_holdout_no_model_is_scored():
    report = audit(REAL, OTHER, **HIRING)
    assert report.downstream.empty and report.fidelity["holdout"].isna().all()
    (reason,) = report.skipped.query("section == 'downstream'")["reason"]
    assert "before fitting the generator" in reason


def test_a_model_that_selects_nobody_has_no_ratio():
    lacking = OTHER[OTHER["degree"] != "master"].assign(hired=0)
    models = audit(REAL, lacking, holdout=UNSEEN, **HIRING).downstream.query("table == 'synthetic'")
    assert metric(models, "demographic_parity_ratio").isna().tolist() == [True] * 4
    np.testing.assert_allclose(metric(models, "accuracy"), 1 - UNSEEN["hired"].mean())


@pytest.mark.parametrize(
    "estimator",
    [
        RandomForestClassifier(20),
        LinearSVC(),
        make_pipeline(StandardScaler(), KNeighborsClassifier(15)),
    ],
)
def test_the_callers_estimator_is_used_and_left_unfitted(estimator):
    real, unseen = (table.assign(w=1 + table.index % 3) for table in (REAL, UNSEEN))
    report = audit(real, holdout=unseen, estimator=estimator, sample_weight="w", **HIRING)
    assert set(report.downstream["model"]) == {type(estimator).__name__}
    assert metric(report.downstream, "auc").min() > 0.75
    assert not hasattr(estimator, "classes_")


def test_an_estimator_that_cannot_classify_is_reported():
    report = audit(REAL, holdout=UNSEEN, estimator=LinearRegression(), **HIRING)
    with pytest.warns(UserWarning, match="not a classifier"):
        assert report.downstream.empty
    assert report.skipped["reason"].str.contains("not a classifier").any()


def test_weights_reach_the_models_and_the_histograms():
    # Half of the rows are junk, and weigh nothing.
    junk = OTHER.assign(hired=1 - OTHER["hired"], club="golf", w=0)
    options = {"holdout": UNSEEN.assign(w=1), "sample_weight": "w", **HIRING, **QUICK}
    tables = {"plain": OTHER, "padded": pd.concat([OTHER.assign(w=5), junk])}
    report = audit(REAL.assign(w=1), tables, **options)
    for section, column in ((report.downstream, "value"), (report.associations, "overlap")):
        plain, padded = (section[column][section["table"] == name] for name in tables)
        np.testing.assert_allclose(plain, padded, atol=1e-9)


def test_ids_dates_text_and_blanks_need_no_preparation():
    def messy(table, start):
        n, rng = len(table), np.random.default_rng(start)
        return table.assign(
            id=np.arange(n) + start,
            note=[f"remark {start + i} on file" for i in range(n)],
            joined=(
                pd.Timestamp("2001-01-01") + pd.to_timedelta(rng.integers(7000, size=n), "D")
            ).strftime("%d/%m/%Y"),
            pay=[f"${amount:,}" for amount in rng.integers(900, 90_000, n)],
            empty=np.nan,
            same="x",
            sparse=np.where(np.arange(n) == 0, 1.0, np.nan),
            vast=rng.choice([1e308, -np.inf, 0], n),
            tags=[["a"], ["b", "c"]] * (n // 2),
            hired=table["hired"].mask(table.index < 10),
        )

    report = audit(messy(REAL, 0), messy(OTHER, 1000), holdout=messy(UNSEEN, 2000), **HIRING)
    assert metric(report.fidelity, "detection_auc").item() < 0.58
    assert metric(report.downstream, "auc").gt(0.75).tolist() == [True] * 8
    reasons = " ".join(report.skipped["reason"])
    assert "free text: id, note." in reasons and "10 of 600 rows have no known hired" in reasons
    assert report.findings.empty


def test_an_audit_loads_neither_torch_nor_the_generator():
    code = (
        "import sys; from fairsynth_edu import audit, make_biased_table as make;"
        "a, b, c = (make(200, random_state=seed) for seed in range(3));"
        "audit(a, b, holdout=c, target='hired', sensitive='sex').to_dict();"
        "print([name for name in sys.modules if name in ('torch', 'fairsynth_edu._vae')])"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "[]"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [int, bool])
def test_a_favourable_value_that_only_the_synthetic_table_has_still_counts(kind):
    report = audit(REAL.assign(hired=False), OTHER.astype({"hired": kind}), **HIRING)
    assert metric(report.summary, "selection_rate").tolist() == [0, OTHER["hired"].mean()]
