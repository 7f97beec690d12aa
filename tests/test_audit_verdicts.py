"""The caller's own rule: its verdicts, its reference group, and the rows that would settle it."""

import re

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import equal_opportunity_difference, equalized_odds_difference
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_score

from fairsynth_edu import audit, audit_decisions, make_biased_table
from fairsynth_edu._audit.fairness.verdicts import judge
from fairsynth_edu._audit.study.intervals import Rates

FOUR_FIFTHS = {"criterion": "demographic_parity", "tolerance": {"ratio": 0.8}}


def counted(groups, **options):
    """An audit of {group: (hired, total)}."""
    rows = [(name, i < hired) for name, (hired, total) in groups.items() for i in range(total)]
    table = pd.DataFrame(rows, columns=["race", "hired"])
    return audit(table, target="hired", sensitive="race", **options)


def verdict(groups, **options):
    return counted(groups, **FOUR_FIFTHS | options).verdicts.iloc[0]


def test_with_no_rule_there_is_no_verdict():
    verdicts = counted({"a": (10, 100), "b": (50, 100)}).verdicts
    assert verdicts.empty and list(verdicts) == [
        *("table", "model", "inputs", "attribute", "criterion"),
        *("value", "low", "high", "verdict", "rows_needed", "group", "compared_with"),
    ]


@pytest.mark.parametrize(
    ("hired", "tolerance", "value", "expected"),
    [
        (490, {"ratio": 0.8}, 0.98, "within"),
        (410, {"ratio": 0.8}, 0.82, "undecided"),
        (390, {"ratio": 0.8}, 0.78, "undecided"),
        (300, {"ratio": 0.8}, 0.6, "outside"),
        (490, {"difference": 0.1}, 0.01, "within"),
        (390, {"difference": 0.1}, 0.11, "undecided"),
        (300, {"difference": 0.1}, 0.2, "outside"),
    ],
)
def test_the_interval_decides_and_not_the_value(hired, tolerance, value, expected):
    line = verdict({"a": (hired, 1000), "b": (500, 1000)}, tolerance=tolerance)
    assert (line["value"], line["verdict"]) == (pytest.approx(value), expected)
    assert np.isnan(line["rows_needed"]) == (expected != "undecided")


@pytest.mark.parametrize(("hired", "settled"), [(35, "outside"), (45, "within")])
def test_the_rows_needed_settle_it_and_a_fifth_fewer_do_not(hired, settled):
    times = 1 + verdict({"a": (hired, 100), "b": (50, 100)})["rows_needed"] / 200
    for factor, expected in ((int(np.ceil(times)), settled), (int(0.8 * times), "undecided")):
        grown = {"a": (hired * factor, 100 * factor), "b": (50 * factor, 100 * factor)}
        assert verdict(grown)["verdict"] == expected


@pytest.mark.parametrize(
    "groups",
    [
        {"a": (40, 100), "b": (50, 100)},
        {"a": (1, 10), "b": (50, 100)},
        {"a": (0, 50), "b": (0, 50)},
    ],
    ids=["on the limit", "one group to compare", "nobody hired"],
)
def test_what_no_rows_would_settle_is_undecided_with_no_count(groups):
    line = verdict(groups)
    assert line["verdict"] == "undecided" and np.isnan(line["rows_needed"])


def test_a_reference_group_is_compared_with_each_other_group_in_both_directions():
    groups = {"a": (1700, 5000), "b": (2000, 5000), "c": (2370, 5000)}
    assert verdict(groups)["verdict"] == "outside"
    report = counted(groups, reference={"race": "b"}, **FOUR_FIFTHS)
    assert report.parity["impact_ratio"].tolist() == [0.85, 1, 1.185]
    assert report.verdicts[["value", "verdict"]].values.tolist() == [
        [pytest.approx(2000 / 2370), "within"]
    ]


