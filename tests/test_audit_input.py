"""Awkward tables give the right figures, and bad arguments get a message with the cause."""

import io
import subprocess
import sys
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from fairsynth_edu import audit, audit_decisions, make_biased_table
from fairsynth_edu._audit.study import classifiers
from fairsynth_edu._audit.study.inputs import prepare, study_decisions
from fairsynth_edu._audit.study.options import Options

HIRING = {"target": "hired", "sensitive": "sex"}
REAL, OTHER, UNSEEN = (make_biased_table(600, random_state=seed) for seed in range(3))
WORDS = REAL.assign(hired=REAL["hired"].map({0: "no", 1: "yes"}))
QUICK = {"estimator": LogisticRegression()}


@pytest.fixture
def few_trees(monkeypatch):
    """For tests that compare two reports, and do not care how good the trees are."""
    monkeypatch.setattr(classifiers.MODELS["boosting"], "max_iter", 3)
    monkeypatch.setattr(classifiers.QUICK, "max_iter", 3)


def metric(section, name):
    return section["value"][section["metric"] == name]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"original": WORDS}, "Say which value of 'hired'.*'no', 'yes'"),
        ({"original": WORDS, "pos_label": "Yep"}, "pos_label='Yep' never occurs in 'hired'"),
        ({"original": WORDS, "synthetic": OTHER, "pos_label": "yes"}, "holds '0', '1', but"),
        ({"synthetic": OTHER.drop(columns="club").assign(extra=1)}, "lacks club and adds extra"),
        ({"synthetic": OTHER.drop(columns="sex"), "sensitive": ["sex", "race"]}, "not just some"),
        ({"estimator": LinearRegression()}, "predicts amounts"),
        ({"blind": True}, "they need a holdout"),
        ({"original": REAL.assign(staff_id=REAL.index), "adjust_for": "staff_id"}, "in every row"),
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


@pytest.mark.usefixtures("few_trees")
def test_index_and_column_order_and_a_trip_through_a_file_change_nothing():
    def dressed(table):
        days = pd.Timestamp("2020-01-01") + pd.to_timedelta(table["experience"], "D")
        return table.assign(start=days, member=table["club"] == "chess")[:80]

    options = {"holdout": dressed(UNSEEN), **HIRING, **QUICK}
    plain = audit(dressed(REAL), dressed(OTHER), **options)
    saved = pd.read_csv(io.StringIO(dressed(OTHER).iloc[:, ::-1].to_csv(index=False)))
    odd = audit(dressed(REAL).set_axis([7] * 80), saved.set_axis(range(80, 0, -1)), **options)
    assert odd.to_dict() == plain.to_dict()


def test_the_tables_are_not_changed_and_later_edits_do_not_reach_the_report():
    table = REAL.copy()
    report = audit(table, **HIRING)
    pd.testing.assert_frame_equal(table, REAL)
    table.loc[:, "club"] = "none"
    assert report.proxies["column"].iloc[1] == "club"


@pytest.mark.usefixtures("few_trees")
def test_the_order_of_reading_does_not_matter_and_a_drawn_seed_is_recorded():
    tables, options = (REAL[:80], OTHER[:80]), {"holdout": UNSEEN[:80], **HIRING, **QUICK}
    first = audit(*tables, random_state=None, **options).to_dict()
    seed = first["method"]["settings"]["random_state"]
    second = audit(*tables, random_state=seed, **options)
    assert len(second.privacy) and len(second.downstream) and len(second.subgroups.columns)
    assert second.to_dict() == first


def test_columns_may_have_awkward_names():
    table = REAL.rename(columns={"sex": "y_true", "race": 3, "hired": "y_pred", "club": "table"})
    report = audit(table, target="y_pred", sensitive=["y_true", 3])
    expected = audit(REAL, target="hired", sensitive=["sex", "race"])
    pd.testing.assert_frame_equal(report.summary, expected.summary)


@pytest.mark.usefixtures("few_trees")
def test_without_a_holdout_no_model_is_scored():
    report = audit(REAL[:60], OTHER[:60], **HIRING)
    assert report.downstream.empty and report.fidelity["holdout"].isna().all()
    (reason,) = report.skipped.query("section == 'downstream'")["reason"]
    assert "before fitting the generator" in reason


