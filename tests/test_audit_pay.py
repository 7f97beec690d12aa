"""Amounts and adjusted gaps, against pandas and statsmodels, and the story told of a copy's gap."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.stats import ttest_1samp
from statsmodels.formula.api import wls

from fairsynth_edu import audit
from fairsynth_edu._audit.findings.shifts import Move, adjusted_gap_changed, story_of
from fairsynth_edu._audit.study.inputs import prepare

PAY = {"target": "pay", "sensitive": "sex"}


def payroll(seed=0, n=1200, within_job=0):
    """Women hold the lower of 30 jobs, and within a job are paid `within_job` more."""
    rng = np.random.default_rng(seed)
    woman = rng.random(n) < 0.4
    grade = rng.binomial(29, np.where(woman, 0.42, 0.5))
    years = rng.uniform(0, 30, n).round(1)
    pay = 20_000 + 2500 * grade + 100 * years + within_job * woman + rng.normal(0, 150 * grade)
    columns = {
        "sex": np.where(woman, "F", "M"),
        "race": rng.choice(list("abc"), n, p=[0.2, 0.5, 0.3]),
        "job": [f"job {number}" for number in grade],
        "years": years,
    }
    return pd.DataFrame(columns).assign(pay=pay.round())


@pytest.fixture(scope="module")
def staff():
    return payroll(within_job=-2000)


def test_amounts_agree_with_pandas_and_scipy(staff):
    amounts, pay = audit(staff, **PAY).amounts.set_index("group"), staff.groupby("sex")["pay"]
    np.testing.assert_allclose(amounts[["mean", "median"]], pay.agg(["mean", "median"]))
    interval = stats.ttest_1samp(pay.get_group("F"), 0).confidence_interval()
    np.testing.assert_allclose(amounts.loc["F", ["mean_low", "mean_high"]].tolist(), interval)
    shares = pd.crosstab(staff["sex"], pd.qcut(staff["pay"], 4), normalize="index")
    np.testing.assert_allclose(amounts.filter(like="quartile"), shares)
    assert amounts["median_ratio"].tolist() == pytest.approx(list(pay.median() / pay.median()["M"]))


def test_a_weight_of_two_is_a_salary_twice(staff):
    table = staff.assign(w=[1, 2, 0] * 400)
    repeated = table.loc[table.index.repeat(table["w"])]
    ours, theirs = audit(table, sample_weight="w", **PAY).amounts, audit(repeated, **PAY).amounts
    figures = ["mean", "median", "quartile_1", "quartile_4"]
    np.testing.assert_allclose(ours[figures], theirs[figures])


def test_salaries_written_as_text_give_the_same_gaps(staff):
    written = staff.assign(pay=staff["pay"].map("${:,.2f}".format))
    ours, theirs = (audit(table, adjust_for="job", **PAY).adjusted for table in (written, staff))
    pd.testing.assert_frame_equal(ours, theirs)


def test_a_few_peoples_pay_is_withheld(staff):
    table = staff.assign(sex=["X"] * 3 + staff["sex"][3:].tolist())
    report = audit(table, adjust_for="job", **PAY)
    few = report.amounts.set_index("group").loc["X"]
    assert few["count"] == 3 and few[["mean", "median", "quartile_4", "mean_ratio"]].isna().all()
    assert set(report.adjusted["group"]) == {"F"}


@pytest.mark.parametrize("target", ["pay", "promoted"])
@pytest.mark.parametrize(
    "options",
    [{}, {"sample_weight": "w"}, {"person": "id"}, {"reference": {"race": "a"}}],
    ids=["plain", "weighted", "by person", "named reference"],
)
def test_gaps_and_intervals_equal_a_statsmodels_fit(staff, target, options):
    rng = np.random.default_rng(1)
    table = staff.assign(w=rng.gamma(2, size=1200), id=np.arange(1200) // 3)
    table["promoted"] = (rng.random(1200) < table["pay"] / 100_000).astype(float)
    table.loc[:19, target], table.loc[20:59, "race"] = np.nan, None
    report = audit(table, target=target, sensitive="race", adjust_for=["job", "years"], **options)
    ours = report.adjusted.set_index(["kind", "group"])

    known = table.dropna()
    reference = options.get("reference", {"race": "b"})["race"]
    weights = known["w"] if "sample_weight" in options else np.ones(len(known))
    errors = {"cov_type": "HC2"}
    if "person" in options:
        errors = {"cov_type": "cluster", "cov_kwds": {"groups": known["id"]}}
    race = f"C(race, Treatment('{reference}'))"
    base = np.average(known[target], weights=weights * (known["race"] == reference))
    assert len(ours) == 4 and set(ours["reference"]) == {reference}
    for kind, controls in (("raw", ""), ("adjusted", "+ job + years")):
        fit = wls(f"{target} ~ {race} {controls}", known, weights=weights).fit(**errors)
        for group in set("abc") - {reference}:
            term = f"{race}[T.{group}]"
            value, low, high, percent = ours.loc[(kind, group), ["value", "low", "high", "percent"]]
            expected = [fit.params[term], 100 * fit.params[term] / base]
            assert [value, percent] == pytest.approx(expected, rel=1e-7)
            # With hundreds of people, Student's t is at most 4% wider than the normal.
            assert 0.998 < (high - low) / np.ptp(fit.conf_int().loc[term]) < 1.04


def test_groups_that_share_no_job_have_no_adjusted_gap(staff):
    report = audit(staff.assign(job=staff["sex"] + staff["job"]), adjust_for="job", **PAY)
    assert report.adjusted["value"].isna().tolist() == [False, True]
    assert report.skipped["reason"].str.contains("no adjusted gap for: F").any()


@pytest.mark.parametrize(
    ("adjust_for", "message"),
    [("pay", "adjust_for and target"), ("sex", "adjust_for and sensitive"), ("grade", "column")],
)
def test_a_wrong_control_is_refused(staff, adjust_for, message):
    with pytest.raises(ValueError, match=message):
        audit(staff, adjust_for=adjust_for, **PAY)


def raised(table, share, weight=None):
    """The table, with women's pay raised by a share of the raw gap."""
    means = table.groupby("sex")["pay"].mean()
    copy = table.assign(pay=table["pay"] + share * np.ptp(means) * (table["sex"] == "F"))
    copy.attrs = {} if weight is None else {"fairness_weight": weight}
    return copy


