"""What is handed on holds no real row, and no figure that gives away one person."""

import json
import re
from base64 import b64decode

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from fairsynth_edu import audit, audit_decisions, make_biased_table

BOTH = {"target": "pay", "sensitive": ["sex", "race"]}


def staff(sizes, seed=0):
    """A payroll with so many people of each sex (rows) and race (columns)."""
    rng, sizes = np.random.default_rng(seed), np.array(sizes)
    sex, race = np.divmod(np.repeat(np.arange(sizes.size), sizes.flat), sizes.shape[1])
    table = pd.DataFrame({"sex": np.array([*"FMX"])[sex], "race": [f"R & {r}" for r in race]})
    return table.assign(pay=rng.normal(50_000, 5_000, len(table)), years=rng.random(len(table)))


def handed_on(report, tmp_path):
    """The page with the text of its plots, the printed report, and the JSON."""
    report.to_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    plots = [b64decode(data).decode() for data in re.findall(r'svg\+xml;base64,([^"]+)', page)]
    words = re.findall(r">([^<]+)</text>", "".join(plots))
    page = re.sub(r"base64,[^\")]+", "", page)
    return " ".join([page, *words, repr(report), json.dumps(report.to_dict())])


def test_a_copy_of_real_rows_brings_none_of_them_into_the_report(tmp_path):
    real, unseen = (make_biased_table(150, random_state=seed) for seed in range(2))
    for table, start in (real, 0), (unseen, 500):
        table["name"] = [f"Zq{start + n} Wxyz" for n in range(150)]
        table["account"] = 7_654_321_000.5 + start + 3 * np.arange(150)
        table.loc[0, "club"] = "Zq's own club"
    options = {"estimator": LogisticRegression(), "secret": "club", "adjust_for": "degree"}
    report = audit(real, real, holdout=unseen, target="hired", sensitive="sex", **options)
    assert len(report.risky_rows) > 100
    assert not re.search(r"Zq|7,?654,?32\d|7\.65432", handed_on(report, tmp_path))


@pytest.mark.parametrize("least", [30, 1])
def test_one_persons_pay_is_nowhere(tmp_path, least):
    table = staff([[60], [60], [1]]).drop(columns="race")
    table.loc[120, "pay"] = 987_654
    report = audit(table, target="pay", sensitive="sex", adjust_for="years", min_group_size=least)
    everything = handed_on(report, tmp_path)
    gap = 987_654 - table["pay"][table["sex"] == "F"].mean()
    assert not re.search(rf"987,?654|{gap:,.0f}|{int(gap)}", everything)
    assert "withheld" in everything


def test_a_small_group_with_one_outcome_is_withheld_with_its_neighbours():
    table = pd.DataFrame({"town": np.repeat([*"abcd"], [60, 60, 12, 8]), "score": range(140)})
    table["flag"] = (table.index % 2 == 0) | (table["town"] == "d")
    report = audit_decisions(table, decision="flag", score="score", sensitive="town")
    record = report.to_dict()
    assert report.parity["selection_rate"].tolist() == [0.5, 0.5, 0.5, 1]
    assert [line["selected"] for line in record["parity"]] == [30, 30, None, None]
    assert {line["group"] for line in record["thresholds"] + record["scores"]} == {"a", "b"}
    assert [label.get_text() for label in report.plot().axes[0].get_yticklabels()] == ["a", "b"]