def test_a_copy_without_the_reference_group_is_undecided():
    real = pd.DataFrame({"race": list("abc") * 200, "hired": [0, 0, 0, 1, 1, 1] * 100})
    options = {"target": "hired", "sensitive": "race", "reference": {"race": "a"}} | FOUR_FIFTHS
    verdicts = audit(real, real[real["race"] != "a"], **options).verdicts
    assert verdicts["value"].isna().tolist() == [False, True]
    assert verdicts["verdict"].iloc[1] == "undecided"


def test_each_criterion_judges_the_figure_of_fairlearn_or_scikit_learn():
    table = make_biased_table(1000, random_state=0).assign(said=lambda t: t["test_score"] > 60)
    data = {"y_true": table["hired"], "y_pred": table["said"], "sensitive_features": table["sex"]}
    precisions = [precision_score(part["hired"], part["said"]) for _, part in table.groupby("sex")]
    expected = {
        "demographic_parity": np.ptp(table.groupby("sex")["said"].mean()),
        "equal_opportunity": equal_opportunity_difference(**data),
        "equalized_odds": equalized_odds_difference(**data),
        "predictive_parity": np.ptp(precisions),
    }
    options = {"decision": "said", "target": "hired", "tolerance": {"difference": 0.05}}
    for criterion, value in expected.items():
        report = audit_decisions(table, sensitive="sex", criterion=criterion, **options)
        gap = report.gaps.set_index("metric").loc[f"{criterion}_difference", ["low", "high"]]
        assert report.verdicts[["value", "low", "high"]].iloc[0].tolist() == pytest.approx(
            [value, *gap]
        )


@pytest.mark.parametrize(("criterion", "own"), [("demographic_parity", 1), ("equalized_odds", 0)])
def test_every_table_model_and_attribute_gets_a_verdict(criterion, own):
    real, copy, unseen = (make_biased_table(400, random_state=seed) for seed in range(3))
    options = {"criterion": criterion, "tolerance": {"ratio": 0.8}, "holdout": unseen}
    options |= {"target": "hired", "sensitive": ["sex", "race"], "estimator": LogisticRegression()}
    report = audit(real, copy, **options)
    verdicts, keys = report.verdicts, ["table", "model", "inputs", "attribute"]
    assert len(verdicts.drop_duplicates(keys)) == len(verdicts) == 2 * (2 + own) * 3
    both = verdicts.merge(report.downstream.query(f"metric == '{criterion}_ratio'"), on=keys)
    assert len(both) == 12 and np.allclose(both["value_x"], both["value_y"])


@pytest.mark.parametrize(
    ("rates", "reference"),
    [([0.4, 0.5], None), ([0.4, 0.4, 0.4, 0.5, 0.5], None), ([0.5, 0.4, 0.4, 0.4, 0.625], 0)],
)
def test_at_the_limit_a_verdict_is_seldom_wrong(rates, reference):
    size = np.full(len(rates), 400.0)
    draws = np.random.default_rng(0).binomial(400, rates, (500, len(rates))) / size
    verdicts = [judge([Rates(drawn, size)], [reference], "ratio", 0.8)[2] for drawn in draws]
    assert max(verdicts.count("outside"), verdicts.count("within")) <= 25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "demographic_parity", "tolerance": 0.8}, "tolerance must give"),
        ({"tolerance": {"ratio": 0.8}}, "tolerance needs a criterion"),
        (FOUR_FIFTHS | {"criterion": "fair"}, "Choose from: demographic_parity"),
        (FOUR_FIFTHS | {"criterion": "equalized_odds"}, "give a holdout"),
        (FOUR_FIFTHS | {"tolerance": 0.8}, "a ratio or a difference"),
        (FOUR_FIFTHS | {"tolerance": {"ratio": 0.8, "difference": 0.1}}, "one limit"),
        (FOUR_FIFTHS | {"tolerance": {"ratio": 80}}, "tolerance"),
        (FOUR_FIFTHS | {"tolerance": {"difference": np.nan}}, "tolerance"),
        ({"reference": "a"}, "must be a dict"),
        ({"reference": {"sex": "a"}}, "names no sensitive column"),
        ({"reference": {"race": "c"}}, "30 people or more. Choose from: 'a', 'b'"),
    ],
)
def test_a_wrong_rule_is_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        counted({"a": (9, 40), "b": (9, 40), "c": (2, 5)}, **options)


