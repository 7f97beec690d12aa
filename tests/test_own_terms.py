"""Admissible columns, the level, excluded groups, scikit-learn's tools and the search."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from imblearn.pipeline import make_pipeline
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from benchmarks.own_terms import EXCLUDED, SIX, applications
from fairsynth_edu import FairVAE, audit, audit_decisions, plot_tradeoff, read_table, tradeoff
from fairsynth_edu._cli.main import main

ROLES = {"target": "approved", "sensitive": "race"}
TABLE, HOLDOUT = applications(5000, 0), applications(3000, 1)
REAL = TABLE.groupby("race")["approved"].mean()


@pytest.fixture(scope="module")
def model():
    return FairVAE(**ROLES, exclude_groups=EXCLUDED, random_state=0).fit(TABLE)


def rates(model):
    return model.sample(20_000).groupby("race")["approved"].mean()


def effects(table):
    return smf.ols(f"approved ~ race + {' + '.join(SIX)}", table).fit().params


@pytest.mark.parametrize(("blind", "weight"), [(False, 1), (False, 0.5), (True, 1)])
def test_admissible_amounts_keep_their_effects_and_the_adjusted_gap_goes(model, blind, weight):
    copy = model.retune(admissible=SIX, blind=blind, fairness_weight=weight).sample(30_000)
    gaps = audit(TABLE, copy, adjust_for=SIX, exclude_groups=EXCLUDED, **ROLES).adjusted
    _, before, raw, after = gaps["value"]
    assert before < -0.08 and raw < -0.08
    assert after == pytest.approx((1 - weight) * before, abs=0.02 if blind else 0.013)
    assert (effects(copy) / effects(TABLE))[SIX].min() > 0.85


def test_score_parity_keeps_the_effect_of_an_admissible_amount():
    rng = np.random.default_rng(0)
    race, licensed = rng.choice(["B", "W"], 3000), rng.random(3000) < 0.9
    years = rng.normal(10 + 2 * (race == "W"), 2).round(1)
    approved = licensed & (rng.logistic(size=3000) < years - 11.5 + (race == "W"))
    table = pd.DataFrame(dict(race=race, licensed=licensed, years=years, approved=1 * approved))
    model = FairVAE(**ROLES, admissible=["licensed", "years"], penalty="score_parity")
    copy = model.set_params(random_state=0).fit(table).sample(20_000)
    before, after = (smf.ols("approved ~ race + years", t).fit().params for t in (table, copy))
    assert after["years"] > 0.9 * before["years"]
    assert abs(after["race[T.W]"]) < 0.3 * before["race[T.W]"]


def test_a_label_makes_strata_beside_the_amounts(model):
    copy = model.retune(admissible=["area", *SIX]).sample(40_000)
    assert [abs(effects(part)["race[T.W]"]) < 0.025 for _, part in copy.groupby("area")] == [1, 1]


def test_the_highest_rate_stays_and_an_excluded_group_keeps_its_own(model, tmp_path):
    lifted = model.retune(level_to="highest")
    lifted.save(tmp_path / "model.zip")
    loaded = FairVAE.load(tmp_path / "model.zip")
    np.testing.assert_allclose(rates(loaded), REAL[["W", "Not available", "W"]], atol=0.015)
    halfway = rates(loaded.retune(fairness_weight=0.5))
    np.testing.assert_allclose(halfway[["B", "W"]], [REAL[["B", "W"]].mean(), REAL["W"]], atol=0.02)
    report = audit(TABLE, lifted.sample(5000), exclude_groups=EXCLUDED, **ROLES)
    assert "on purpose" in report.findings.set_index("code")["message"]["rate_changed"]


@pytest.mark.parametrize(
    "settings",
    [{}, {"blind": True}, {"blind": True, "level_to": "highest"}, {"penalty": "equal_opportunity"}],
)
def test_an_excluded_group_keeps_its_rate_under_any_aim(model, settings):
    after = rates(model.retune(**settings))
    assert after["Not available"] == pytest.approx(REAL["Not available"], abs=0.015)
    assert after["B"] > REAL["B"] + 0.03


def test_an_amount_is_lifted_to_the_highest_mean():
    table = TABLE.drop(columns="approved")
    model = FairVAE(target="income", sensitive="race", level_to="highest", random_state=0)
    means = model.fit(table).sample(20_000).groupby("race")["income"].mean()
    np.testing.assert_allclose(means, table.groupby("race")["income"].mean().max(), rtol=0.03)


def test_a_penalty_that_lifts_is_told_why_it_cannot_or_does(model):
    def lift(probabilities, groups):
        return sum((probabilities[groups == g, 1].mean() - REAL["W"]) ** 2 for g in groups.unique())

    with pytest.warns(UserWarning, match="change in the overall rate.*level_to='highest'"):
        model.retune(penalty=lift, fairness_weight=100)
    after = rates(model.retune(penalty=lift, fairness_weight=100, level_to="highest"))
    np.testing.assert_allclose(after[["B", "W"]], REAL["W"], atol=0.015)


def test_half_the_weight_leaves_half_the_gap_to_the_highest_of_several_groups(model):
    lifted = model.retune(sensitive=["race"], exclude_groups=None, level_to="highest")
    before, after = (rates(lifted.retune(fairness_weight=weight)) for weight in (0, 0.5))
    np.testing.assert_allclose(after, (before + before.max()) / 2, atol=0.01)


def test_a_penalty_of_the_users_own_compares_within_the_admissible_columns(model):
    def gap(probabilities, groups):
        return (probabilities[groups == 0, 1].mean() - probabilities[groups == 1, 1].mean()) ** 2

    own = model.retune(penalty=gap, fairness_weight=200, admissible="area")
    within = own.sample(40_000).groupby(["area", "race"])["approved"].mean().unstack()
    np.testing.assert_allclose(within["B"], within["W"], atol=0.015)
    assert "admissible columns held equal" in own.fairness_["note"][0]


@pytest.fixture(scope="module")
def hidden_groups():
    """Only `a` shows in the other column. `b` and `c` look alike, and are treated differently."""
    rng = np.random.default_rng(0)
    group = rng.choice([*"abc"], 2000)
    x = rng.normal(2 * (group == "a")).round(1)
    y = rng.random(2000) < pd.Series(group).map({"a": 0.82, "b": 0.77, "c": 0.1})
    model = FairVAE(target="y", sensitive="group", max_epochs=2, random_state=0)
    return model.fit(pd.DataFrame({"group": group, "x": x, "y": y}))


@pytest.mark.filterwarnings("ignore:(Parity was not|A model that says yes)")
def test_a_blind_copy_names_the_group_whose_rate_it_cannot_keep(hidden_groups):
    with pytest.warns(UserWarning, match="rate was not kept for group = b:") as caught:
        blind = hidden_groups.retune(blind=True, level_to="highest")
    plain = hidden_groups.retune(fairness_weight=0)
    before, after = (m.sample(9000).groupby("group")["y"].mean()["b"] for m in (plain, blind))
    said = float(re.search(r"up to (\S+) points", " ".join(str(w.message) for w in caught))[1])
    assert said == pytest.approx(100 * (before - after), rel=0.3)


@pytest.mark.filterwarnings("ignore:(The real rate|A model that says yes)")
def test_the_highest_rate_stays_in_a_copy_that_is_partly_blind(hidden_groups):
    lifted = hidden_groups.retune(blind=True, level_to="highest", fairness_weight=0.5)
    plain = hidden_groups.retune(fairness_weight=0)
    before, after = (m.sample(9000).groupby("group")["y"].mean()["a"] for m in (plain, lifted))
    assert after == pytest.approx(before, abs=0.005)


def favoured_and_excluded(n, seed):
    """`c` is far ahead, and no other column shows who is in it."""
    rng = np.random.default_rng(seed)
    group = pd.Series(rng.choice([*"abc"], n))
    x, proxy = rng.normal(size=n), rng.normal(0.7 * (group == "a"))
    odds = 2 * x + 0.5 * proxy + group.map({"a": 0, "b": -1, "c": 3})
    table = pd.DataFrame({"group": group, "x": x, "proxy": proxy}).round(1)
    return table.assign(y=rng.logistic(size=n) < odds)


@pytest.mark.parametrize("blind", [False, True])
def test_an_excluded_group_costs_no_method_its_accuracy(blind):
    table, holdout = favoured_and_excluded(3000, 0), favoured_and_excluded(4000, 1)
    roles = {"target": "y", "sensitive": "group", "exclude_groups": {"group": "c"}}
    model = FairVAE(**roles, blind=blind, random_state=0).fit(table)
    kept, real = (t.groupby("group")["y"].mean()["c"] for t in (model.sample(20_000), table))
    assert kept == pytest.approx(real, abs=0.015)
    sweep = tradeoff(model, table, holdout=holdout, weights=[1]).set_index("method")
    levelling = sweep[~sweep.index.str.startswith("dropping")]
    assert levelling["accuracy"].min() > sweep["accuracy"]["original"] - 0.025
    assert sweep["model_ratio"][["FairVAE", "ExponentiatedGradient"]].min() > 0.88


def test_exclusions_that_leave_nobody_are_refused():
    table = pd.DataFrame({"a": [*"xxyz"] * 50, "b": [*"yzxx"] * 50, "y": [0, 1, 1, 0, 1] * 40})
    model = FairVAE(target="y", sensitive=["a", "b"], exclude_groups={"a": "x", "b": "x"})
    with pytest.raises(ValueError, match="leaves nobody to compare"):
        model.fit(table)


def test_resampled_inputs_never_hold_the_target():
    inputs, outcome = FairVAE(**ROLES, max_epochs=1, random_state=0).fit_resample(TABLE[:900])
    assert list(inputs) == list(TABLE.columns.drop("approved")) and outcome.name == "approved"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"level_to": "top"}, "Choose from: overall, highest"),
        ({"level_to": "highest", "penalty": "equalized_odds"}, "on their errors"),
        ({"level_to": "highest", "intersectional": False}, "lowers nobody"),
        ({"exclude_groups": {"race": ["Unknown"]}}, "a group that is not there"),
        ({"exclude_groups": {"area": ["east"]}}, "names no sensitive column"),
        ({"exclude_groups": {"race": ["B", "W"]}}, "fewer than two groups"),
        ({"admissible": SIX, "penalty": "equal_opportunity"}, "compares within each"),
    ],
)
def test_settings_that_cannot_work_are_refused_in_words(model, settings, words):
    with pytest.raises(ValueError, match=words):
        model.retune(**settings)


@pytest.mark.parametrize("setting", [{"exclude_groups": {"race": "rare"}}, {"pos_label": "rare"}])
def test_naming_a_label_that_was_too_rare_to_keep_gives_that_cause(setting):
    table = TABLE[["race", "approved", "area"]][:300].astype(str)
    table.loc[:2, ["race", "approved"]] = "rare"
    with pytest.raises(ValueError, match="keeps no label that fewer than min_value_count people"):
        FairVAE(**ROLES, **setting, max_epochs=1).fit(table)


def test_an_excluded_group_is_listed_and_sets_no_gap_or_verdict():
    table = TABLE.assign(approved=TABLE["approved"] * (TABLE["race"] != "Not available"))
    rule = {"criterion": "demographic_parity", "tolerance": {"ratio": 0.4}}
    options = {"sensitive": "race", "exclude_groups": {"race": "not available"}, **rule}
    for report in (
        audit(table, target="approved", **options),
        audit_decisions(table, decision="approved", **options),
    ):
        assert report.parity["compared"].tolist() == [True, False, True]
        (verdict,) = report.verdicts.to_dict("records")
        assert verdict["verdict"] == "within"
        assert verdict["value"] == pytest.approx(REAL["B"] / REAL["W"])


def test_no_row_of_a_validation_fold_reaches_the_generator(monkeypatch):
    seen, fit = [], FairVAE._fit
    monkeypatch.setattr(FairVAE, "_fit", lambda s, t, *a: seen.append(t) or fit(s, t, *a))
    inputs, outcome = TABLE[:900].drop(columns="approved"), TABLE["approved"][:900].to_numpy()
    pipeline = make_pipeline(
        FairVAE(**ROLES, max_epochs=2, random_state=0),
        make_column_transformer((StandardScaler(), SIX)),
        LogisticRegression(),
    )
    grid = {"fairvae__fairness_weight": [0.5]}
    search = GridSearchCV(pipeline, grid, cv=KFold(2), refit=False, error_score="raise")
    assert search.fit(inputs, outcome).best_score_ > 0.65
    assert len(seen) == 2
    for table, (training, _) in zip(seen, KFold(2).split(inputs), strict=True):
        pd.testing.assert_frame_equal(table, TABLE.iloc[training])


def test_a_model_is_cloned_and_pickled(model):
    tuned = model.retune(admissible=SIX, blind=True)
    assert pickle.loads(pickle.dumps(tuned)).sample(200).equals(tuned.sample(200))
    assert clone(tuned).get_params() == tuned.get_params()
    with pytest.raises(ValueError, match="one value for each of the 5,000 rows"):
        clone(model).fit(TABLE.drop(columns="approved"), [0, 1])


def test_the_search_drops_no_admissible_column_as_a_proxy(model):
    sweep = tradeoff(model.retune(admissible=SIX), TABLE, holdout=HOLDOUT, weights=[1])
    assert sweep["dropped"].dropna().tolist() == ["area"]


def test_the_search_uses_the_users_model_and_marks_what_is_fairer_at_no_cost(model):
    tree = DecisionTreeClassifier(max_depth=4, random_state=0)
    options = {"holdout": HOLDOUT, "estimator": tree, "reference": {"race": "W"}}
    sweep = tradeoff(model, TABLE, weights=[1], **options)
    lines = sweep.set_index("method")
    rule = {"criterion": "demographic_parity", "tolerance": {"ratio": 0.8}}
    verdicts = audit(TABLE, exclude_groups=EXCLUDED, **ROLES, **rule, **options).verdicts
    ends = ["model_ratio", "model_ratio_low", "model_ratio_high"]
    expected = verdicts.query("inputs == 'with sensitive'")[["value", "low", "high"]].iloc[0]
    np.testing.assert_allclose(lines.loc["original", ends].astype(float), expected)
    assert lines["dropped"]["dropping the proxies"].startswith("area")
    assert lines["model_ratio"]["reweighing"] > lines["model_ratio"]["original"]
    free = lines[lines["fairer_at_no_cost"]]
    assert 0 < len(free) < len(lines) and (free["accuracy_change_high"] >= 0).all()
    assert (free["model_ratio_low"] > lines["model_ratio"]["original"]).all()
    rings = plot_tradeoff(sweep).axes[1].collections[-1].get_offsets()
    np.testing.assert_allclose(rings, free[["model_ratio", "accuracy"]])


def test_each_setting_has_a_flag(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TABLE[:2000].to_csv("real.csv", index=False)
    shared = ["--target", "approved", "--sensitive", "race"]
    shared += ["--exclude-groups", "race=Not available"]
    fit = ["--level-to", "highest", "--max-epochs", "2", "--seed", "0", "--out", "copy.csv"]
    assert not main(["synthesize", "real.csv", *shared, *fit])
    after = read_table("copy.csv").groupby("race")["approved"].mean()
    assert abs(after["B"] - after["W"]) < 0.01 < after["W"] - after["Not available"]
    formula = ["--formula", "approved ~ income", "--json", "audit.json"]
    assert not main(["audit", "real.csv", "copy.csv", *shared, *formula])
    text = (tmp_path / "audit.json").read_text()
    assert '"term": "income"' in text and "gaps by race leave out: Not available" in text
