"""What each plot draws, read back from its artists and held against the section's own figures."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_hex
from sklearn.linear_model import LogisticRegression

from fairsynth_edu import audit, audit_decisions, make_biased_table
from fairsynth_edu._report.column_sections import METRICS

TABLES = {"original": "#0072b2", "level": "#e69f00", "short": "#009e73", "holdout": "#777777"}
TRAINED, COPIES = ["original", "level", "short"], ["level", "short", "holdout"]
ATTRIBUTES = ["sex", "race", "sex & race"]
MODELS = {"with sensitive": "m, with sensitive columns"}
MODELS["without sensitive"] = "m, without sensitive columns"
RATIO = "demographic_parity_ratio"
REAL = make_biased_table(400, bias=0.4, random_state=0)


@pytest.fixture(scope="module")
def report():
    """A copy without the bias, and one so short that some of its groups are small."""
    tables = {
        "level": make_biased_table(200, bias=0, random_state=1),
        "short": make_biased_table(110, bias=0.4, random_state=2),
    }
    options = {"holdout": make_biased_table(200, bias=0.4, random_state=3), "target": "hired"}
    options |= {"criterion": "demographic_parity", "tolerance": {"ratio": 0.7}, "secret": "degree"}
    model = {"m": LogisticRegression()}
    return audit(REAL, tables, sensitive=["sex", "race"], estimator=model, **options)


def flat(text):
    return text.replace("\n", " ")


def dots_in(axes):
    """Each dot's line, table, value, interval and filling, as a reader would take them."""
    lines = {round(text.get_position()[1]): flat(text.get_text()) for text in labels_of(axes)}
    names = {colour: table for table, colour in TABLES.items()}
    spans, found = {}, []
    for bars in axes.findobj(LineCollection):
        for ends, colour in zip(bars.get_segments(), bars.get_colors(), strict=True):
            if len(ends):
                spans[ends[0, 1], to_hex(colour)] = ends[:, 0]
    for dots in axes.findobj(PathCollection):
        parts = dots.get_offsets(), dots.get_edgecolors(), dots.get_facecolors()
        for (x, y), edge, face in zip(*parts, strict=True):
            assert axes.get_xlim()[0] <= x <= axes.get_xlim()[1]
            assert to_hex(face) in (to_hex(edge), "#ffffff")
            low, high = spans.pop((y, to_hex(edge)), (np.nan, np.nan))
            hollow = to_hex(face) == "#ffffff"
            found.append((lines[round(y)], names[to_hex(edge)], x, low, high, hollow, y))
    assert not spans, "An interval has no dot."
    return pd.DataFrame(found, columns=["line", "table", "value", "low", "high", "small", "y"])


def labels_of(axes):
    """The labels of a panel's lines, which a panel to the right borrows from the first."""
    row = axes.get_subplotspec().rowspan
    first = next(other for other in axes.figure.axes if other.get_subplotspec().rowspan == row)
    return first.get_yticklabels()


def assert_draws(axes, rows, line, value="value"):
    """The panel has one dot for each of these rows, and no other."""
    ends = ["low", "high"] if value == "value" else [f"{value}_low", f"{value}_high"]
    wanted = rows.reindex(columns=[line, "table", value, *ends, "small"]).dropna(subset=value)
    drawn = dots_in(axes)
    assert len(drawn) and drawn["y"].is_unique
    wanted = wanted.set_axis(drawn.columns[:-1], axis=1).assign(small=wanted["small"].eq(True))
    ours, theirs = (t.set_index(["line", "table"]).sort_index() for t in (drawn, wanted))
    pd.testing.assert_frame_equal(ours.drop(columns="y"), theirs, check_dtype=False)


def with_holdout(rows, line, column, value="value"):
    """The rows, and for each line a dot for the holdout."""
    real = rows.drop_duplicates(line)
    dots = pd.DataFrame({line: real[line], "table": "holdout", value: real[column]})
    return pd.concat([rows, dots], ignore_index=True)


def keys_of(legend):
    pairs = zip(legend.get_texts(), legend.legend_handles, strict=True)
    return {text.get_text().strip(): to_hex(handle.get_color()) for text, handle in pairs}


def assert_legend(figure, tables):
    (legend,) = figure.legends
    assert keys_of(legend) == {table: TABLES[table] for table in tables}


def titles(figure):
    return [flat(axes.get_title("left")) for axes in figure.axes]


def dashed(axes):
    return [line.get_xdata()[0] for line in axes.lines if line.get_linestyle() == "--"]


