"""What each explorer's cards draw, against figures worked out without the audit."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_hex
from matplotlib.layout_engine import ConstrainedLayoutEngine
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from fairsynth_edu import FairVAE, make_biased_table, plot_tradeoff, widgets
from fairsynth_edu._report.figures import BLUE, GREEN, ORANGE
from fairsynth_edu._widgets import explore_bias, explore_gerrymandering, panels
from fairsynth_edu._widgets.cards import known_layout, png_of

BY_SEX = {"target": "hired", "sensitive": "sex"}
INPUTS = ["sex", "race", "club", "degree"]


def applicants(seed):
    """Only labels, which any model encodes alike; and one degree is always hired."""
    table = make_biased_table(600, bias=0.3, random_state=seed)
    hired = table["hired"].eq(1) | table["degree"].eq(table["degree"].min())
    return table[INPUTS].assign(hired=hired.astype(int))


TABLE, HOLDOUT = applicants(0), applicants(1)


@pytest.fixture(scope="module", autouse=True)
def live_and_undrawn():
    """These tests read the figures themselves, so no picture is made of them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("FAIRSYNTH_STATIC", raising=False)
        patch.setattr(panels.Panel, "page", lambda panel: "")
        yield


@pytest.fixture(scope="module")
def model():
    return FairVAE(target="hired", sensitive=["sex", "race"], max_epochs=15, random_state=0).fit(
        TABLE
    )


def close(values, tolerance=1e-6):
    return pytest.approx(np.asarray(values, float), abs=tolerance, nan_ok=True)


def cards(panel, *chosen):
    """The figures at these values of the controls. No words may run off their edges."""
    figures, _ = panel.draw(*chosen)
    for figure in figures:
        figure.get_layout_engine().execute(figure)
        for text in (text for axes in figure.axes for text in axes.texts):
            text.set_in_layout(True)  # so that the numbers inside the plot are measured too
        drawn, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.01)
        assert page.contains(*drawn.min) and page.contains(*drawn.max)
    return figures


def texts(artists):
    return [text.get_text().strip().replace("\n", " ") for text in artists]


def dots(axes):
    """Each dot from the top down: its place, the label of its line, its colour and its interval."""
    [points] = [each for each in axes.collections if isinstance(each, PathCollection)]
    [bars] = [each for each in axes.collections if isinstance(each, LineCollection)]
    found = pd.DataFrame(np.asarray(points.get_offsets()), columns=["x", "y"])
    labels = dict(zip(axes.get_yticks(), texts(axes.get_yticklabels()), strict=True))
    ends = {bar[0, 1]: bar[:, 0] for bar in bars.get_segments() if len(bar)}
    found[["low", "high"]] = [ends[y] for y in found["y"]]
    found["line"] = found["y"].round().map(labels)
    found["colour"] = [to_hex(colour).upper() for colour in points.get_edgecolors()]
    found["hollow"] = [to_hex(colour) == "#ffffff" for colour in points.get_facecolors()]
    assert axes.yaxis_inverted()
    return found.sort_values("y")


def verticals(axes):
    return sorted(line.get_xdata()[0] for line in axes.lines if list(line.get_ydata()) == [0, 1])


def assert_rates(found, outcomes, groups):
    """The dots are the groups' shares, and their bars are Wilson's intervals."""
    counts = pd.Series(np.asarray(outcomes, int)).groupby(np.asarray(groups)).agg(["sum", "size"])
    assert list(found["line"]) == list(counts.index)
    assert found["x"].to_numpy() == close(counts["sum"] / counts["size"])
    wilson = [binomtest(k, n).proportion_ci(method="wilson") for k, n in counts.to_numpy()]
    assert found[["low", "high"]].to_numpy() == close(wilson)


def assert_compared(card, names, *sets):
    """Two sets of outcomes and groups, each in the colour that the legend gives it."""
    [axes], [legend] = card.axes, card.legends
    found = dots(axes)
    assert texts(legend.texts) == names
    for handle, (outcomes, groups) in zip(legend.legend_handles, sets, strict=True):
        assert_rates(found[found["colour"] == to_hex(handle.get_color()).upper()], outcomes, groups)
    written = {text.get_text(): text for text in axes.texts}
    for x, y in found[["x", "y"]].to_numpy() if len(found) <= 8 else ():
        assert any(t.xy == (x, y) for t in axes.texts if t.get_text() == f"{x:.1%}")
    for place, size in enumerate(sets[-1][1].value_counts().sort_index()):
        assert written[f"n={size:,}"].get_position()[1] == place


def ratio(table, *by):
    rates = table.groupby(list(by))["hired"].mean()
    return rates.min() / rates.max()


def scores(train, inputs):
    """The holdout's scores from scikit-learn's logistic regression."""
    known, new = (pd.get_dummies(part[inputs].astype(str)) for part in (train, HOLDOUT))
    return LogisticRegression().fit(known, train["hired"]).predict_proba(new)[:, 1]


