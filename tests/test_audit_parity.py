"""Rates, gaps and intervals, against published values, fairlearn and simulation."""

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest, ks_2samp
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

from fairsynth_edu import audit, audit_decisions, load_dataset, make_biased_table
from fairsynth_edu._audit.fairness import parity
from fairsynth_edu._audit.fairness.downstream import score_gap
from fairsynth_edu._audit.study.intervals import Rates, count_rates, gap_intervals

RATIO, DIFFERENCE = "demographic_parity_ratio", "demographic_parity_difference"
ADULT = {"target": "income", "pos_label": ">50K"}


def from_counts(counts, columns):
    rows = pd.DataFrame(list(counts), columns=columns)
    return rows.loc[rows.index.repeat(list(counts.values()))]


def figures(report):
    return report.summary.set_index("metric")


@pytest.fixture(scope="module")
def adult():
    return load_dataset("adult", split="train")[["sex", "race", "income"]]


def test_adult_by_sex(adult):
    report = audit(adult, sensitive="sex", **ADULT)
    assert report.parity[["selected", "count"]].values.tolist() == [[1179, 10771], [6662, 21790]]
    assert figures(report).loc[DIFFERENCE, "value"] == pytest.approx(0.196276, abs=5e-7)
    ratio = figures(report).loc[RATIO]
    assert ratio["value"] == pytest.approx(0.358023, abs=5e-7)
    # The delta method gives 0.33747 to 0.37858.
    assert (ratio["low"], ratio["high"]) == pytest.approx((0.33747, 0.37858), abs=0.0006)


def test_the_counts_of_besse_and_others():
    counts = {("F", 1): 1669, ("F", 0): 14450 - 1669, ("M", 1): 9535, ("M", 0): 30265 - 9535}
    report = audit(from_counts(counts, ["sex", "y"]), target="y", sensitive="sex")
    ratio = figures(report).loc[RATIO]
    assert ratio["value"] == pytest.approx(0.3666, abs=5e-5)
    assert (ratio["low"], ratio["high"]) == pytest.approx((0.349, 0.384), abs=0.001)


def test_the_error_rates_of_compas():
    cells = [(0, 0), (0, 1), (1, 0), (1, 1)]
    published = {"Black": (990, 805, 532, 1369), "White": (1139, 349, 461, 505)}
    counts = {
        (race, *cell): n
        for race, ns in published.items()
        for cell, n in zip(cells, ns, strict=True)
    }
    table = from_counts(counts, ["race", "reoffended", "flagged"])
    rates = audit_decisions(table, decision="flagged", target="reoffended", sensitive="race").parity
    assert rates["false_positive_rate"].round(4).tolist() == [0.4485, 0.2345]
    assert rates["false_negative_rate"].round(4).tolist() == [0.2799, 0.4772]


def test_black_women_in_adult(adult):
    report = audit(adult, sensitive=["sex", "race"], **ADULT)
    line = report.subgroups.set_index("subgroup").loc["sex = Female & race = Black"]
    assert line[["selection_rate", "overall_rate"]].tolist() == pytest.approx(
        [0.058, 0.241], abs=5e-4
    )
    assert line["share_times_gap"] == pytest.approx(0.0087, abs=5e-5)
    assert figures(report).loc[RATIO, "chance"] < 0.8  # ten cells of these sizes, at true parity


PEOPLE = st.lists(
    st.tuples(
        st.sampled_from("ab"),
        st.sampled_from("xyz"),
        st.integers(0, 1),
        st.integers(0, 1),
        st.floats(0.1, 10),
    ),
    min_size=10,
    max_size=40,
)


@pytest.mark.parametrize("weighted", [False, True])
@settings(max_examples=8, derandomize=True, deadline=None)
@given(PEOPLE)
def test_agrees_with_fairlearn(weighted, people):
    # Each cell gets both truths, since fairlearn writes 0 for an undefined rate.
    both = [(a, b, truth, int(a + b == "ax"), 1.0) for a in "ab" for b in "xyz" for truth in (0, 1)]
    table = pd.DataFrame(people + both, columns=["one", "two", "truth", "said", "w"])
    options = {"sample_weight": "w" if weighted else None, "min_group_size": 1}
    report = audit_decisions(
        table, decision="said", target="truth", sensitive=["one", "two"], **options
    )
    weights = {"sample_weight": table["w"] if weighted else None}
    rates = ["selection_rate", "true_positive_rate", "false_positive_rate", "false_negative_rate"]
    for names in (["two"], ["one", "two"]):
        data = {
            "y_true": table["truth"],
            "y_pred": table["said"],
            "sensitive_features": table[names],
        }
        frame = metrics.MetricFrame(
            metrics={rate: getattr(metrics, rate) for rate in rates},
            sample_params=dict.fromkeys(rates, weights) if weighted else None,
            **data,
        )
        attribute = " & ".join(names)
        ours = report.parity[report.parity["attribute"] == attribute]
        np.testing.assert_allclose(ours[rates], frame.by_group, atol=1e-12)
        gaps = report.gaps[report.gaps["attribute"] == attribute].set_index("metric")["value"]
        for kind, worst in (("difference", max), ("ratio", min)):
            theirs = getattr(frame, kind)()
            expected = [*theirs[rates[:2]], worst(theirs[rates[1:3]])]
            criteria = ("demographic_parity", "equal_opportunity", "equalized_odds")
            np.testing.assert_allclose(
                [gaps[f"{c}_{kind}"] for c in criteria], expected, atol=1e-12
            )


