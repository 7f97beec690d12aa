"""The outcome: a plain copy keeps what decides it, and a fair one is at parity as drawn."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score

from fairsynth_edu import FairVAE, make_biased_table
from fairsynth_edu._fairness import tuning
from fairsynth_edu._model.sampling import draw_evenly, draw_with_fewest_changes
from fairsynth_edu._outcome.trees import as_arrays
from fairsynth_edu._vae import runtime

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def fit(table, target="hired", sample_weight=None, **settings):
    model = FairVAE(target=target, **{"sensitive": "sex", "random_state": 0} | settings)
    return model.fit(table, sample_weight=sample_weight)


def adjusted_gap(rows):
    inputs = pd.get_dummies(rows[["job", "years"]]).assign(man=rows["sex"] == "M")
    return LinearRegression().fit(inputs, rows["pay"]).coef_[-1]


@pytest.fixture(scope="module", params=[0, 3000])
def payroll(request):
    """Men hold the better jobs, and within a job are paid this much more."""
    rng, n = np.random.default_rng(1), 1200
    man, grade = rng.random(n) < 0.5, np.sort(rng.normal(size=40))
    job = (40 * expit(rng.normal(np.where(man, 0.6, -0.6)))).astype(int).clip(3, 36)
    years = rng.integers(0, 30, n)
    pay = 50_000 + 9000 * grade[job] + 200 * years + request.param * man + rng.normal(0, 1500, n)
    table = pd.DataFrame({"sex": np.where(man, "M", "F"), "job": [f"job {j}" for j in job]})
    table = table.assign(years=years, pay=pay.round())
    return table, fit(table, "pay")


def test_a_plain_copy_has_the_real_gap_within_a_job_and_overall(payroll):
    table, model = payroll
    copy = model.retune(fairness_weight=0).sample(20_000)
    assert adjusted_gap(copy) == pytest.approx(adjusted_gap(table), abs=200)
    real, ours = (rows.groupby("sex")["pay"].mean().diff().iloc[-1] for rows in (table, copy))
    assert ours == pytest.approx(real, rel=0.05)


def test_an_amount_reaches_parity_and_keeps_the_order_within_a_group(payroll):
    table, model = payroll
    fair = model.sample(20_000)
    for cut in table["pay"].quantile([0.25, 0.5, 0.75]):
        above = (fair["pay"] > cut).groupby(fair["sex"]).mean()
        assert above.min() / above.max() > 0.95
    women = fair[fair["sex"] == "F"]
    assert women["pay"].corr(women["job"].map(table.groupby("job")["pay"].mean())) > 0.8


def test_a_model_learns_as_much_from_the_copy_among_idle_columns():
    rng = np.random.default_rng(0)
    table = make_biased_table(4500, random_state=0)[["sex", "experience", "test_score", "hired"]]
    table = table.assign(**{f"idle {i}": rng.normal(size=4500).round(1) for i in range(10)})
    original, holdout, inputs = table[:500], table[500:], table.columns.drop(["sex", "hired"])
    with pytest.warns(UserWarning, match="The table has only 500 rows"):
        copy = fit(original, fairness_weight=0).sample(5000)
    models = (LogisticRegression(max_iter=999).fit(t[inputs], t["hired"]) for t in (original, copy))
    real, ours = (
        roc_auc_score(holdout["hired"], m.decision_function(holdout[inputs])) for m in models
    )
    assert ours > real - 0.015


def test_an_interaction_that_no_linear_model_sees_is_kept():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2000, 2)).round(1), columns=["a", "b"])
    table["sex"] = rng.choice(["F", "M"], 2000)
    table["hired"] = rng.random(2000) < np.where(table["a"] * table["b"] > 0, 0.9, 0.1)
    copy = fit(table).sample(5000)
    assert (copy["hired"] == (copy["a"] * copy["b"] > 0)).mean() > 0.8


def test_trees_as_arrays_give_scikit_learns_predictions():
    rng = np.random.default_rng(0)
    codes, ranks = rng.integers(0, 9, (3, 500)) + np.array([[0], [9], [18]]), rng.normal(size=27)
    inputs = ranks[codes].T
    boosting = GradientBoostingRegressor(init="zero", n_estimators=12, max_depth=4)
    boosting.fit(inputs, inputs[:, 0] * inputs[:, 1])
    ours = as_arrays(boosting, 12, ranks, np.arange(27) // 9).predict(codes)
    assert np.ptp(boosting.predict(inputs) - ours) < 1e-9 < np.ptp(ours)


@pytest.fixture(scope="module")
def table():
    return make_biased_table(800, bias=0.3, random_state=0)


@pytest.fixture(scope="module")
def model(table):
    return fit(table, sensitive=["sex", "race"])


def test_every_small_sample_is_at_parity(model, table):
    for seed in range(20):
        counts = model.sample(300, random_state=seed).groupby(["sex", "race"])["hired"]
        assert (counts.sum() - counts.size() * table["hired"].mean()).abs().max() < 2.5


@pytest.mark.parametrize("given", [None, {"race": "A"}])
def test_few_rows_at_a_time_are_unbiased(model, given):
    size, samples = (1, 250) if given is None else (10, 25)
    few = pd.concat(model.sample(size, given=given, random_state=seed) for seed in range(samples))
    many = model.sample(5000, given=given)
    for column in ("hired", "test_score"):
        assert abs(few[column].mean() - many[column].mean()) < 3.3 * many[column].std() / 250**0.5


def test_each_row_keeps_its_own_probability_of_each_outcome():
    rng = np.random.default_rng(0)
    probabilities, cells = rng.dirichlet(np.ones(5), 12), np.arange(12) % 2
    drawn = np.eye(5)[[draw_evenly(probabilities, cells, rng) for _ in range(3000)]]
    np.testing.assert_allclose(drawn.mean(axis=0), probabilities, atol=0.035)


def test_each_row_has_its_fair_probabilities_whatever_its_plain_ones():
    rng = np.random.default_rng(0)
    (plain, fair), cells = rng.dirichlet(np.ones(5), (2, 12)), np.arange(12) % 2
    drawn = np.eye(5)[[draw_with_fewest_changes(plain, fair, cells, rng) for _ in range(3000)]]
    np.testing.assert_allclose(drawn.mean(axis=0), fair, atol=0.035)


def test_a_fair_copy_differs_from_the_plain_one_only_as_far_as_levelling_needs(model):
    plain, fair = (model.retune(sensitive="sex", fairness_weight=w).sample(10_000) for w in (0, 1))
    assert plain.drop(columns="hired").equals(fair.drop(columns="hired"))
    change = fair["hired"] - plain["hired"]
    assert change.abs().sum() == change.groupby(plain["sex"]).sum().abs().sum() > 300


def test_admissible_columns_that_hold_one_group_each_are_named(table):
    with pytest.warns(UserWarning, match="100% of the rows .* only one group"):
        fit(table.assign(role=table["sex"].str[0]), admissible="role", max_epochs=2)


def test_a_miss_names_its_groups_and_its_cause(model, monkeypatch):
    monkeypatch.setattr(tuning, "minimise", lambda cells, term, start, _: (start, False))
    with pytest.warns(UserWarning, match="not reached for sex = Female, sex = Male.*not converge"):
        model.retune(sensitive="sex")
    with pytest.warns(UserWarning, match="did not converge"):
        model.retune(fairness_weight=0.5)


def test_too_many_cells_for_an_amount_are_refused_before_training():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 70, (3000, 2)).astype(str), columns=["a", "b"]).add("x")
    table = table.assign(sex=rng.choice(["F", "M"], 3000), pay=rng.normal(size=3000))
    with pytest.raises(ValueError, match="9,800 combinations"):
        fit(table, "pay", admissible=["a", "b"], penalty="equal_opportunity", threshold=0)


@pytest.mark.parametrize("by_name", [True, False])
def test_survey_weights_reach_the_groups_the_columns_and_the_outcome(table, by_name):
    weights = (
        1.0 + 2 * (table["sex"] == "Female") + 3 * table["hired"] + (table["degree"] == "master")
    )
    rows, given = (table.assign(w=weights), "w") if by_name else (table, weights.tolist())
    copy = fit(rows, sample_weight=given, fairness_weight=0).sample(20_000)
    assert list(copy) == list(table)
    for column, value in [("sex", "Female"), ("hired", 1), ("degree", "master")]:
        wanted = np.average(table[column] == value, weights=weights)
        assert (copy[column] == value).mean() == pytest.approx(wanted, abs=0.015)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ("w", "not a column"),
        ("sex", "another role"),
        ([1, 2], "800 rows"),
        ([-1] * 800, "negative"),
    ],
)
def test_wrong_weights_are_named(table, weights, message):
    with pytest.raises(ValueError, match=message):
        fit(table, sample_weight=weights)


def test_a_gpu_that_does_not_work_is_not_chosen(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(runtime, "works", lambda name: name != "cuda")
    assert runtime.choose_device("auto").type == "cpu"
    monkeypatch.setattr(runtime, "works", lambda name: True)
    assert runtime.choose_device("auto").type == "cuda"


def test_the_callers_habits_and_torch_settings_do_no_harm(table, tmp_path):
    model = FairVAE(target="hired", sensitive="sex", max_epochs=1)
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode():
            model.set_params(random_state=np.random.RandomState(0)).fit(table, None)
            model.set_params(fairness_weight=0).save(tmp_path / "model")
            loaded = FairVAE.load(tmp_path / "model")
            assert len(loaded.sample(5)) == 5
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    assert loaded.fairness_weight == loaded.fairness_weight_ == 1
