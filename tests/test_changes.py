"""What a copy changed, the parts of a gap, and the user's own regression."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.optimize import LinearConstraint, milp

from fairsynth_edu import audit, widgets
from fairsynth_edu._audit.findings.side_effects import (
    effect_reversed,
    gap_reversed,
    relationship_changed,
)

ROLES = {"target": "pay", "sensitive": "sex"}
NEW = gap_reversed, effect_reversed, relationship_changed


def staff(n, seed, by_degree=0.5, for_wives=0.0, lift=0.0):
    """Women less often have a degree. Marriage pays men, and women by `for_wives`."""
    rng = np.random.default_rng(seed)
    woman, married, age = rng.random(n) < 0.5, rng.random(n) < 0.5, rng.integers(20, 65, n)
    degree = rng.random(n) < np.where(woman, 0.25, 0.65)
    level = by_degree * degree + np.where(woman, for_wives, 0.3) * married + 0.01 * age
    level += lift * woman
    labels = {"sex": np.where(woman, "F", "M"), "married": np.where(married, "yes", "no")}
    return pd.DataFrame(labels).assign(
        degree=np.where(degree, "yes", "no"),
        age=age,
        pay=np.exp(10 + level + rng.normal(0, 0.4, n)).round(),
        promoted=(rng.logistic(size=n) < 3 * level - 2.5).astype(int),
    )


REAL, FRESH = staff(4000, 0), staff(4000, 1)


def found(report, table):
    """The first message of each kind. The other checks would train models, so they do not run."""
    messages = {check.__name__: list(check(report._study, table)) for check in NEW}
    return {code: each[0].message for code, each in messages.items() if each}


@pytest.mark.parametrize("target", ["pay", "promoted"])
def test_each_finding_has_its_cause_and_fresh_rows_have_none(target):
    other = {"pay": "promoted", "promoted": "pay"}[target]
    copies = {
        "fresh": FRESH,
        "level": staff(4000, 2, lift=0.36),
        "forgetful": staff(4000, 3, by_degree=-0.5),
        "flat": staff(4000, 4, for_wives=0.4),
    }
    copies = {name: table.drop(columns=other) for name, table in copies.items()}
    report = audit(REAL.drop(columns=other), copies, target=target, sensitive="sex")
    assert found(report, "fresh") == {}
    (message,) = found(report, "level").values()
    assert "side effect of closing the overall gap" in message and "admissible" in message
    assert "degree runs the other way" in found(report, "forgetful")["effect_reversed"]
    assert "For F, the effect of married" in found(report, "flat")["relationship_changed"]
    assert max(len(m.split()) for table in copies for m in found(report, table).values()) <= 60


def test_changes_are_those_of_a_weighted_groupby():
    real = REAL.assign(w=np.random.default_rng(0).uniform(0.5, 2, 4000))
    changes = audit(real, FRESH, sample_weight="w", **ROLES).changes
    lines = changes[changes["column"] == "degree"].set_index(["group", "level"]).sort_index()
    sums = real.assign(pay=real["pay"] * real["w"]).groupby(["sex", "degree"])[["pay", "w"]].sum()
    after = FRESH.groupby(["sex", "degree"])["pay"].mean()
    np.testing.assert_allclose(lines["original"], sums["pay"] / sums["w"])
    np.testing.assert_allclose(lines["change"], after - sums["pay"] / sums["w"])
    assert ((changes["low"] < 0) & (changes["high"] > 0)).mean() > 0.85


def test_dates_are_banded_by_dates():
    real, copy = (t.assign(age=pd.to_datetime(t["age"] * 200, unit="D")) for t in (REAL, FRESH))
    levels = audit(real, copy, **ROLES).changes.query("column == 'age'")["level"]
    assert levels.iloc[0].startswith("1: to about 198") and levels.iloc[-1] == "later"


@pytest.mark.parametrize("target", ["pay", "promoted"])
def test_the_parts_of_a_gap_add_up_and_match_a_split_by_hand(target):
    columns = ["degree", "age", "married"]
    report = audit(REAL, FRESH, target=target, sensitive="sex", adjust_for=columns)
    raw = report.adjusted.query("kind == 'raw'")["value"]
    np.testing.assert_allclose(report.explained.groupby("table")["value"].sum(), raw)
    degree = report.explained.iloc[0]
    shares = REAL["degree"].eq("yes").groupby(REAL["sex"]).mean()
    slope = smf.ols(f"{target} ~ sex + degree + age + married", REAL).fit().params["degree[T.yes]"]
    apart = shares[degree["group"]] - shares[degree["reference"]]
    assert degree["value"] == pytest.approx(slope * apart)


def test_coefficients_equal_statsmodels():
    real = REAL.assign(w=np.arange(4000) % 3 + 1.0, id=np.arange(4000) // 2)
    real = real.assign(age=real["age"].mask(real.index % 50 == 0))
    formulas = ["np.log(pay) ~ sex * married + age", "promoted ~ sex + degree"]
    options = {"formula": formulas, "sample_weight": "w", "person": "id"}
    lines = audit(real, **options, **ROLES).coefficients.set_index(["formula", "term"])
    whole = real.dropna()
    by_person = {"cov_type": "cluster", "cov_kwds": {"groups": whole["id"]}}
    linear = smf.wls(formulas[0], whole, weights=whole["w"]).fit(**by_person)
    logistic = smf.logit(formulas[1], real.loc[real.index.repeat(real["w"].astype(int))]).fit(
        disp=0
    )
    for formula, fit in zip(formulas, (linear, logistic), strict=True):
        assert lines.loc[formula, "value"].to_dict() == pytest.approx(fit.params.to_dict())
    ends = lines.loc[formulas[0], ["low", "high"]]
    np.testing.assert_allclose(np.diff(ends), np.diff(linear.conf_int()), rtol=0.02)


def test_a_long_copy_is_no_surer_than_its_source():
    long = REAL[:400].sample(8000, replace=True, random_state=0)
    report = audit(REAL[:400], long, adjust_for="degree", formula="pay ~ sex + age", **ROLES)
    means = report.amounts.rename(columns={"mean_low": "low", "mean_high": "high"})
    for lines in (means, report.adjusted, report.explained, report.coefficients):
        real, copy = np.split((lines["high"] - lines["low"]).to_numpy(), 2)
        assert (copy > real).all() and (copy < 1.2 * real).all()
    assert report.coefficients["overlap"].min() > 0.8


@pytest.mark.parametrize(
    "name", ["year of birth", "a\"b'c", "x[0]", "exit(3)", "class", "a-b", "C"]
)
def test_a_column_s_name_is_never_code(name):
    table, expected = REAL.rename(columns={"age": name}), smf.ols("pay ~ age", REAL).fit().params
    formulas = [f"pay ~ {name}", f"pay ~ `{name}`", f"pay ~ Q({name!r})"]
    values = audit(table, formula=formulas, **ROLES).coefficients["value"]
    np.testing.assert_allclose(values, np.tile(expected, 3))


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("pay ~ tenure", "no column.*Choose from: pay, sex"),
        ("pay + age", "must be text such as"),
        ("pay ~ (age", "cannot be fitted"),
        ("pay ~ np.log(promoted)", "log of 0"),
        ("C(age) ~ sex", "one amount, or one yes or no"),
        ("age ~ C(pay)", "more than 500 terms"),
    ],
)
def test_a_formula_that_cannot_be_fitted_is_refused_in_words(formula, words):
    with pytest.raises((ValueError, TypeError), match=words):
        audit(REAL[:1000], formula=formula, **ROLES)


def test_a_term_that_the_rows_cannot_settle_is_blank_and_a_new_label_moves_no_other():
    copy = FRESH.assign(degree=FRESH["degree"].mask(FRESH.index < 50, "(rare 1)"), married="no")
    report = audit(REAL, copy, formula="pay ~ degree + married", **ROLES)
    real, own = (part.set_index("term") for _, part in report.coefficients.groupby("table"))
    assert list(own.index) == list(real.index) and own["overlap"]["degree[T.yes]"] > 0.5
    assert np.isnan(own["value"]["married[T.yes]"])
    assert "married[T.yes]" in report.skipped.set_index("section")["reason"]["coefficients"]


def test_a_coefficient_that_moved_is_a_finding_and_one_of_three_people_is_withheld():
    real = REAL.assign(married=REAL["married"].mask(REAL.index < 3, "widowed"))
    report = audit(real, staff(4000, 5, by_degree=0.3), formula="pay ~ degree + married", **ROLES)
    record = report.to_dict()
    moved, *_ = (line for line in record["findings"] if line["code"] == "relationship_changed")
    assert "coefficient of degree[T.yes]" in moved["message"]
    shown = {line["term"]: line["value"] for line in record["coefficients"][:4]}
    assert [term for term, value in shown.items() if value is None] == ["married[T.widowed]"]


def patchy(seed):
    """Two sensitive columns and two others, with tiny cells of every kind."""
    rng = np.random.default_rng(seed)
    shares = {"a": [0.5, 0.5], "b": [0.6, 0.3, 0.094, 0.006], "x": [0.55, 0.44, 0.01]}
    shares["y"] = [0.4, 0.3, 0.27, 0.03]
    table = pd.DataFrame({c: rng.choice(len(p), 700, p=p) for c, p in shares.items()})
    return table.astype(str).radd("v").assign(chosen=rng.integers(0, 2, 700))


@pytest.mark.parametrize("seed", range(6))
def test_no_tiny_group_or_cell_can_be_worked_back_from_the_changes(seed):
    table, names = patchy(seed), [["b"], ["a", "b"]][seed % 2]
    public = audit(table, patchy(seed + 9), target="chosen", sensitive=names)._shown
    cells = table.groupby([*"abxy"], as_index=False)["chosen"].agg(["size", "sum"])

    def members(**labels):
        return (cells[list(labels)] == pd.Series(labels)).all(axis=1).to_numpy(float)

    def group_of(line):
        return dict(zip(line["attribute"].split(" & "), line["group"].split(" & "), strict=True))

    groups = public.parity.query("table == 'original'").to_dict("records")
    shown = public.changes.dropna(subset="original").to_dict("records")
    facts = [members(**group_of(line)) for line in groups if pd.notna(line["selected"])]
    facts += [members(**group_of(line), **{line["column"]: line["level"]}) for line in shown]
    secrets = [members(**group_of(line)) for line in groups if pd.isna(line["selected"])]
    for name, column in [(name, column) for name in names for column in "xy"]:
        sizes = cells.groupby([name, column])["size"].sum()
        secrets += [members(**{name: g, column: level}) for g, level in sizes.index[sizes < 5]]
    known = LinearConstraint(facts, facts @ cells["sum"], facts @ cells["sum"])
    assert len(shown) >= 3 and secrets
    for secret in filter(np.any, secrets):
        count = secret @ cells["sum"]
        others = LinearConstraint(secret, lb=count + 1), LinearConstraint(secret, ub=count - 1)
        options = {"integrality": 1, "bounds": (0, cells["size"])}
        assert any(milp(0 * secret, constraints=[known, o], **options).success for o in others)


def test_the_waterfall_ends_at_the_raw_gap_and_the_plots_show_their_figures():
    options = {"adjust_for": ["degree", "age"], "formula": "pay ~ sex + degree"}
    report = audit(REAL, staff(4000, 2, lift=0.36), **options, **ROLES)
    bars, parts = report.plot("explained").axes[0].patches, report.explained["value"][:3]
    np.testing.assert_allclose([bar.get_width() for bar in bars], [*parts, parts.sum()])
    np.testing.assert_allclose([bar.get_x() for bar in bars[1:3]], parts.cumsum()[:2])
    drawn = report.plot("changes").axes[0].collections[-1].get_offsets()[:, 0]
    assert set(drawn) <= set(report.changes["change"]) and (drawn > 5000).any()
    drawn = report.plot("coefficients").axes[0].collections[-1].get_offsets()[:, 0]
    np.testing.assert_allclose(drawn, report.coefficients.query("term != 'Intercept'")["value"])


def test_the_explorer_follows_the_weight():
    box = widgets.explore_changes(REAL.drop(columns="pay"), target="promoted", sensitive="sex")
    box.children[1].button.click()
    panel = box.children[-1]
    assert "F rose from" in panel.view.value and "M fell from" in panel.view.value
    panel.widgets[-1].value = 0
    assert "No group moved beyond chance" in panel.view.value