@pytest.mark.parametrize("seed", range(6))
def test_no_sum_of_the_published_groups_singles_out_a_tiny_one(seed):
    sizes = np.random.default_rng(seed).integers(8, 70, (2 + seed % 2, 4))
    sizes[0, seed % 4], sizes[1, seed // 2] = 1, 1 + seed
    table = staff(sizes, seed)
    record = audit(table, adjust_for="years", **BOTH).to_dict()
    labels = {name: table[name] for name in BOTH["sensitive"]}
    labels["sex & race"] = table["sex"] + " & " + table["race"]
    for section, figure in ("parity", "selected"), ("amounts", "mean"):
        lines = pd.DataFrame(record[section])
        members = np.array([labels[g.attribute] == g.group for g in lines.itertuples()], float)
        known = members[lines[figure].notna()]
        rank = np.linalg.matrix_rank(known)
        for tiny in members[lines["count"] < 5]:
            assert np.linalg.matrix_rank([*known, tiny]) > rank
        broad = lines[lines["attribute"] != "sex & race"]
        assert broad[figure].isna().sum() == 2 * (broad["count"] < 5).sum()
    hidden = set(lines["group"][lines["mean"].isna()])
    assert all(gap["value"] is None for gap in record["adjusted"] if gap["group"] in hidden)


def test_a_lone_person_of_a_third_sex_costs_neither_large_one_its_figure():
    table = staff([[70, 40, 50], [80, 45, 35], [1, 0, 0]])
    lines = pd.DataFrame(audit(table, **BOTH).to_dict()["amounts"]).dropna(subset="mean")
    assert {"F", "M"} < set(lines["group"]) and (lines["attribute"] == "race").sum() == 2


def test_nothing_is_withheld_where_no_group_is_tiny():
    report = audit(staff([[40, 12], [50, 15]]), **BOTH)
    pd.testing.assert_frame_equal(pd.DataFrame(report.to_dict()["amounts"]), report.amounts)
    assert "ithheld" not in repr(report)


def counted(**groups):
    rows = [(name, int(i < hits)) for name, (size, hits) in groups.items() for i in range(size)]
    return pd.DataFrame(rows, columns=["g", "y"])


def selected_in(report):
    return [line["selected"] for line in report.to_dict()["parity"]]


@pytest.mark.parametrize("seed", range(6))
def test_weights_do_not_hide_that_all_had_one_outcome(seed):
    table = counted(a=(60, 30), b=(60, 20), c=(12, 12))
    table["w"] = np.random.default_rng(seed).uniform(0.5, 2, len(table))
    assert selected_in(audit(table, target="y", sensitive="g", sample_weight="w")) == [30, 20, None]


def test_rows_without_weight_are_protected_too():
    table = counted(a=(60, 30), b=(60, 25), c=(60, 20), d=(3, 2))
    table = table.assign(
        p=table["g"].isin([*"ab"]), q=table["g"].isin([*"ac"]), w=table["g"] != "d"
    )
    report = audit(table.astype({"w": int}), target="y", sensitive=["p", "q"], sample_weight="w")
    assert selected_in(report).count(None) >= 4


def test_the_order_of_a_verdicts_pair_tells_nothing():
    rule = {"criterion": "demographic_parity", "tolerance": {"ratio": 0.8}, "min_group_size": 1}
    tables = (counted(a=(60, 30), b=(60, 28), c=(1, hits)) for hits in (0, 1))
    one, other = (audit(t, target="y", sensitive="g", **rule).to_dict() for t in tables)
    assert one["verdicts"] == other["verdicts"]


def test_a_low_group_size_does_not_show_a_small_groups_true_outcomes():
    table = counted(a=(60, 30), b=(60, 20), c=(12, 6))
    table["truth"] = (table.index % 2 == 0) | (table["g"] == "c")
    report = audit_decisions(table, decision="y", target="truth", sensitive="g", min_group_size=10)
    line = report.to_dict()["parity"][-1]
    assert (line["selected"], line["precision"], line["true_positive_rate"]) == (6, None, None)


def test_a_small_groups_curve_does_not_follow_from_another_columns():
    table = staff([[60, 60, 10], [70, 70, 10]])
    record = audit_decisions(
        table, score="pay", threshold=50_000, sensitive=["sex", "race"]
    ).to_dict()
    assert len({line["group"] for line in record["thresholds"]}) == 3  # of four large groups


def test_a_withheld_figure_is_called_so():
    text = str(audit(counted(a=(100, 80), b=(100, 20), c=(3, 1)), target="y", sensitive="g"))
    assert not re.search(r"\bnan\b|n/a", text) and "withheld" in text
