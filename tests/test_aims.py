"""Blind models and error rates, judged by scikit-learn's models on fresh people."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression

from fairsynth_edu import FairVAE

SEEN = ["skill", "club", "region"]
BOOSTED = HistGradientBoostingClassifier(random_state=0)
EQUAL_OPPORTUNITY = {"penalty": "equal_opportunity", "pos_label": "accept"}


def people(n, seed):
    """Men have more of `skill`, and are favoured besides. `club` and `region` are proxies."""
    rng = np.random.default_rng(seed)
    male, native = rng.random(n) < 0.6, rng.random(n) < 0.6
    skill = rng.normal(0.5 * male + 0.4 * native, 1).round(2)
    merit = 1.8 * skill + male + 0.6 * native - 2.5
    table = {
        "sex": np.where(male, "M", "F"),
        "born": np.where(native, "here", "abroad"),
        "skill": skill,
        "club": rng.normal(2 * male, 1).round(2),
        "region": rng.normal(2 * native, 1).round(2),
        "senior": rng.random(n) < 0.3 + 0.3 * male,
        "verdict": np.where(rng.random(n) < expit(merit), "accept", "reject"),  # the prize is first
        "pay": (50_000 + 4000 * (merit + rng.normal(0, 1, n))).round(),
    }
    return pd.DataFrame(table)


TRAIN, REAL = people(20_000, 0), people(60_000, 1)


@pytest.fixture(scope="module")
def model():
    model = FairVAE(target="verdict", sensitive=["sex", "born"], random_state=0)
    return model.fit(TRAIN.drop(columns="pay")).retune(sensitive="sex")


@pytest.fixture(scope="module")
def blind(model):
    return model.retune(blind=True)


@pytest.fixture(scope="module")
def pay():
    table = TRAIN.head(4000).drop(columns="verdict")
    table.loc[::20, "pay"] = np.nan
    return FairVAE(target="pay", sensitive="sex", blind=True, random_state=0).fit(table)


def scores(model, inputs=SEEN, learner=None, yes=lambda table: table["verdict"] == "accept"):
    """The real people's scores, from a model trained on a sample."""
    copy = model.sample(30_000).dropna()
    train, real = (pd.get_dummies(table[inputs]) for table in (copy, REAL))
    fitted = (learner or LogisticRegression()).fit(train, yes(copy))
    return pd.Series(fitted.predict_proba(real)[:, 1])


def ratio(values, by="sex"):
    rates = values.groupby([REAL[name] for name in np.atleast_1d(by)]).mean()
    return rates.min() / rates.max()


def error_gaps(score):
    """The gaps between the sexes in true and in false positive rates."""
    rates = (score > 0.5).groupby([REAL["verdict"], REAL["sex"]]).mean()
    return np.ptp(rates["accept"]), np.ptp(rates["reject"])


@pytest.mark.parametrize("learner", [LogisticRegression(), BOOSTED])
def test_a_blind_model_reaches_parity_only_from_a_blind_copy(model, blind, learner):
    assert ratio(scores(model, learner=learner) > 0.5) < 0.88
    assert ratio(scores(blind, learner=learner) > 0.5) > 0.92


def test_a_blind_copy_serves_a_model_that_sees_the_group_too(blind):
    assert ratio(scores(blind, [*SEEN, "sex"]) > 0.5) > 0.9


def test_only_the_target_changes_and_its_rate_is_kept(model, blind):
    plain = model.retune(fairness_weight=0).sample(20_000)
    for aimed in (blind, blind.retune(fairness_weight=0.5), model.retune(**EQUAL_OPPORTUNITY)):
        copy = aimed.sample(20_000)
        assert copy.drop(columns="verdict").equals(plain.drop(columns="verdict"))
        rates = [(table["verdict"] == "accept").mean() for table in (copy, plain)]
        assert rates[0] == pytest.approx(rates[1], abs=0.01)
    assert blind.retune(fairness_weight=0).sample(20_000).equals(plain)