def stories(real, copies):
    study = prepare(real, copies, adjust_for="job", **PAY)
    return {
        name: " ".join(found.message for found in adjusted_gap_changed(study, name))
        for name in copies
    }


def test_an_intended_closing_is_told_from_an_invented_gap():
    real = payroll()
    mixed = real.assign(job=np.random.default_rng(0).permutation(real["job"]))
    copies = {
        "closed": (raised(real, 1, weight=1), "levelling has opened a gap the other way"),
        "from a file": (raised(real, 1), "levelling has opened a gap the other way"),
        "for equal errors": (raised(real, 0.3, weight=1), "opened a gap the other way"),
        "for a blind model": (raised(real, 1.6, weight=1), "opened a gap the other way"),
        "by accident": (raised(real, 1, weight=0), "has invented a gap"),
        "lowered": (raised(real, -0.5, weight=1), "has invented a gap"),
        "mixed": (mixed, "has invented a gap"),
    }
    told = stories(real, {name: copy for name, (copy, _) in copies.items()})
    for name, (_, expected) in copies.items():
        assert expected in told[name], name
        assert ("pay has come loose" in told[name]) == (name == "mixed")


@pytest.mark.parametrize(
    ("new_raw", "weight", "story"),
    [
        (0, 1, "has closed, as a fairness step may intend"),
        (-2500, 1, "has narrowed, as a fairness step"),
        (0, None, "unless a fairness step did that, the copy hides a real gap"),
    ],
)
def test_a_closing_that_opens_nothing_is_named_for_what_it_is(new_raw, weight, story):
    gaps = [{"value": v, "low": v - 500, "high": v + 500} for v in (-5000, -5000, new_raw, new_raw)]
    assert story in story_of(Move(*gaps), weight)