@pytest.mark.usefixtures("few_trees")
def test_a_model_that_selects_nobody_has_no_ratio():
    lacking = OTHER[OTHER["degree"] != "master"].assign(hired=0)
    report = audit(REAL[:60], lacking, holdout=UNSEEN, **HIRING)
    models = report.downstream.query("table == 'synthetic'")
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
    report = audit(REAL, holdout=UNSEEN, estimator=KMeans(3), **HIRING)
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
    assert set(report.findings["code"]) <= {"error_gap"}  # models learn the planted bias


def test_an_audit_loads_neither_torch_nor_the_generator():
    code = (
        "import sys; from fairsynth_edu import audit, make_biased_table as make;"
        "a, b, c = (make(40, random_state=seed) for seed in range(3));"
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


def swapped_marks(text):
    return text.translate(str.maketrans(",.", ".,"))


WRITTEN = {  # the scale of the amounts, and how each is written
    "losses in brackets": (5000, lambda x: f"(${-x:,.2f})" if x < 0 else f"${x:,.2f}"),
    "bare brackets": (50, lambda x: f"({-x:.2f})" if x < 0 else f"{x:.2f}"),
    "euros": (50, lambda x: swapped_marks(f"{x:.2f} €")),
    "euros in thousands": (5000, lambda x: swapped_marks(f"€{x:,.2f}")),
    "spaces in thousands": (5000, lambda x: f"{x:,.2f} kr".replace(",", " ").replace(".", ",")),
    "three decimals": (1, lambda x: swapped_marks(f"{x:.3f}")),
    "three decimals, some over 1": (9, lambda x: swapped_marks(f"{x:.3f}")),
    "typeset minus": (50, lambda x: f"{x:.2f}".replace("-", "\N{MINUS SIGN}")),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("style", WRITTEN)
def test_amounts_in_text_count_as_the_numbers_do(style):
    scale, write = WRITTEN[style]
    amounts = (scale * np.random.default_rng(0).uniform(-0.5, 1, 60)).round(2)
    table = REAL[["sex", "hired"]][:60].assign(x=amounts, w=np.abs(amounts))
    text, cut = table.assign(x=table["x"].map(write), w=table["w"].map(write)), scale / 4
    rates = audit(text, target="x", sensitive="sex", threshold=cut).parity["selection_rate"]
    assert rates.tolist() == (table["x"] >= cut).groupby(table["sex"]).mean().tolist()
    scored = study_decisions(text, Options(score="x", sensitive="sex"))
    assert scored.original.score.tolist() == amounts.tolist()

    # The original and its copy each write the amounts in their own way.
    dollars = table.assign(x=table["x"].map("${:,.2f}".format))
    for tables in ((text, dollars), (table, text)):
        options = {"target": "x", "sensitive": "sex", "threshold": cut, "sample_weight": "w"}
        weighted = prepare(*tables, **options)
        for rows in weighted.tables.values():
            assert rows.outcome.tolist() == (amounts >= cut).tolist()
            assert rows.columns["x"].tolist() == amounts.tolist()
            np.testing.assert_allclose(
                rows.weights / rows.weights.max(), table["w"] / table["w"].max()
            )
            assert rows.fingerprints.tolist() == weighted.original.fingerprints.tolist()
        banded = prepare(*tables, target="hired", sensitive="x", bins={"x": [cut]})
        for rows in banded.tables.values():
            assert rows.groups["x"].str.startswith("over").tolist() == (amounts > cut).tolist()


def test_a_comma_that_could_be_either_mark_is_said_to_separate_thousands():
    table = REAL[:120].assign(pay=[f"{1100 + 7 * i:,}" for i in range(120)])
    with pytest.warns(UserWarning, match="taken to separate thousands"):
        report = audit(table, target="pay", sensitive="sex", threshold=1520)
    assert metric(report.summary, "selection_rate").item() == 0.5


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas], ids=["polars", "arrow"])
def test_other_data_frames_give_the_same_figures(convert):
    def dressed(table):
        days = pd.Timestamp("2020-01-01") + pd.to_timedelta(table["experience"], "D")
        blanks = table["test_score"].mask(table.index % 9 == 0)
        return table.assign(start=days, test_score=blanks).astype({"club": "category"})[:100]

    def figures(convert):
        real, other, unseen = (convert(dressed(table)) for table in (REAL, OTHER, UNSEEN))
        alone = audit(real, other, holdout=unseen, **HIRING)
        named = audit(real, {"other": other}, **HIRING)
        decisions = audit_decisions(real, score="test_score", sensitive="sex")
        return [alone.privacy, alone.associations, named.distributions, decisions.parity]

    for ours, theirs in zip(figures(convert), figures(lambda table: table), strict=True):
        assert len(ours) and ours.equals(theirs)