def test_weight_and_min_ratio_are_of_the_blind_models_decisions(blind):
    decided = (scores(blind.retune(fairness_weight=w)) > 0.5 for w in (0, 0.5))
    whole, half = (np.ptp(each.groupby(REAL["sex"]).mean()) for each in decided)
    assert half / whole == pytest.approx(0.5, abs=0.15)
    least = blind.retune(min_ratio=0.8, pos_label="accept")
    assert 0 < least.fairness_weight_ < 1
    assert ratio(scores(least) > 0.5) == pytest.approx(0.8, abs=0.05)


def test_several_attributes_jointly_and_apart(blind):
    joint = blind.retune(sensitive=["sex", "born"])
    assert ratio(scores(joint) > 0.5, ["sex", "born"]) > 0.85
    decided = scores(joint.retune(intersectional=False)) > 0.5
    assert min(ratio(decided, "sex"), ratio(decided, "born")) > 0.9


def test_blind_within_an_admissible_column(blind):
    decided = scores(blind.retune(admissible="senior"), [*SEEN, "senior"], BOOSTED) > 0.5
    assert all(ratio(decided[REAL["senior"] == senior]) > 0.88 for senior in (False, True))


def test_blind_score_parity_holds_at_other_thresholds(blind):
    score = scores(blind.retune(penalty="score_parity"))
    assert min(ratio(score > cut) for cut in (0.15, 0.3, 0.5, 0.7)) > 0.88


def test_blind_score_parity_narrows_the_gaps_at_other_thresholds():
    rng, male = np.random.default_rng(0), REAL["sex"] == "M"
    table = pd.DataFrame({"sex": REAL["sex"], "club": rng.normal(4 * male, 1).round(1)})
    table["skill"] = rng.normal(0.5 * male, 0.6 + male).round(1)  # men's scores spread wider
    table["yes"] = rng.random(len(table)) < expit(1.5 * table["skill"])
    model = FairVAE(target="yes", sensitive="sex", blind=True, random_state=0).fit(table[:10_000])

    def lowest_ratio(penalty):
        copy, seen = model.retune(penalty=penalty).sample(30_000), ["club", "skill"]
        score = BOOSTED.fit(copy[seen], copy["yes"]).predict_proba(table[seen])[:, 1]
        return min(ratio(pd.Series(score > cut)) for cut in (0.3, 0.5, 0.7, 0.8))

    assert lowest_ratio("parity") < 0.4
    assert lowest_ratio("score_parity") > 0.6


def test_a_penalty_function_gets_no_then_yes_and_can_be_blind(model):
    def lift_women(probabilities, groups):
        yes = probabilities[:, 1]
        return (yes[groups == 1].mean() - yes[groups == 0].mean()).relu() ** 2

    own = model.retune(penalty=lift_women, fairness_weight=200, pos_label="accept", blind=True)
    assert ratio(scores(own) > 0.5) > 0.88


@pytest.mark.parametrize("blind", [False, True])
def test_equal_opportunity_closes_the_gap_in_true_positive_rates(model, blind):
    inputs, aimed = SEEN + ["sex"] * (not blind), model.retune(**EQUAL_OPPORTUNITY, blind=blind)
    assert error_gaps(scores(aimed.retune(fairness_weight=0), inputs))[0] > 0.12
    assert error_gaps(scores(aimed, inputs))[0] < 0.04


def test_the_favourable_label_chooses_which_error_is_levelled(model):
    other = model.retune(penalty="equal_opportunity", pos_label="reject")
    accepts, rejects = error_gaps(scores(other, [*SEEN, "sex"]))
    assert rejects < 0.015 and accepts > rejects


def test_equalized_odds_says_when_the_curves_do_not_allow_it():
    rng = np.random.default_rng(0)
    sex, x = rng.choice(["F", "M"], 3000), rng.normal(size=3000).round(2)
    y = rng.random(3000) < expit(np.where(sex == "F", 0.7, 4) * x)  # x says little about women
    model = FairVAE(target="y", sensitive="sex", penalty="equalized_odds", random_state=0)
    with pytest.warns(UserWarning, match="Equalized odds was not reached.*ROC curves"):
        model.fit(pd.DataFrame({"sex": sex, "x": x, "y": y}))
    with pytest.raises(ValueError, match="cannot be reached"):
        model.retune(min_ratio=0.95)