def test_a_gap_whose_interval_holds_zero_is_not_called_invented():
    raw, before, after = (
        {"value": value, "low": value - reach, "high": value + reach}
        for value, reach in [(-5000, 2500), (-80, 650), (-1100, 2500)]
    )
    assert "does not pin down" in story_of(Move(raw, before, raw, after), weight=0)


def test_a_real_gap_may_be_lost_widened_or_reversed(staff):
    copies = {gap: payroll(within_job=gap) for gap in (0, -5000, 2000, -2100)}
    for copy in copies.values():
        copy.attrs["fairness_weight"] = 0
    told = stories(staff, {str(gap): copy for gap, copy in copies.items()})
    assert "hides some or all" in told["0"] and "a wider gap" in told["-5000"]
    assert "runs against" in told["2000"] and not told["-2100"]


def test_the_finding_quotes_both_gaps(staff):
    table = staff[["sex", "job", "pay"]]
    report = audit(table, raised(table, 1), adjust_for="job", **PAY)
    (message,) = report.findings.query("code == 'adjusted_gap_changed'")["message"]
    before, after = report.adjusted.query("kind == 'adjusted'").itertuples()
    assert f"had {-before.value:,.0f} less than M, and now has {after.value:,.0f} more." in message
    assert f"({after.low:,.0f} to {after.high:,.0f})" in report._repr_html_()


def test_fresh_real_rows_seldom_tell_another_story():
    told = [stories(payroll(seed, 300), {"fresh": payroll(seed + 40, 300)}) for seed in range(40)]
    assert sum(bool(story["fresh"]) for story in told) <= 2


def test_four_women_in_the_mens_job_give_the_interval_of_four():
    table = pd.DataFrame({"sex": ["M"] * 1000 + ["F"] * 64, "job": ["a"] * 1004 + ["b"] * 60})
    table["pay"] = np.r_[np.full(1000, 50_000), [47_000, 49_000, 52_000, 55_000], range(60)]
    gap = audit(table, target="pay", sensitive="sex", adjust_for="job").adjusted.iloc[1]
    expected = ttest_1samp(table["pay"][1000:1004] - 50_000, 0).confidence_interval()
    assert [gap["low"], gap["high"]] == pytest.approx(list(expected), rel=0.01)


def test_four_refusals_are_no_sure_gap():
    table = pd.DataFrame({"sex": ["M"] * 100 + ["F"] * 64, "job": ["a"] * 104 + ["b"] * 60})
    table["hired"] = (table.index % 2 == 0) & ~table.index.isin(range(100, 104))
    gap = audit(table, target="hired", sensitive="sex", adjust_for="job").adjusted.iloc[1]
    assert gap["value"] == pytest.approx(-0.5) and gap["high"] > 0


def test_a_gap_that_is_picked_from_many_must_be_surer():
    table = pd.DataFrame({"origin": np.repeat([*"abcdefghij"], 60), "job": [*"xxyy"] * 150})
    table["pay"] = 40_000 + 1000 * (-1) ** np.arange(600) + 440 * (table["origin"] == "j")
    options = {"target": "pay", "sensitive": "origin", "adjust_for": "job"}
    many, two = (audit(rows, **options) for rows in (table, table[table["origin"].isin([*"aj"])]))
    assert many.adjusted.iloc[-1]["low"] > 0
    cells = (re.search("Gap at equal job.*", str(report))[0] for report in (many, two))
    assert ["could be chance" in cell for cell in cells] == [True, False]