@pytest.mark.parametrize(
    "said",
    [
        [1, 0, 0, 0, 1, 1, 0, 0],  # no false positive in any group
        [1, 1, 1, 0, 1, 1, 0, 0],  # in one group only
        [0, 0, 1, 0, 0, 0, 1, 1],  # no true positive in any group
        [1, 1, 0, 0, 1, 1, 0, 0],  # no error
        [0] * 8,
    ],
)
def test_the_odds_ratio_is_fairlearns_where_an_error_rate_is_zero(said):
    table = pd.DataFrame({"sex": list("FFFFMMMM"), "truth": [1, 1, 0, 0] * 2, "said": said})
    table["w"] = np.arange(1, 9)
    options = {"decision": "said", "target": "truth", "sample_weight": "w", "min_group_size": 1}
    ours = figures(audit_decisions(table, sensitive="sex", **options))["value"]
    theirs = metrics.equalized_odds_ratio(
        table["truth"], said, sensitive_features=table["sex"], sample_weight=table["w"]
    )
    assert ours["equalized_odds_ratio"] == pytest.approx(theirs, nan_ok=True)


@pytest.mark.parametrize("weights", [1, [0, 0.5, 2] * 100], ids=["plain", "weighted"])
def test_a_long_table_goes_to_fairlearn_in_totals_with_the_same_figures(weights, monkeypatch):
    table = make_biased_table(300, random_state=0).assign(w=weights)
    table.loc[:7, "race"], table.loc[:7, "test_score"] = "C", 0  # small, and one outcome
    options = {"score": "test_score", "target": "hired", "sensitive": "race", "sample_weight": "w"}
    lengths = []

    def counted(**arguments):
        lengths.append(len(arguments["y_pred"]))
        return metrics.MetricFrame(**arguments)

    monkeypatch.setattr(parity, "MetricFrame", counted)
    by_rows = audit_decisions(table, **options)
    expected = by_rows.parity, by_rows.gaps
    scores = table["test_score"][table["w"] > 0]
    selected = (scores > np.quantile(scores.repeat(2 * table["w"][scores.index]), 0.5)).sum()
    assert sum(lengths) == 2 * (table["w"] > 0).sum() + selected  # selection, errors, precision

    lengths.clear()
    monkeypatch.setattr(parity, "MOST_FRAME_ROWS", 0)
    by_totals = audit_decisions(table, **options)
    for ours, theirs in zip((by_totals.parity, by_totals.gaps), expected, strict=True):
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-12)
    assert (min(lengths), max(lengths)) == (1, 4)


def test_quality_agrees_with_scikit_learn_under_weights():
    rng = np.random.default_rng(0)
    table = make_biased_table(500, random_state=0).assign(w=rng.gamma(2, size=500))
    options = {"score": "test_score", "threshold": 62, "target": "hired", "sample_weight": "w"}
    ours = figures(audit_decisions(table, sensitive="sex", **options))["value"]
    truth, said, weights = table["hired"], table["test_score"] >= 62, {"sample_weight": table["w"]}
    assert ours["accuracy"] == pytest.approx(accuracy_score(truth, said, **weights))
    assert ours["f1"] == pytest.approx(f1_score(truth, said, **weights))
    assert ours["auc"] == pytest.approx(roc_auc_score(truth, table["test_score"], **weights))
    for name in ("equalized_odds_difference", "equalized_odds_ratio", "equal_opportunity_ratio"):
        theirs = getattr(metrics, name)(truth, said, sensitive_features=table["sex"], **weights)
        assert ours[name] == pytest.approx(theirs)


def test_rate_intervals_and_score_gaps_agree_with_scipy():
    low, high = Rates(np.array([3 / 17]), np.array([17.0])).interval()
    assert (low[0], high[0]) == pytest.approx(
        tuple(binomtest(3, 17).proportion_ci(method="wilson"))
    )
    score, cells = np.random.default_rng(0).integers(20, size=90).astype(float), np.arange(90) % 2
    theirs = ks_2samp(score[::2], score[1::2]).statistic
    assert score_gap(score, np.ones(90), cells, np.array([0, 1])) == pytest.approx(theirs)


@pytest.mark.parametrize(
    ("sizes", "truth"),
    [
        ([3000, 6000], [0.11, 0.31]),
        ([30, 30], [0.2, 0.5]),
        ([10, 500], [0.3, 0.4]),
        ([200, 200], [0.3, 0.3]),
        ([50] * 6, [0.3] * 6),
    ],
)
def test_intervals_cover_the_truth(sizes, truth):
    rng, size, truth = np.random.default_rng(0), np.array(sizes, float), np.array(truth)
    covered = []
    for hits in rng.binomial(sizes, truth, (1000, len(sizes))):
        rates = Rates(hits / size, size)
        (low, high), (difference, ratio) = rates.interval(), gap_intervals([rates])
        covered.append(
            [
                low[0] <= truth[0] <= high[0],
                difference[0] <= np.ptp(truth) <= difference[1],
                ratio[0] <= truth.min() / truth.max() <= ratio[1],
            ]
        )
    assert np.mean(covered, axis=0) == pytest.approx(0.955, abs=0.035)


