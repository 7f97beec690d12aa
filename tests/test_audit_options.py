"""Each option of an audit, crossed with the sections and sentences that could forget it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from fairsynth_edu import audit, audit_decisions
from fairsynth_edu._audit.study.sources import method_of
from fairsynth_edu._report.answer import Answer
from fairsynth_edu._report.contents import SECTIONS
from fairsynth_edu._report.scorecard import pay_scores
from fairsynth_edu._report.sentence import sentence_of

ROLES = {"target": "y", "sensitive": "g"}
RULE = {"criterion": "demographic_parity", "tolerance": {"ratio": 0.8}}
ASIDE = pytest.mark.parametrize(
    "label, options", [(None, {}), ("Unknown", {}), ("C", {"exclude_groups": {"g": "C"}})]
)


def table_of(**groups):
    """A table with exactly these sizes and rates."""
    parts = (
        pd.DataFrame({"g": name, "y": (np.arange(size) < round(size * rate)).astype(int)})
        for name, (size, rate) in groups.items()
    )
    return pd.concat(parts, ignore_index=True)


def relabelled(table, label):
    return table.assign(g=table["g"].mask(table["g"] == "C", label))


def sentence(report):
    return sentence_of(report._shown)


def pay_table(by_sex, by_race):
    cells = [(sex, race, job) for sex in "MMF" for race in "WWK" for job in "ab"]
    table = pd.DataFrame(cells * 50, columns=["sex", "race", "job"])
    gaps = by_sex * (table["sex"] == "F") + by_race * (table["race"] == "K")
    return table.assign(pay=50_000 - gaps + table.index // len(cells) * 100)


def test_people_excluded_by_one_column_count_by_another():
    table = table_of(A=(1000, 0.5), B=(1000, 0.5), C=(200, 0.1))
    table["race"] = np.where(table["g"] == "C", "Other", np.tile(["W", "K"], 1100))
    options = {"sensitive": ["g", "race"], "exclude_groups": {"race": "Other"}}
    report = audit_decisions(table, decision="y", **options, **RULE)
    assert report.verdicts["value"].tolist()[:2] == pytest.approx([0.2, 1])
    assert report.verdicts["verdict"][0] == "outside"


def test_a_copy_that_lost_a_group_does_not_compare_the_unknown_instead():
    real, copy = table_of(F=(200, 0.2), M=(200, 0.5)), table_of(M=(400, 0.5), C=(100, 0.5))
    gaps = audit(real, relabelled(copy, None), **ROLES).gaps
    assert gaps.query("table == 'synthetic'")["value"].isna().all()


@ASIDE
def test_a_group_in_no_gap_is_marked_and_is_no_subgroup(label, options):
    table = relabelled(table_of(A=(500, 0.5), B=(500, 0.5), C=(200, 0.1)), label)
    report, name = audit(table, **ROLES, **options), label or "(blank)"
    assert report.subgroups.empty
    listing = SECTIONS["parity"].table(report._shown.parity, report._study)
    assert set(listing["Group"]) == {"A", "B", f"{name} (in no gap)"}
    assert Answer(report._shown).notes[0].endswith(f": {name}.")


@ASIDE
def test_a_group_in_no_gap_neither_makes_nor_hides_a_proxy(label, options):
    table = table_of(F=(300, 0.5), M=(300, 0.5), C=(200, 0.5))
    table["job"] = table["g"].mask(table["g"] == "C", np.tile(["F", "M"], 400))
    table["form"] = np.where(table["g"] == "C", "paper", "web")
    proxies = audit(relabelled(table, label), **ROLES, **options).proxies.set_index("column")
    assert proxies["sensitive_auc"][["job", "form"]].tolist() == [1, 0.5]


@ASIDE
def test_a_group_in_no_gap_does_not_move_an_adjusted_one(label, options):
    table = pd.DataFrame({"g": np.repeat([*"MFC"], [500, 400, 300])})
    table["years"] = table.index % 10 + 4 * (table["g"] == "M")
    table["y"] = 40_000 + np.where(table["g"] == "C", 5000, 1000) * table["years"]
    report = audit(relabelled(table, label), adjust_for="years", **ROLES, **options)
    assert report.adjusted["value"].tolist() == pytest.approx([-4000, 0], abs=1e-3)
    assert report.explained["value"].tolist() == pytest.approx([-4000, 0], abs=1e-3)


def test_with_a_person_sizes_are_of_people():
    people = table_of(A=(220, 0.5), B=(220, 0.5), C=(52, 0.25), D=(8, 0.5)).reset_index()
    visits = pd.concat([people.assign(job=people["g"])] * 6)
    report = audit(visits, person="index", min_group_size=0.02, **ROLES)
    assert report.parity["compared"].tolist() == [True, True, True, False]
    assert report.proxies["sensitive_auc"].tolist() == [1, 1]


def test_a_table_that_was_split_counts_the_people_of_all_its_rows():
    table = table_of(A=(100, 0.5), B=(100, 0.5)).reset_index()
    table["x"] = np.random.default_rng(0).normal(size=200)
    study = audit(table[::2], holdout=table[1::2], person="index", **ROLES)._study
    method = method_of(replace(study, was_split=True))
    assert method["people"] == method["rows"] == {"original": 200, "holdout": 100}


def scaled(times):
    table = table_of(A=(200 * times, 0.5), B=(200 * times, 0.5), C=(20 * times, 0.1))
    return table.assign(x=table["y"] + np.random.default_rng(times).normal(size=len(table)))


@pytest.mark.parametrize("times, short", [((3, 1), "copy"), ((1, 3), "original")])
def test_a_gap_does_not_close_or_open_because_a_table_is_short(times, short):
    real, copy = map(scaled, times)
    proviso = f"though the {short} has too few people for C to count"
    words = sentence(audit(real, copy, **ROLES))
    assert words.startswith("The copy takes the gap by g") and proviso in words
    paid = (table.assign(y=table["x"] - 0.8 * (table["g"] == "C")) for table in (real, copy))
    assert proviso in sentence(audit(*paid, **ROLES))


def test_a_models_ratio_says_whom_the_holdout_leaves_out():
    report = audit(scaled(3), scaled(4), holdout=scaled(1), estimator=LogisticRegression(), **ROLES)
    assert "though the holdout has too few people for C to count" in sentence(report)


def test_no_gap_cannot_be_reversed():
    real, copy = (table_of(A=(1000, 0.5), B=(1000, rate)) for rate in (0.505, 0.25))
    assert sentence(audit(real, copy, **ROLES)).startswith("The copy widens the gap")


def test_the_pay_gap_that_is_left_leads():
    options = {"target": "pay", "sensitive": ["sex", "race"], "adjust_for": ["race", "job"]}
    report = audit(pay_table(9000, 6000), pay_table(0, 6000), **options)
    assert "6,000 less for K in the original, and 6,000 less for K in the copy" in sentence(report)
    adjusted = pay_scores(report._shown)[1]
    assert (adjusted.label, adjusted.cell("synthetic")) == ("Gap at equal job", "6,000 less")


def test_the_sentence_names_the_copies_that_it_is_about():
    real, even = (table_of(F=(200, rate), M=(200, 0.5)).assign(x=range(400)) for rate in (0.2, 0.5))
    copies = {"even": even, "bare": real.drop(columns="g")}
    assert sentence(audit(real, copies, **ROLES)).startswith('The copy "even" narrows')
    copies = {"same": real, "men": real[real["g"] == "M"], "even": even}
    assert 'the copy "same" has a clear gap' in sentence(audit(real, copies, **ROLES))
    paid = pay_table(9000, 0)
    report = audit(paid, paid.drop(columns="sex"), target="pay", sensitive="sex")
    assert "9,000 less for F in the original;" in sentence(report)


def test_a_rule_that_is_met_quotes_and_draws_its_worst_pair():
    halves = table_of(F=(5000, 0.45), M=(5000, 0.5)), table_of(F=(5000, 0.5), M=(5000, 0.46))
    table = pd.concat([half.assign(r=name) for half, name in zip(halves, "ab", strict=True)])
    answer = Answer(audit_decisions(table, decision="y", sensitive=["g", "r"], **RULE)._shown)
    assert answer.sentence.endswith("is 0.90, and no compared pair is worse.")
    assert answer.picture.title.endswith("by g & r")


def test_a_figure_outside_the_rule_is_not_rounded_to_its_limit():
    table = table_of(A=(100_000, 0.056), B=(100_000, 0.002))
    rule = RULE | {"tolerance": {"difference": 0.05}}
    assert sentence(audit_decisions(table, decision="y", sensitive="g", **rule)).endswith("0.054.")


def test_the_picture_has_the_error_rate_that_sets_the_gap():
    able, others = table_of(F=(200, 0.8), M=(200, 0.8)), table_of(F=(200, 0.1), M=(200, 0.4))
    table = pd.concat([able.assign(truth=1), others.assign(truth=0)])
    options = {"decision": "y", "target": "truth", "sensitive": "g", "criterion": "equalized_odds"}
    picture = Answer(audit_decisions(table, **options)._shown).picture
    assert picture.rows["value"].tolist() == [0.1, 0.4]