def test_the_expected_figures_are_what_is_measured(model):
    for settings in ({"blind": True, "fairness_weight": 0.5}, {"penalty": "equalized_odds"}):
        aimed = model.retune(**settings, pos_label="accept")
        expected = aimed.fairness_["after"].tolist()
        score, copy = scores(aimed, SEEN + ["sex"] * (not aimed.blind)), aimed.sample(30_000)
        rates = (copy["verdict"] == "accept").groupby(copy["sex"]).mean()
        right = (score > 0.5) == (REAL["verdict"] == "accept")
        gaps = error_gaps(score)
        measured = [rates.min() / rates.max(), ratio(score > 0.5), gaps[0], max(gaps), right.mean()]
        assert expected == pytest.approx(measured, abs=0.05)
        assert aimed.fairness_["note"][0] and aimed.fairness_["aimed_at"].sum() == 1
    assert max(gaps) < 0.05
    assert model.fairness_["aimed_at"][0] and not model.fairness_["note"].any()


def test_a_blind_regression_on_an_amount_loses_most_of_its_gap(pay):
    def gap(model):
        copy = model.sample(20_000)
        assert copy["pay"].isna().mean() == pytest.approx(0.05, abs=0.01)
        train, real = (pd.get_dummies(t[[*SEEN, "senior", "born"]]) for t in (copy.dropna(), REAL))
        predicted = LinearRegression().fit(train, copy.dropna()["pay"]).predict(real)
        return np.ptp(pd.Series(predicted).groupby(REAL["sex"]).mean())

    assert gap(pay) < gap(pay.retune(fairness_weight=0)) / 4


def test_an_amount_is_cut_at_its_threshold(pay):
    aimed = pay.retune(penalty="equal_opportunity", threshold=52_000, blind=False)
    score = scores(aimed, [*SEEN, "sex"], yes=lambda table: table["pay"] >= 52_000)
    assert np.ptp((score > 0.5)[REAL["pay"] >= 52_000].groupby(REAL["sex"]).mean()) < 0.06


def test_a_saved_model_keeps_its_aim(blind, tmp_path):
    aimed = blind.retune(**EQUAL_OPPORTUNITY, fairness_weight=0.7)
    aimed.save(tmp_path / "model.zip")
    loaded = FairVAE.load(tmp_path / "model.zip")
    assert loaded.get_params() == aimed.get_params()
    assert loaded.sample(500).equals(aimed.sample(500))
    assert (
        loaded.retune(penalty="parity")
        .sample(500)
        .equals(aimed.retune(penalty="parity").sample(500))
    )
    given = {"verdict": "accept", "sex": "F"}
    assert loaded.sample(50, given=given).equals(aimed.sample(50, given=given))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"penalty": "equal_opportunity"}, "which value of 'verdict' is the favourable one"),
        ({"penalty": "equalized_odds", "pos_label": "maybe"}, "never occurs"),
        ({"pos_label": ["accept", "reject"]}, "makes every outcome favourable"),
        ({"pos_label": "accept", "threshold": 1}, "not both"),
        ({"threshold": 1}, "needs numbers"),
        ({"blind": "yes"}, "must be True or False"),
    ],
)
def test_mistakes_are_named_before_training(model, settings, message, monkeypatch):
    monkeypatch.setattr("fairsynth_edu._model.fitting.train", None)
    unfitted = FairVAE(target="verdict", sensitive="sex", **settings)
    for attempt in (lambda: model.retune(**settings), lambda: unfitted.fit(TRAIN.head(300))):
        with pytest.raises((ValueError, TypeError), match=message):
            attempt()


def test_blind_needs_something_to_see():
    with pytest.raises(ValueError, match="nothing to see"):
        FairVAE(target="verdict", sensitive="sex", blind=True).fit(TRAIN[["sex", "verdict"]])