def test_weighted_intervals_cover_the_truth():
    rng, cells = np.random.default_rng(0), np.repeat(np.arange(2000), 100)
    hits, weights = rng.random(len(cells)) < 0.3, rng.lognormal(0, 0.8, len(cells))
    low, high = count_rates(cells, 2000, hits.astype(float), weights).interval()
    assert 0.94 < np.mean((low <= 0.3) & (high >= 0.3)) < 0.985


def test_the_chance_level_is_passed_once_in_twenty():
    rng, group = np.random.default_rng(0), np.repeat(list("abcd"), [40, 80, 200, 680])
    table = pd.DataFrame({"group": group, "y": rng.random(1000) < 0.3})
    chance = figures(audit(table, target="y", sensitive="group")).loc[RATIO, "chance"]
    shuffled = pd.DataFrame(rng.permuted(np.tile(table["y"], (2000, 1)), axis=1).T)
    rates = shuffled.groupby(group).mean()
    assert (rates.min() / rates.max() < chance).mean() == pytest.approx(0.05, abs=0.02)


def test_a_weight_of_two_is_a_row_twice():
    table = make_biased_table(600, random_state=0).assign(w=[1, 2, 0] * 200)
    options = {"target": "hired", "sensitive": ["sex", "race"]}
    weighted = audit(table, sample_weight="w", **options)
    repeated = audit(table.loc[table.index.repeat(table["w"])], **options)
    np.testing.assert_allclose(weighted.parity["selection_rate"], repeated.parity["selection_rate"])
    np.testing.assert_allclose(weighted.summary["value"], repeated.summary["value"])


def test_blanks_are_a_group_and_a_small_group_sets_no_ratio():
    counts = {("F", 1): 20, ("F", 0): 30, ("M", 1): 40, ("M", 0): 10, (None, 0): 1}
    report = audit(from_counts(counts, ["sex", "y"]), target="y", sensitive="sex")
    assert report.parity[["group", "count", "small"]].values.tolist() == [
        ["F", 50, False],
        ["M", 50, False],
        ["(blank)", 1, True],
    ]
    assert figures(report).loc[RATIO, "value"] == pytest.approx(0.5)
    assert report.findings["code"].tolist() == ["small_groups"]


def test_an_undefined_rate_is_nan_and_is_explained():
    counts = {("F", 0, 0): 40, ("M", 1, 0): 20, ("M", 0, 0): 20}
    table = from_counts(counts, ["sex", "truth", "said"])
    report = audit_decisions(table, decision="said", target="truth", sensitive="sex")
    np.testing.assert_array_equal(report.parity["true_positive_rate"], [np.nan, 0])
    values = figures(report)["value"]
    assert values[DIFFERENCE] == 0
    assert values[[RATIO, "equal_opportunity_difference", "equalized_odds_ratio"]].isna().all()
    assert report.skipped["reason"].str.contains("Nobody").any()


def test_decisions_and_truth_may_use_different_words():
    counts = {
        ("F", "approve", "repaid"): 10,
        ("F", "refuse", "repaid"): 30,
        ("F", "refuse", None): 10,
    }
    counts |= {("M", "approve", "repaid"): 25, ("M", "refuse", "late"): 25}
    table = from_counts(counts, ["sex", "bank", "later"])
    options = {"decision": "bank", "target": "later", "sensitive": "sex"}
    rates = audit_decisions(table, pos_label=["approve", "repaid"], **options).parity
    assert rates["impact_ratio"].tolist() == [0.4, 1]
    assert rates["true_positive_rate"].tolist() == [0.25, 1]
    with pytest.raises(ValueError, match="names no value of 'later'"):
        audit_decisions(table, pos_label="approve", **options)


def test_a_perfect_auc_of_two_cases_is_not_certain():
    table = pd.DataFrame({"sex": ["F", "M"] * 100, "score": range(200)})
    table["truth"] = table["score"] >= np.where(table["sex"] == "F", 196, 100)
    parity = audit_decisions(table, score="score", target="truth", sensitive="sex").parity
    assert parity["auc"].tolist() == [1, 1]
    assert parity["auc_low"][0] < 0.7 < 0.9 < parity["auc_low"][1] < 1


def test_scores_are_cut_above_the_median_and_two_percent_may_be_left_out():
    table = pd.DataFrame({"points": range(200), "race": ["c"] * 3 + ["a"] * 117 + ["b"] * 80})
    rates = audit_decisions(table, score="points", sensitive="race", min_group_size=0.02).parity
    # Three people are withheld, and are left out of the median, which would tell where they stand.
    np.testing.assert_array_equal(rates["selected"], [18, 80, np.nan])
    assert rates["compared"].tolist() == [True, True, False]