@pytest.mark.parametrize(
    "write", [int, "P{:05}".format, lambda n: str(uuid.UUID(int=n))], ids=["number", "code", "uuid"]
)
def test_replaced_ids_cost_no_fidelity(write):
    # Each patient has two or three rows, and the copy invents patients of its own.
    ids = np.random.default_rng(0).integers(1000, 1250, 600).tolist()
    real, other = (
        table.assign(patient_id=[write(n + shift) for n in ids])
        for table, shift in ((REAL, 0), (OTHER, 5000))
    )
    report, plain = audit(real, other, **HIRING), audit(REAL, OTHER, **HIRING)
    assert report.distributions.equals(plain.distributions)
    assert report.associations.equals(plain.associations)


SECONDS = np.random.default_rng(0).permutation(5000)[:200]
TIMES = pd.Timestamp("2024-03-01") + pd.to_timedelta(SECONDS, "s")
CLOSE_TOGETHER = {
    "timestamps": TIMES,
    "with a zone": TIMES.tz_localize("Europe/Paris"),
    "as text": TIMES.strftime("%Y-%m-%d %H:%M:%S"),
    "milliseconds": TIMES[0] + pd.to_timedelta(SECONDS, "ms"),
    "seconds since 1970": 1.7e9 + SECONDS,
    "cents of large sums": 9e6 + SECONDS / 100,
}


@pytest.mark.parametrize("kind", CLOSE_TOGETHER)
def test_large_values_that_lie_close_together_are_not_copies(kind):
    table = REAL[["sex", "hired"]][:200].assign(time=CLOSE_TOGETHER[kind])
    report = audit(table[:100], {"fresh": table[100:], "copy": table[:100]}, **HIRING)
    assert metric(report.privacy, "copies").tolist() == [0, 1]


@pytest.mark.parametrize("factor", [1, np.pi, 1 / 7e6, 1e9])
def test_a_copy_in_float32_is_still_a_copy(factor):
    wide = REAL[:100].assign(test_score=REAL["test_score"] * factor)
    report = audit(wide, wide.astype({"test_score": "float32"}), **HIRING)
    assert metric(report.privacy, "copies").item() == 1


@pytest.mark.usefixtures("few_trees")
def test_column_types_decide_how_both_audits_read_a_column():
    # Every other ward takes one sex. That shows in the wards as labels, and not in their order.
    rng = np.random.default_rng(0)
    table = REAL[["sex", "hired", "club"]].assign(
        ward=2 * rng.integers(40, size=600) + (REAL["sex"] == "Male"),
        start=rng.choice(["2020-01-05", "2021-03-06", "2022-07-21"], 600),
        site="north",
    )
    usual = dict.fromkeys(["sex", "club"], "category") | {"hired": "number", "ward": "number"}
    usual |= {"start": "date", "site": "constant"}
    asked = {"ward": "category", "club": "identifier"}
    for run, role in ((audit, "target"), (audit_decisions, "decision")):
        options = {role: "hired", "sensitive": "sex"}
        plain, told = run(table, **options), run(table, column_types=asked, **options)
        assert plain.to_dict()["method"]["columns"] == usual
        assert told.to_dict()["method"]["columns"] == usual | asked
        before, after = (r.proxies.set_index("column")["sensitive_auc"] for r in (plain, told))
        assert before["ward"] < 0.7 and after["ward"] > 0.95 and "club" not in after
        assert told.skipped["reason"].str.contains("free text: club.").any()
        with pytest.raises(ValueError, match="Choose from: category, number, date, identifier"):
            run(table, column_types={"ward": "code"}, **options)
        with pytest.raises(ValueError, match="column_types='wing' is not a column"):
            run(table, column_types={"wing": "category"}, **options)


def test_trees_take_a_column_with_more_labels_than_they_have_bins():
    towns = [f"town {n}" for n in range(300)] * 2
    real, unseen = (table.assign(town=towns) for table in (REAL, UNSEEN))
    options = {"estimator": HistGradientBoostingClassifier(max_iter=5), **HIRING}
    report = audit(real, holdout=unseen, column_types={"town": "category"}, **options)
    assert metric(report.downstream, "auc").gt(0.7).tolist() == [True, True]