def test_bias_draws_a_sample_against_the_whole_table():
    table = TABLE.assign(sex=TABLE["sex"].mask(TABLE.index < 25, "Other"))
    panel = widgets.explore_bias(table, **BY_SEX)
    rng = np.random.default_rng(0).spawn(3)[-1]
    samples = [table.iloc[rng.permutation(600)[:300]] for _ in range(explore_bias.SAMPLES)]
    [rates], [ratios] = (card.axes for card in cards(panel, "sex", 300, 4))

    assert_rates(dots(rates), samples[3]["hired"], samples[3]["sex"])
    assert list(dots(rates)["hollow"]) == [False, False, True]
    [strokes] = rates.lines
    assert strokes.get_xydata() == close(np.c_[table.groupby("sex")["hired"].mean(), range(3)])

    found, large = dots(ratios), "sex != 'Other'"
    assert list(found["line"]) == [f"sample {number}" for number in range(1, 11)]
    assert found["x"].to_numpy() == close([ratio(each.query(large), "sex") for each in samples])
    assert found["x"].between(found["low"], found["high"]).all()
    assert verticals(ratios) == close(sorted([ratio(table.query(large), "sex"), 0.8]))
    bar, dot = (line.get_xydata() for line in ratios.lines if line.get_color() == BLUE)
    x, low, high = found[["x", "low", "high"]].iloc[3]
    assert dot == close([[x, 3]]) and bar == close([[low, 3], [high, 3]])

    [rates], [ratios] = (card.axes for card in cards(panel, "sex", 600, 4))
    assert_rates(dots(rates), table["hired"], table["sex"])
    assert dots(ratios)["x"].to_numpy() == close([ratio(table.query(large), "sex")])


def test_proxies_draws_each_columns_auc_and_both_models():
    panel = widgets.explore_proxies(TABLE, holdout=HOLDOUT, **BY_SEX)
    [axes] = cards(panel, ("sex", "Male"), 1, ("race", "degree"))[0].axes
    club = roc_auc_score(TABLE["sex"] == "Male", pd.factorize(TABLE["club"])[0])
    ends = np.asarray(axes.collections[-1].get_offsets())[:, 0]
    assert texts(axes.get_yticklabels()) == ["(all together)", "added proxy", "club"]
    assert ends == close([1, 1, max(club, 1 - club)], 0.015) and verticals(axes) == [0.5]
    assert texts(axes.texts) == [f"{end:.2f}" for end in ends]

    selected = cards(panel, ("sex", "Male"), None, ("race",))[1]
    models = [(scores(TABLE, x) > 0.5, HOLDOUT["sex"]) for x in (INPUTS, INPUTS[2:])]
    assert_compared(selected, ["given all", "given what is left"], *models)


def test_downstream_draws_the_table_the_model_and_every_threshold():
    fake = TABLE.assign(sex=TABLE["sex"].to_numpy()[::-1])
    panel = widgets.explore_downstream(TABLE, {"fake": fake}, holdout=HOLDOUT, **BY_SEX)
    compared, curves = cards(panel, "fake", "logistic", "without sensitive", "sex", 0.4)
    score = scores(fake, INPUTS[1:])
    sets = (fake["hired"], fake["sex"]), (score > 0.4, HOLDOUT["sex"])
    assert_compared(compared, ["training table", "model, on real rows"], *sets)
    assert list(dots(compared.axes[0])["colour"]) == [ORANGE, GREEN] * 2

    [axes] = curves.axes
    legend = axes.get_legend()
    assert texts(legend.texts) == ["Female", "Male"] and verticals(axes) == [0.4]
    for sex, handle in zip(["Female", "Male"], legend.legend_handles, strict=True):
        curve, dot = (line for line in axes.lines if line.get_color() == handle.get_color())
        own = np.sort(score[HOLDOUT["sex"] == sex])
        assert curve.get_xdata()[:-1] == close(own, 0.01)
        assert curve.get_ydata() == close(np.linspace(1, 0, len(own) + 1))
        assert dot.get_xydata() == close([[0.4, (own > 0.4).mean()]])


def test_a_reused_layout_gives_the_picture_that_a_fresh_one_does():
    panel = widgets.explore_downstream(TABLE, holdout=HOLDOUT, target="hired", sensitive=INPUTS[:2])

    def draw(by, cut):
        return panel.draw("original", "logistic", "without sensitive", by, cut)[0]

    known_layout.cache_clear()
    for figure in [*draw("sex & race", 0.3), *draw("sex", 0.3)]:
        png_of(figure)
    for reused, fresh in zip(draw("sex", 0.5), draw("sex", 0.5), strict=True):
        fresh.set_layout_engine(ConstrainedLayoutEngine())
        assert png_of(reused) == png_of(fresh)
    assert known_layout.cache_info().hits >= 2


