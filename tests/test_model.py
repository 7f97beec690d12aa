"""FairVAE, judged by what its samples show on tables whose bias was planted."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import ks_2samp
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

from fairsynth_edu import FairVAE, load_dataset, make_biased_table

N = 60_000


def rates(table, by, outcome="hired"):
    return table.groupby(by, observed=True)[outcome].mean()


def ratio(table, by, outcome="hired"):
    return rates(table, by, outcome).min() / rates(table, by, outcome).max()


@pytest.fixture(scope="module")
def table():
    return make_biased_table(4000, bias=0.3, intersectional_bias=0.2, random_state=0)


@pytest.fixture(scope="module")
def model(table):
    return FairVAE(target="hired", sensitive=["sex", "race"], random_state=0).fit(table)


def test_the_default_reaches_parity_and_keeps_the_overall_rate(model, table):
    sample = model.sample(N)
    assert ratio(table, ["sex", "race"]) < 0.35
    assert ratio(sample, ["sex", "race"]) > 0.93
    assert sample["hired"].mean() == pytest.approx(table["hired"].mean(), abs=0.01)


def test_the_gap_closes_in_step_with_the_weight(model, table):
    gap = np.ptp(rates(table, "sex"))
    for weight in (0, 0.25, 0.5, 0.75, 1, 5):
        left = np.ptp(rates(model.retune(fairness_weight=weight).sample(N), "sex"))
        assert left == pytest.approx(gap * max(1 - weight, 0), abs=0.03)


def test_the_weight_changes_only_the_target(model):
    plain, fair = (model.retune(fairness_weight=w).sample(2000) for w in (0, 1))
    pd.testing.assert_frame_equal(plain.drop(columns="hired"), fair.drop(columns="hired"))
    assert (plain["hired"] != fair["hired"]).any()


def test_the_proxy_stays_tied_to_sex_and_loses_the_outcome(model):
    sample = model.sample(N)
    assert ((sample["club"] == "chess") == (sample["sex"] == "Male")).mean() > 0.87
    assert ratio(sample, "club") > 0.9


def test_separate_penalties_gerrymander(model):
    sample = model.retune(intersectional=False).sample(N)
    assert min(ratio(sample, "sex"), ratio(sample, "race")) > 0.95
    assert ratio(sample, ["sex", "race"]) < 0.7


@pytest.mark.parametrize("wanted", [0.6, 0.88])
def test_min_ratio_finds_the_least_weight(model, wanted):
    found = model.retune(min_ratio=wanted)
    assert 0 < found.fairness_weight_ < 1
    assert ratio(found.sample(200_000), ["sex", "race"]) == pytest.approx(wanted, abs=0.025)
    assert model.retune(min_ratio=0.1).fairness_weight_ == 0


def test_admissible_asks_for_parity_only_within_its_columns():
    rng = np.random.default_rng(0)
    male = rng.random(5000) < 0.5
    easy = rng.random(5000) < np.where(male, 0.8, 0.2)
    admitted = rng.random(5000) < 0.15 + 0.45 * easy + 0.15 * male
    table = pd.DataFrame({"male": male, "easy": easy, "hired": admitted})
    model = FairVAE(target="hired", sensitive="male", admissible="easy", random_state=0)
    sample = model.fit(table).sample(N)
    assert rates(sample, ["easy", "male"]).unstack().diff(axis=1)[True].abs().max() < 0.025
    assert ratio(sample, "male") < 0.65


def test_score_parity_matches_whole_distributions():
    rng = np.random.default_rng(0)
    wide = rng.random(5000) < 0.5
    skill = rng.normal(0, np.where(wide, 3, 1)).round(1)
    table = pd.DataFrame({"wide": wide, "skill": skill, "hired": rng.logistic(skill) > 0})
    model = FairVAE(target="hired", sensitive="wide", random_state=0).fit(table)

    def distance(penalty):
        sample = model.retune(penalty=penalty).sample(N)
        scores = [
            LogisticRegression()
            .fit(rows[["skill"]], rows["hired"])
            .decision_function(rows[["skill"]])
            for _, rows in sample.groupby("wide")
        ]
        return ks_2samp(*scores).statistic

    assert distance("score_parity") < 0.5 * distance("parity")


def test_a_penalty_of_the_users_own_is_minimised(model):
    def first_group_at_70(probabilities, groups):
        return (probabilities[groups == 0, 1].mean() - 0.7) ** 2

    tuned = model.retune(sensitive="sex", penalty=first_group_at_70, fairness_weight=500)
    assert rates(tuned.sample(N), "sex")["Female"] == pytest.approx(0.7, abs=0.02)
    with pytest.raises(TypeError, match="torch tensor"):
        model.retune(penalty=lambda probabilities, groups: 0.5)


@pytest.mark.parametrize("kind", ["classes", "amounts"])
def test_other_targets_and_banded_groups(kind):
    rng = np.random.default_rng(1)
    age = rng.integers(18, 70, 3000)
    pay = (rng.normal(40, 8, 3000) + 10 * (age > 40)).round(1)
    if kind == "classes":
        pay = np.array(["low", "middle", "high"])[np.digitize(pay, [40, 50])]
    table = pd.DataFrame({"age": age, "pay": pay})
    model = FairVAE(target="pay", sensitive="age", bins={"age": [40]}, random_state=0).fit(table)

    def distance(rows):
        codes = pd.factorize(rows["pay"], sort=True)[0]
        return ks_2samp(codes[rows["age"] > 40], codes[rows["age"] <= 40]).statistic

    assert distance(table) > 0.3
    assert distance(model.sample(N)) < 0.03


def test_history_shows_a_latent_that_carries_information(model):
    vae = model.history_.query("stage == 'vae'")
    assert vae["kl"].iloc[-1] > 0.5
    assert vae["accuracy_loss"].iloc[-1] < vae["accuracy_loss"].iloc[0]
    assert len(vae) < model.max_epochs
    before, after = model.history_.query("stage == 'fairness'")["fairness_loss"]
    assert after < before / 50


def test_the_same_seed_gives_the_same_rows_and_touches_nothing_global(table):
    small, state = table.head(500), torch.get_rng_state()
    untouched, threads = small.copy(), torch.get_num_threads()
    first = FairVAE(target="hired", sensitive="sex", max_epochs=3, random_state=3)
    second, other = clone(first), clone(first).set_params(random_state=4)
    a, b, c = (model.fit(small).sample(300) for model in (first, second, other))
    assert a.equals(b) and not a.equals(c) and not a.equals(first.sample(300, random_state=9))
    assert small.equals(untouched) and torch.equal(state, torch.get_rng_state())
    assert torch.get_num_threads() == threads


@pytest.mark.parametrize("n", [0, 1, 5000])
def test_samples_have_the_originals_columns_and_dtypes(model, table, n):
    sample = model.sample(n)
    assert list(sample.index) == list(range(n))
    pd.testing.assert_series_equal(sample.dtypes, table.dtypes)


def test_retune_leaves_the_model_as_it_was(model):
    before = model.sample(200)
    assert model.retune(fairness_weight=0).fairness_weight_ == 0
    assert model.fairness_weight == 1 and model.sample(200).equals(before)


def test_given_conditions_the_earlier_columns_too(model):
    sample = model.sample(3000, given={"club": "chess", "hired": 1})
    assert (sample["club"] == "chess").all() and (sample["hired"] == 1).all()
    assert (sample["sex"] == "Male").mean() == pytest.approx(0.9, abs=0.04)
    assert sample["test_score"].mean() > model.sample(3000)["test_score"].mean() + 2


def test_rules_are_learned_from_any_table():
    rng = np.random.default_rng(0)
    town = rng.integers(12, size=3000)
    table = pd.DataFrame(
        {
            "group": rng.choice(["a", "b"], 3000),
            "town": [f"town {i}" for i in town],
            "county": [f"county {i // 4}" for i in town],
            "won": rng.random(3000) < 0.3,
        }
    )
    model = FairVAE(target="won", sensitive="group", random_state=0).fit(table)
    assert (model.sample(N).groupby("town")["county"].nunique() == 1).all()
    with pytest.raises(ValueError, match="impossible, or too rare"):
        model.sample(5, given={"town": "town 0", "county": "county 2"})


def test_a_small_table_is_not_memorised():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.choice(list("abcd"), (500, 14))).rename(columns=str)
    train, holdout = noise[:250], noise[250:]
    sample = FairVAE(target="0", sensitive="1", random_state=0).fit(train).sample(1000).to_numpy()
    seen, unseen = ((sample[:, None] != real.to_numpy()).sum(2).min(1) for real in (train, holdout))
    assert seen.min() > 0
    assert np.mean((seen < unseen) + 0.5 * (seen == unseen)) < 0.6


def test_german_credit_reaches_parity_by_age():
    credit = load_dataset("german_credit")
    model = FairVAE(target="credit_risk", sensitive="age", bins={"age": [25]}, random_state=1)
    sample = model.fit(credit).sample(N)
    good = (sample["credit_risk"] == "good").groupby(sample["age"] > 25).mean()
    assert good.min() / good.max() > 0.96


def test_verbose_shows_a_bar(table, capsys):
    FairVAE(target="hired", sensitive="sex", max_epochs=1, verbose=True).fit(table.head(300))
    assert "3/3 stages" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (None, {"sensitive": "gender"}, "sensitive='gender' is not a column. Choose from: sex"),
        (None, {"target": "pay"}, "target='pay' is not a column"),
        (None, {"sensitive": "hired"}, "both the target and sensitive"),
        (None, {"sensitive": []}, "names no column"),
        (None, {"sensitive": "test_score"}, "bins="),
        (None, {"admissible": "sex"}, "admissible='sex' is sensitive"),
        (None, {"fairness_weight": -1}, "0 or more"),
        (None, {"fairness_weight": 0.5, "min_ratio": 0.9}, "not both"),
        (None, {"min_ratio": 80}, "from 0 to 1"),
        (
            None,
            {"penalty": "odds"},
            "one of 'parity', 'score_parity', 'equal_opportunity', 'equalized_odds'",
        ),
        (None, {"device": "abacus"}, "not available"),
        (lambda t: t.assign(sex="Male"), {}, "single group"),
        (lambda t: t.assign(hired=1), {}, "constant value"),
        (lambda t: t.head(0), {}, "empty"),
        (lambda t: t.head(19), {}, "at least 20"),
        (lambda t: t.head(30).reindex(columns=[*t, *range(1000)]), {}, "limit is 1,000"),
        (lambda t: t.assign(sex=(t.index // 2).astype(str)), {}, "2,000 groups"),
    ],
)
def test_mistakes_are_named(table, change, settings, message):
    model = FairVAE(**{"target": "hired", "sensitive": "sex", **settings})
    with pytest.raises(ValueError, match=message):
        model.fit(change(table) if change else table)


def test_mistakes_after_fitting_are_named(model):
    with pytest.raises(NotFittedError, match=r"\.fit\(table\)"):
        FairVAE(target="hired", sensitive="sex").sample(5)
    with pytest.raises(TypeError, match="cannot change max_epochs"):
        model.retune(max_epochs=3)
    with pytest.raises(ValueError, match="Fit again"):
        model.retune(sensitive="club")
    with pytest.raises(ValueError, match="Choose from: Female, Male"):
        model.sample(5, given={"sex": "Woman"})
    with pytest.raises(ValueError, match="0 or more"):
        model.sample(-1)


def test_a_sample_carries_its_aim(model):
    tuned = model.retune(penalty="equal_opportunity", fairness_weight=0.5)
    aim = {"fairness_weight": 0.5, "penalty": "equal_opportunity", "blind": False}
    assert tuned.sample(5).attrs == aim | {"admissible": [], "level_to": "overall"}
