"""Scores by group, and the caller's own metrics and models, against scikit-learn and fairlearn."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, mean_prediction
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, ExponentiatedGradient, GridSearch
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from fairsynth_edu import audit, audit_decisions, make_biased_table

HIRING = {"target": "hired", "sensitive": "sex"}
RISK = {"score": "risk", "target": "ill", "sensitive": "sex", "threshold": 0.5}
OWN = {"recall": metrics.recall_score, "brier": metrics.brier_score_loss, "mean": mean_prediction}


@pytest.fixture(scope="module")
def cases():
    """The score is right for men, and twice the truth for women."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"sex": ["F", "M"] * 1000, "risk": rng.random(2000).round(3)})
    table["ill"] = rng.random(2000) < table["risk"] / np.where(table["sex"] == "F", 2, 1)
    return table.assign(w=rng.gamma(2, size=2000))


@pytest.fixture(scope="module")
def scored(cases):
    return audit_decisions(cases, sample_weight="w", metrics=OWN, **RISK)


def test_each_groups_figures_agree_with_scikit_learn(cases, scored):
    for sex, part in cases.groupby("sex"):
        truth, flagged, weights = part["ill"], part["risk"] >= 0.5, {"sample_weight": part["w"]}
        expected = {
            "precision": metrics.precision_score(truth, flagged, **weights),
            "auc": metrics.roc_auc_score(truth, part["risk"], **weights),
            "recall": metrics.recall_score(truth, flagged, **weights),
            "brier": metrics.brier_score_loss(truth, part["risk"], **weights),
        }
        ours = scored.parity.set_index("group").loc[sex, list(expected)]
        assert ours.to_dict() == pytest.approx(expected)
        beside_bands = scored.calibration.set_index("group").loc[sex, ["precision", "auc"]]
        assert np.allclose(beside_bands, [expected["precision"], expected["auc"]])
    gaps = scored.gaps.set_index("metric")["value"]
    assert gaps["brier_difference"] == pytest.approx(np.ptp(scored.parity["brier"]))


def test_calibration_bands_hold_every_row_once_and_show_the_planted_fault(cases, scored):
    bands = scored.calibration
    assert bands.groupby("group")["count"].agg(["size", "sum"]).values.tolist() == [[10, 1000]] * 2
    for band in bands.itertuples():
        side = "both" if band.score_high == 1 else "left"
        inside = cases["risk"].between(band.score_low, band.score_high, side)
        part = cases[inside & (cases["sex"] == band.group)]
        means = np.average(part[["risk", "ill"]].astype(float), axis=0, weights=part["w"])
        assert [band.mean_score, band.observed_rate] == pytest.approx(list(means))
    sums = bands.groupby("group")[["mean_score", "observed_rate"]].sum()
    np.testing.assert_allclose(sums["observed_rate"] / sums["mean_score"], [0.5, 1], atol=0.06)


def test_a_line_of_the_thresholds_is_an_audit_at_that_threshold(cases, scored):
    rates = ["selection_rate", "true_positive_rate", "false_positive_rate", "precision"]
    steps = scored.thresholds["threshold"].unique()
    assert len(steps) == 100
    for step in steps[[1, 50, 90]]:
        cut = audit_decisions(cases, sample_weight="w", **RISK | {"threshold": step})
        lines = scored.thresholds[scored.thresholds["threshold"] == step]
        np.testing.assert_allclose(lines[rates], cut.parity[rates])


def test_scores_of_a_few_people_are_not_shown(cases):
    table = cases[:200].assign(sex=["X"] * 3 + ["Y"] * 12 + ["M"] * 185)
    report = audit_decisions(table, **RISK)
    for section in (report.scores, report.thresholds, report.calibration):
        assert set(section["group"]) == {"M", "Y"}
    assert report.calibration["count"].min() >= 10


def test_with_no_truth_only_what_needs_none_is_measured(cases):
    report = audit_decisions(cases, score="risk", sensitive="sex", metrics=OWN)
    assert report.calibration.empty and report.thresholds["true_positive_rate"].isna().all()
    assert report.parity["mean"].tolist() == report.parity["selection_rate"].tolist()
    assert "recall" not in report.parity
    assert report.skipped["reason"].str.contains("for: recall, brier").any()