def test_gerrymandering_draws_each_cell_and_the_three_ratios(model, monkeypatch):
    monkeypatch.setattr(explore_gerrymandering, "ROWS", 2000)
    panel = widgets.explore_gerrymandering(TABLE, model=model)
    [grid], [ratios] = (card.axes for card in cards(panel, ("sex", "race"), False, 0.5))
    sample = model.retune(intersectional=False, fairness_weight=0.5).sample(2000, random_state=0)
    rates, sizes = (
        sample.pivot_table("hired", "race", "sex", how, margins=True, margins_name="all")
        for how in ("mean", "count")
    )
    assert texts(grid.get_xticklabels()) == list(rates.columns)
    assert texts(grid.get_yticklabels()) == list(rates.index)
    assert np.asarray(grid.images[0].get_array()) == close(rates - sample["hired"].mean())
    for row, column in np.ndindex(rates.shape):
        inside = [t for t in grid.texts if np.allclose(t.get_position(), (column, row), atol=0.2)]
        assert texts(inside) == [f"{rates.iat[row, column]:.0%}", f"n={sizes.iat[row, column]:,}"]

    found, attributes = dots(ratios), [["sex"], ["race"], ["sex", "race"]]
    assert list(found["line"][::2]) == ["sex", "race", "sex & race"] and verticals(ratios) == [0.8]
    for colour, table in [(BLUE, TABLE), (ORANGE, sample)]:
        drawn = found["x"][found["colour"] == colour].to_numpy()
        assert drawn == close([ratio(table, *names) for names in attributes])


def test_tradeoff_draws_the_rates_and_the_whole_sweep(model):
    panel = widgets.explore_tradeoff(TABLE, sensitive="sex", holdout=HOLDOUT, model=model)
    rates, sweep = cards(panel, 0.6)
    tuned = (model.retune(sensitive="sex", fairness_weight=weight) for weight in (0, 0.6))
    first, sample = (each.sample(600, random_state=0) for each in tuned)
    sets = (TABLE["hired"], TABLE["sex"]), (sample["hired"], sample["sex"])
    assert_compared(rates, ["original", "synthetic"], *sets)

    def overlap(table, *pairs):
        shares = [[t.value_counts(list(p), normalize=True) for t in (TABLE, table)] for p in pairs]
        return np.mean([np.fmin(*a.align(b, fill_value=0)).sum() for a, b in shares])

    def figures(table):
        decided = HOLDOUT.assign(hired=scores(table, INPUTS) > 0.5)
        with_target = overlap(table, *((name, "hired") for name in INPUTS))
        others = overlap(table, *combinations(INPUTS, 2))
        accuracy = (decided["hired"] == HOLDOUT["hired"]).mean()
        return [ratio(table, "sex"), ratio(decided, "sex"), with_target, others, accuracy]

    lines = [line for axes in sweep.axes for line in axes.lines]
    curves = [line for line in lines if line.get_marker() == "."]
    names = ["synthetic table", "model", "with the target", "other pairs", "model"]
    assert [curve.get_label() for curve in curves] == names
    assert all(curve.get_xdata() == close(np.arange(7) / 5) for curve in curves)
    assert [curve.get_ydata()[0] for curve in curves] == close(figures(first))
    assert [curve.get_ydata()[3] for curve in curves] == close(figures(sample))
    marked = np.vstack([line.get_xydata() for line in lines if line.get_marker() == "o"])
    assert marked == close([[0.6, value] for value in figures(sample)])
    assert 0 < curves[1].get_ydata()[3] < 1
    levels = [line.get_ydata()[0] for line in lines if line.get_label() == "original"]
    assert levels == close([figures(TABLE)[0], figures(TABLE)[-1]])


def test_plot_tradeoff_draws_the_weights_in_order_and_each_other_method():
    sweep = pd.DataFrame(
        [
            ("original", None, 0.40, 1.00, 0.30, 0.85),
            ("FairVAE", 1, 0.99, 0.97, 0.95, 0.82),
            ("FairVAE", 0.25, 0.55, 0.98, 0.45, 0.84),
            ("ThresholdOptimizer", None, None, None, 0.90, 0.80),
        ],
        columns=[
            "method",
            "fairness_weight",
            "table_ratio",
            "bivariate",
            "model_ratio",
            "accuracy",
        ],
    )
    figure = plot_tradeoff(sweep.assign(criterion="demographic_parity", inputs="with sensitive"))
    places = [  # of the two weights, and of the other methods
        ([(0.55, 0.98), (0.99, 0.97)], [(0.40, 1.00), (np.nan, np.nan)]),
        ([(0.45, 0.84), (0.95, 0.82)], [(0.30, 0.85), (0.90, 0.80)]),
    ]
    for axes, (line, points) in zip(figure.axes, places, strict=True):
        assert axes.lines[0].get_xydata() == close(line) and verticals(axes) == [0.8]
        assert [(t.get_text(), t.xy) for t in axes.texts] == [("0.25", line[0]), ("1", line[1])]
        assert np.vstack([each.get_xydata() for each in axes.lines[1:3]]) == close(points)
    assert figure.axes[0].get_title("left") == "The training table"
    assert texts(figure.legends[0].texts) == ["FairVAE, by weight", *sweep["method"][[0, 3]]]
