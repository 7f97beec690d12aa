import numpy as np
import polars as pl
import pytest

from fairsynth_edu import FairVAE, audit, make_biased_table, plot_tradeoff, tradeoff

TABLE, HOLDOUT = (make_biased_table(2500, bias=0.3, random_state=seed) for seed in (0, 1))


@pytest.fixture(scope="module")
def model():
    return FairVAE(target="hired", sensitive="sex", max_epochs=15, random_state=0).fit(TABLE)


@pytest.fixture(scope="module")
def sweep(model):
    """Made from polars frames, and compared below with an audit of pandas frames."""
    table, holdout = pl.from_pandas(TABLE), pl.from_pandas(HOLDOUT)
    return tradeoff(model, table, holdout=holdout, weights=[1, 0, 0.5])


def test_the_sweep_buys_parity_with_accuracy(sweep):
    line = sweep.query("method == 'FairVAE'")
    assert line["fairness_weight"].tolist() == [0, 0.5, 1]
    assert line["table_ratio"].is_monotonic_increasing and line["table_ratio"].iloc[-1] > 0.9
    assert line["accuracy"].iloc[-1] < line["accuracy"].iloc[0]
    others = sweep.set_index("method").drop("FairVAE")
    assert others.loc["resampling", "table_ratio"] > 0.9
    assert (others.loc[["ExponentiatedGradient", "ThresholdOptimizer"], "model_ratio"] > 0.85).all()
    legend = [text.get_text() for text in plot_tradeoff(pl.from_pandas(sweep)).legends[0].texts]
    assert legend[1:9] == list(others.index) and len(others) == 8


def test_the_originals_row_is_the_audits(sweep):
    first = sweep.iloc[0]
    report = audit(TABLE, holdout=HOLDOUT, target="hired", sensitive="sex")
    logistic = report.downstream.query("model == 'logistic' and inputs == 'with sensitive'")
    figures = logistic.set_index("metric")["value"]
    assert first["model_ratio"] == pytest.approx(figures["demographic_parity_ratio"])
    assert first["auc"] == pytest.approx(figures["auc"])
    assert first["equalized_odds_difference"] == pytest.approx(figures["equalized_odds_difference"])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_models_person_is_no_input_and_sets_the_intervals():
    table, holdout = (
        people[:150].assign(who=np.arange(150) + start).iloc[np.arange(150).repeat(5)]
        for people, start in [(TABLE, 0), (HOLDOUT, 1000)]
    )
    roles = {"target": "hired", "sensitive": "sex", "person": "who"}
    model = FairVAE(**roles, max_epochs=1, random_state=0).fit(table)
    first = tradeoff(model, table, holdout=holdout, weights=[1], alternatives=False).iloc[0]
    report = audit(table, holdout=holdout, **roles)
    logistic = report.downstream.query("model == 'logistic' and inputs == 'with sensitive'")
    figures = logistic.set_index("metric")
    assert first["accuracy"] == pytest.approx(figures.loc["accuracy", "value"])
    ratio = figures.loc["demographic_parity_ratio", ["value", "low", "high"]].tolist()
    assert first.filter(like="model_ratio").tolist() == pytest.approx(ratio)


def test_an_alternative_that_cannot_run_is_blank_with_a_reason():
    table = TABLE.head(300).copy()
    table.loc[:39, ["sex", "hired"]] = "Other", 0
    model = FairVAE(target="hired", sensitive="sex", max_epochs=1, random_state=0).fit(table)
    with pytest.warns(UserWarning, match="ThresholdOptimizer was not measured"):
        sweep = tradeoff(model, table, holdout=HOLDOUT, weights=[1]).set_index("method")
    assert np.isnan(sweep.loc["ThresholdOptimizer", "accuracy"])
    assert sweep.loc["CorrelationRemover", "accuracy"] > 0.6


def test_mistakes_are_named(model):
    with pytest.raises(TypeError, match="fitted FairVAE"):
        tradeoff(TABLE, TABLE, holdout=HOLDOUT)
    with pytest.raises(ValueError, match="list of numbers"):
        tradeoff(model, TABLE, holdout=HOLDOUT, weights=0.5)
    with pytest.raises(TypeError, match="holdout must be"):
        tradeoff(model, TABLE, holdout=None)
    with pytest.raises(ValueError, match="what tradeoff"):
        plot_tradeoff(TABLE)


def test_a_released_call_keeps_its_rows_and_columns_and_says_what_it_scored(sweep):
    released = "method fairness_weight table_ratio univariate bivariate model_ratio accuracy auc f1"
    assert list(sweep)[:10] == [*released.split(), "equalized_odds_difference"]
    blind = sweep["inputs"] == "without sensitive"
    assert sweep.loc[blind, "method"].tolist() == ["dropping the column", "dropping the proxies"]
    assert set(sweep.loc[~blind, "inputs"]) == {"with sensitive"}


def test_a_blind_sweep_scores_blind_models_alone(model, sweep):
    blind = tradeoff(model.retune(blind=True), TABLE, holdout=HOLDOUT, weights=[1])
    assert set(blind["inputs"]) == {"without sensitive"}
    figures = blind.set_index("method")[["model_ratio", "accuracy"]]
    assert set(figures.index) == {
        *("original", "FairVAE", "resampling", "reweighing", "ExponentiatedGradient"),
        "dropping the proxies",
    }
    dropped = sweep.set_index("method").loc["dropping the column", list(figures)]
    assert figures.loc["original"].tolist() == pytest.approx(dropped.tolist())
    assert figures.loc["FairVAE", "model_ratio"] > figures.loc["original", "model_ratio"] + 0.2
    assert "without sensitive" in plot_tradeoff(blind).axes[1].get_title("left")


def test_the_mitigators_aim_at_the_models_criterion(model):
    aimed = model.retune(penalty="equal_opportunity")
    lines = tradeoff(aimed, TABLE, holdout=HOLDOUT, weights=[1]).set_index("method")
    gaps = lines["equal_opportunity_difference"]
    assert set(lines["criterion"]) == {"equal_opportunity"} and "resampling" not in lines.index
    levelled = ["FairVAE", "ExponentiatedGradient", "ThresholdOptimizer"]
    assert (gaps[levelled] < gaps["original"] / 3).all()
    assert (lines.loc[levelled, "model_ratio"] < 0.85).all()  # none of them aimed at parity
    assert "true positive" in plot_tradeoff(lines.reset_index()).axes[1].get_xlabel()