def test_the_metric_frame_is_fairlearns_and_agrees_with_the_report(scored):
    frame, names = scored.metric_frame(), ["selection_rate", "precision", "recall", "brier"]
    assert isinstance(frame, MetricFrame) and frame.by_group.index.tolist() == ["F", "M"]
    np.testing.assert_allclose(frame.by_group[names], scored.parity[names])
    assert list(scored.metric_frame(metrics={"f1": metrics.f1_score}).by_group) == ["f1"]


@pytest.mark.parametrize(
    "wrong", [metrics.recall_score, {"a": "recall"}, {"a": metrics.confusion_matrix}, {"a": len}]
)
def test_a_wrong_metric_is_refused_at_once(cases, scored, wrong):
    with pytest.raises((TypeError, ValueError), match=r"metrics.*Give a dict of functions"):
        audit_decisions(cases, metrics=wrong, **RISK)
    with pytest.raises((TypeError, ValueError), match=r"metrics.*Give a dict of functions"):
        scored.metric_frame(metrics=wrong)


@pytest.fixture(scope="module")
def split():
    return [make_biased_table(1500, bias=0.3, random_state=seed) for seed in (0, 1)]


def trained(split, estimator, **options):
    return audit(split[0], holdout=split[1], estimator=estimator, **HIRING, **options)


def figure(report, metric):
    return report.downstream.query("metric == @metric").set_index("inputs")["value"]


@pytest.mark.parametrize(
    "numbers", [["test_score", "experience"], make_column_selector(dtype_include="number")]
)
def test_a_pipeline_that_picks_columns_decides_as_it_does_by_hand(split, numbers):
    real, unseen = split
    encoder = make_column_transformer((StandardScaler(), numbers), (OneHotEncoder(), ["sex"]))
    pipeline = make_pipeline(encoder, LogisticRegression())
    report = trained(split, {"mine": pipeline}, metrics=OWN)
    decided = pipeline.fit(real.drop(columns="hired"), real["hired"]).predict(unseen)
    assert figure(report, "accuracy").iloc[0] == pytest.approx((decided == unseen["hired"]).mean())
    ratio = figure(report, "demographic_parity_ratio")
    assert ratio["with sensitive"] < 0.5 and ratio["without sensitive"] > 0.85

    names = ["selection_rate", "recall", "brier"]
    frame = report.metric_frame(model="mine", inputs="without sensitive")
    np.testing.assert_allclose(frame.by_group[names], report.downstream_groups[names][2:])
    with pytest.raises(ValueError, match=r"'theirs' is not in this report. Choose from: mine"):
        report.metric_frame(model="theirs")


def test_an_estimator_written_for_arrays_still_gets_one(split):
    def all_but_first(array):
        assert isinstance(array, np.ndarray)
        return array[:, 1:]

    report = trained(split, make_pipeline(FunctionTransformer(all_but_first), GaussianNB()))
    assert (figure(report, "auc") > 0.7).tolist() == [True, True]


@pytest.mark.parametrize(
    "mitigator",
    [
        ExponentiatedGradient(LogisticRegression(), DemographicParity(), max_iter=10),
        GridSearch(LogisticRegression(), DemographicParity(), grid_size=15, constraint_weight=0.8),
        ThresholdOptimizer(estimator=LogisticRegression()),
    ],
    ids=lambda mitigator: type(mitigator).__name__,
)
def test_fairlearns_mitigators_narrow_the_gap(split, mitigator):
    report = trained(split, {"plain": LogisticRegression(), "mitigated": mitigator})
    ratios = figure(report, "demographic_parity_ratio")["with sensitive"].tolist()
    assert ratios[0] < 0.5 and ratios[1] > 0.7
    needs_group = report.skipped["reason"].str.contains("needs each person's group").any()
    assert needs_group == isinstance(mitigator, ThresholdOptimizer)


def test_a_model_that_fails_is_named_and_the_others_are_kept(split):
    report = trained(split, {"good": LogisticRegression(), "bad": KMeans(3)})
    with pytest.warns(UserWarning, match="The bad model failed .* not a classifier"):
        assert set(report.downstream["model"]) == {"good"}