def test_parity(report):
    figure, rates = report.plot("parity"), report.parity
    assert titles(figure) == ["By sex", "By race", "By sex & race (hollow: too few to judge)"]
    for axes, attribute in zip(figure.axes, ATTRIBUTES, strict=True):
        assert_draws(axes, rates[rates["attribute"] == attribute], "group", "selection_rate")
    assert axes.get_xlabel() == "Share for whom hired is 1"
    assert axes.get_xlim()[0] == 0 and axes.xaxis.get_major_formatter()(0.25, 0) == "25%"
    assert_legend(figure, TRAINED)


def test_parity_of_decisions_has_the_error_rates():
    report = audit_decisions(REAL, score="test_score", target="hired", sensitive="sex")
    scales = {
        "selection_rate": "Share for whom test_score is above its median",
        "true_positive_rate": "Selected, of those for whom hired is 1",
        "false_positive_rate": "Selected, of the rest",
    }
    for axes, (rate, scale) in zip(report.plot().axes, scales.items(), strict=True):
        assert_draws(axes, report.parity, "group", rate)
        assert flat(axes.get_xlabel()).startswith(scale)


def test_parity_says_when_it_leaves_groups_out():
    town = np.repeat([f"t{n}" for n in range(23)], np.arange(30, 53))
    table = pd.DataFrame({"town": town, "y": np.arange(len(town)) % 3 == 0})
    report = audit(table, target="y", sensitive="town")
    (axes,) = report.plot().axes
    assert axes.get_title("left") == "By town, 20 of 23 groups"
    kept = report.parity[report.parity["group"].isin(dots_in(axes)["line"])]
    assert np.ptp(kept["selection_rate"]) == np.ptp(report.parity["selection_rate"])
    assert (kept["count"] > 34).sum() == 18
    assert_draws(axes, kept, "group", "selection_rate")


def test_gaps_have_each_tables_own_chance_level(report):
    figure, ratios = report.plot("gaps"), report.gaps.query("metric == @RATIO")
    (axes,) = figure.axes
    assert_draws(axes, ratios, "attribute")
    chance = ratios.set_index(["attribute", "table"])["chance"]
    for dot in dots_in(axes).itertuples():
        (band,) = (bar.get_bbox() for bar in axes.patches if bar.get_bbox().containsy(dot.y))
        assert (band.x0, band.x1) == pytest.approx((chance[dot.line, dot.table], 1))
    assert dashed(axes) == [0.8] and axes.get_xlim() == (0, 1)
    assert_draws(
        report.plot("summary").axes[0], ratios.query("attribute == 'sex & race'"), "attribute"
    )
    assert_legend(figure, TRAINED)


def test_subgroups(report):
    panels = dict(
        zip(report.subgroups["table"].unique(), report.plot("subgroups").axes, strict=True)
    )
    found = report.subgroups.query("table == 'original'")
    assert_draws(panels["original"], found, "subgroup", "selection_rate")
    assert dashed(panels["original"]) == [pytest.approx(REAL["hired"].mean())]
    assert panels["original"].get_title("left") == "The lowest rates: original"
    assert "level" not in panels


def test_proxies(report):
    figure = report.plot("proxies")
    assert titles(figure) == [f"Predicts {name}" for name in ("sex", "hired", "race", "hired")]
    panels = iter(figure.axes)
    for _, rows in report.proxies.groupby("attribute", sort=False):
        for auc in ("sensitive_auc", "outcome_auc"):
            assert_draws(axes := next(panels), rows, "column", auc)
            assert dashed(axes) == [0.5]
    assert [text.get_text() for text in labels_of(figure.axes[0])][:2] == ["(all together)", "club"]
    assert_legend(figure, TRAINED)


def test_fidelity(report):
    names = {
        "univariate": "single columns, on average",
        "bivariate": "pairs of columns, on average",
        "bivariate_worst": "the worst pair",
        "detection_auc": "a classifier's AUC",
    }
    figure, rows = report.plot("fidelity"), with_holdout(report.fidelity, "metric", "holdout")
    rows["name"], (overlaps, detection) = rows["metric"].map(names), figure.axes
    assert_draws(overlaps, rows.query("metric != 'detection_auc'"), "name")
    assert_draws(detection, rows.query("metric == 'detection_auc'"), "name")
    assert (dashed(overlaps), dashed(detection)) == ([], [0.5])
    assert_legend(figure, COPIES)


def test_distributions(report):
    figure, rows = report.plot("distributions"), report.distributions
    (axes,) = figure.axes
    rows_and_holdout = with_holdout(rows, "column", "holdout_overlap", "overlap")
    assert_draws(axes, rows_and_holdout, "column", "overlap")
    worst_first = rows.groupby("column")["overlap"].min()[[t.get_text() for t in labels_of(axes)]]
    assert worst_first.is_monotonic_increasing
    assert_legend(figure, COPIES)