LARGE = {"a": (1000, 2000), "b": (1000, 2000)}


@pytest.mark.parametrize("tolerance", [{"ratio": 0.8}, {"difference": 0.1}])
@pytest.mark.parametrize(
    ("small", "verdict"),
    [
        ((0, 29), "outside"),
        ((29, 29), "outside"),
        ((2, 29), "outside"),
        ((12, 29), "within"),
        ((0, 3), "within"),
        ((1, 1), "within"),
    ],
)
def test_a_small_group_decides_only_if_it_is_clearly_outside(small, verdict, tolerance):
    report = counted(LARGE | {"c": small}, **FOUR_FIFTHS | {"tolerance": tolerance})
    (line,) = report.verdicts.itertuples()
    assert (line.verdict, line.group == "c") == (verdict, verdict == "outside")
    assert line.low <= line.value <= line.high


def test_a_withheld_group_gives_its_verdict_and_no_figure():
    report = counted(LARGE | {"c": (0, 29)}, **FOUR_FIFTHS)
    (line,) = report.to_dict()["verdicts"]
    assert (line["verdict"], line["group"], line["compared_with"]) == ("outside", "c", "a")
    assert [line[name] for name in ("value", "low", "high")] == [None] * 3
    words = " ".join(str(report).split())
    assert "is outside the rule" in words and "between c and a is withheld" in words
    assert not re.search(r"0\.00| 0\.0%", words)


def test_a_sizeable_group_without_a_rate_is_never_within():
    table = pd.DataFrame({"g": np.repeat([*"abc"], [2000, 2000, 200])})
    table["chosen"] = table["truth"] = table.index % 2 * 1.0
    others, roles = table["g"] != "c", {"sensitive": "g", "tolerance": {"ratio": 0.8}}
    blank = table.assign(chosen=table["chosen"].where(others))
    untrue = table.assign(truth=table["truth"] * others)
    reports = [
        audit_decisions(blank, decision="chosen", criterion="demographic_parity", **roles),
        audit_decisions(
            untrue, decision="chosen", target="truth", criterion="equal_opportunity", **roles
        ),
        audit(table, table[others], target="chosen", criterion="demographic_parity", **roles),
    ]
    for report in reports:
        assert report.verdicts[["verdict", "group"]].iloc[-1].tolist() == ["undecided", "c"]
    assert "could not be measured for c" in " ".join(reports[0].skipped["reason"])


def test_small_parts_do_not_bring_a_group_within():
    table = pd.DataFrame(
        {"sex": np.repeat([*"FMX"], [4000, 4000, 16]), "site": [*"aabbccdd"] * 1002}
    )
    table["hired"] = (table.index % 2 == 0) & (table["sex"] != "X")
    report = audit(table, target="hired", sensitive=["sex", "site"], **FOUR_FIFTHS)
    assert report.verdicts["verdict"].tolist() == ["outside", "within", "outside"]
    assert [line["value"] for line in report.to_dict()["verdicts"]][::2] == [None, None]


def test_a_plot_names_the_verdicts_that_it_cannot_draw():
    table = pd.DataFrame({"sex": np.repeat([*"FMX"], [2000, 2000, 20])})
    table["hired"] = table.index % 2 == 0
    shut_out = table.assign(hired=table["hired"] & (table["sex"] != "X"))
    figure = audit(table, shut_out, target="hired", sensitive="sex", **FOUR_FIFTHS).plot("verdicts")
    assert "1 outside" in figure.axes[0].get_title("left")