def test_associations(report):
    figure, pairs = report.plot("associations"), report.associations
    starts = [title.split(":")[0] for title in titles(figure)]
    assert starts == ["What parity would remove", "Side effects", "Not meant to change"]
    for axes, kind in zip(figure.axes, ["intended", "side_effect", "unintended"], strict=True):
        rows = pairs[pairs["kind"] == kind].eval("holdout = original + holdout_change")
        rows["name"] = (rows["column"] + " with " + rows["other_column"]).str.removesuffix(
            " with hired"
        )
        moved_most = rows["change"].abs().groupby(rows["name"]).max().nlargest(5).index
        rows = rows[rows["name"].isin(moved_most)]
        before = rows.drop_duplicates("name").assign(table="original").eval("value = original")
        assert_draws(axes, pd.concat([with_holdout(rows, "name", "holdout"), before]), "name")
    assert {axes.get_xlim() for axes in figure.axes} == {(0, axes.get_xlim()[1])}
    assert_legend(figure, TABLES)


def test_downstream(report):
    figure, models = report.plot("downstream"), report.downstream
    models["name"] = models["inputs"].map(MODELS)
    assert titles(figure)[:3] == [f"How even by {name}" for name in ATTRIBUTES]
    assert titles(figure)[3:] == ["Gap in errors by sex", "Gap in errors by race", "How accurate"]
    *even, odds, _, accurate = figure.axes
    assert_draws(
        odds, models.query("attribute == 'sex' and metric == 'equalized_odds_difference'"), "name"
    )
    for axes, attribute in zip(even, ATTRIBUTES, strict=True):
        ratios = models[(models["attribute"] == attribute) & (models["metric"] == RATIO)]
        assert_draws(axes, ratios, "name")
        assert dashed(axes) == [0.8] and axes.get_xlim() == (0, 1)
    assert_draws(accurate, models.query("metric == 'accuracy'"), "name")
    assert_legend(figure, TRAINED)


def test_downstream_groups(report):
    figure = report.plot("downstream_groups")
    rates = report.downstream_groups.query("attribute == 'sex & race'")
    assert titles(figure) == [*MODELS.values()]
    for axes, inputs in zip(figure.axes, MODELS, strict=True):
        assert_draws(axes, rates[rates["inputs"] == inputs], "group", "selection_rate")
    assert_legend(figure, TRAINED)


def curves_in(axes, legend):
    """Each curve's points, under the name that the legend gives its colour."""
    groups = {colour: group for group, colour in keys_of(legend).items()}
    solid = [line for line in axes.lines if line.get_linestyle() == "-"]
    return {groups[to_hex(line.get_color())]: line.get_xydata() for line in solid}


def test_scores(report):
    figure, scores = report.plot("scores"), report.scores
    rows = [(attribute, table) for attribute in ("sex", "race") for table in TRAINED]
    for (attribute, table), panels in zip(rows, np.reshape(figure.axes, (-1, 2)), strict=True):
        legend = panels[-1].get_legend()
        for axes, inputs in zip(panels, MODELS, strict=True):
            title = f"{MODELS[inputs]}, trained on {table}, by {attribute}"
            assert flat(axes.get_title("left")) == title and axes.get_xlabel() == "Score"
            chosen = (scores[["attribute", "table", "inputs"]] == [attribute, table, inputs]).all(
                axis=1
            )
            curves = curves_in(axes, legend)
            assert set(curves) == set(REAL[attribute])
            for group, bands in scores[chosen].groupby("group"):
                above = [bands["share"][i:].sum() for i in range(21)]
                wanted = np.c_[[*bands["score_low"], 1], above]
                np.testing.assert_allclose(curves[group], wanted, atol=1e-12)


def test_score_curves_are_the_shares_that_a_cut_off_selects_and_say_whom_they_omit():
    rng = np.random.default_rng(0)
    town = np.repeat(list("abcdefgh"), np.arange(47, 39, -1))
    table = pd.DataFrame({"town": town, "points": rng.normal(50, 10, len(town))})
    (axes,) = audit_decisions(table, score="points", sensitive="town").plot("scores").axes
    assert axes.get_title("left") == "points, by town, 6 of 8 groups"
    curves = curves_in(axes, axes.get_legend())
    assert sorted(curves) == list("abcdef")
    for group, points in curves.items():
        scores = table["points"][town == group]
        shares = [(scores >= cut).mean() for cut in points[:-1, 0]]
        np.testing.assert_allclose(points[1:-1, 1], shares[1:], atol=1e-12)  # the ends are pooled


def test_thresholds_and_calibration_are_those_of_a_count_by_hand():
    report = audit_decisions(REAL, score="test_score", target="hired", sensitive="sex")
    panels = report.plot("thresholds").axes
    by_hand = {
        "Selected": lambda selected, hired: selected.mean(),
        "True positive rate": lambda selected, hired: selected[hired].mean(),
        "False positive rate": lambda selected, hired: selected[~hired].mean(),
        "Precision": lambda selected, hired: hired[selected].mean(),
    }
    (bands,) = report.plot("calibration").axes
    for sex, people in REAL.groupby("sex"):
        score, hired = people["test_score"].to_numpy(), people["hired"].to_numpy() == 1
        for axes, (name, rate) in zip(panels, by_hand.items(), strict=True):
            cuts, drawn = curves_in(axes, panels[-1].get_legend())[sex].T
            assert (axes.get_xlabel(), axes.get_ylabel()) == ("Cut-off", name) and len(cuts) > 20
            np.testing.assert_allclose(drawn, [rate(score >= cut, hired) for cut in cuts])
        starts = report.calibration.query("group == @sex")["score_low"].to_numpy()
        band = np.searchsorted(starts[1:], score, "right")
        wanted = people.groupby(band)[["test_score", "hired"]].mean()
        np.testing.assert_allclose(curves_in(bands, bands.get_legend())[sex], wanted)


def test_verdicts(report):
    figure, verdicts = report.plot("verdicts"), report.verdicts
    verdicts["name"] = verdicts["inputs"].map(MODELS).fillna("the table itself")
    for axes, attribute in zip(figure.axes, ATTRIBUTES, strict=True):
        assert_draws(axes, verdicts[verdicts["attribute"] == attribute], "name")
        assert dashed(axes) == [0.7] and "(right of the dashed line" in flat(axes.get_xlabel())


def test_amounts_and_adjusted_gaps():
    report = audit(REAL, target="test_score", sensitive="sex", adjust_for="degree")
    panels = report.plot("amounts").axes
    for axes, figure in zip(panels, ["mean", "median", "quartile_4"], strict=True):
        assert_draws(axes, report.amounts, "group", figure)
    assert panels[0].get_xlim() == panels[1].get_xlim() and dashed(panels[2]) == [0.25]
    panels = report.plot("adjusted").axes
    for axes, kind in zip(panels, ["raw", "adjusted"], strict=True):
        assert_draws(axes, report.adjusted[report.adjusted["kind"] == kind], "group")
        assert dashed(axes) == [0] and axes.get_xlim() == panels[0].get_xlim()
        assert ("at equal degree" in flat(axes.get_xlabel())) == (kind == "adjusted")


def test_privacy(report):
    figure, rows = report.plot("privacy"), report.privacy
    rows["name"] = rows["metric"].map(METRICS)
    assert titles(figure) == ["Copies", "Distance", "Closeness", "Membership", "Inference"]
    for axes, metrics in zip(
        figure.axes, [["copies", "near_copies"], ["closest_distance"]], strict=False
    ):
        assert_draws(
            axes, with_holdout(rows[rows["metric"].isin(metrics)], "name", "holdout"), "name"
        )
        assert axes.get_xlim()[0] == 0
    # These yardsticks were not measured on the holdout, so they are lines.
    levels = {"closer_to_original": 0.5, "membership_auc": 0.5, "inference_advantage": 0}
    for axes, (metric, level) in zip(figure.axes[2:], levels.items(), strict=True):
        assert_draws(axes, rows[rows["metric"] == metric], "name")
        assert dashed(axes) == [level]
    assert_legend(figure, COPIES)


def test_privacy_groups(report):
    groups = report.privacy_groups
    for axes, attribute in zip(report.plot("privacy_groups").axes, ATTRIBUTES, strict=True):
        assert_draws(axes, groups[groups["attribute"] == attribute], "group")


@pytest.mark.filterwarnings("error:Glyph")
def test_labels_in_any_script_have_their_letters():
    labels = ["女性", "ひらがな", "여성", "महिला", "பெண்", "หญิง", "ሴት", "أنثى", "נקבה", "ქალი"]
    table = pd.DataFrame({"组": labels * 30, "y": np.arange(300) % 3 == 0})
    figure = audit(table, target="y", sensitive="组").plot()
    assert figure._repr_png_() and {t.get_text() for t in labels_of(figure.axes[0])} == set(labels)


@pytest.mark.parametrize(
    ("section", "reason"), [("privacy", "no synthetic table"), ("scores", "needs a holdout")]
)
def test_an_empty_section_draws_the_reason(section, reason):
    (axes,) = audit(REAL, target="hired", sensitive="sex").plot(section).axes
    assert reason in axes.texts[0].get_text()
