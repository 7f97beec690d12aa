"""`slider` and the explorers, driven from Python and checked against the audit."""

import re
import warnings
from functools import partial
from html import unescape

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn.exceptions import NotFittedError

from fairsynth_edu import FairVAE, audit, make_biased_table, tradeoff, widgets
from fairsynth_edu._audit.fairness import parity
from fairsynth_edu._table.errors import InputError, InputWarning, InPython, Option
from fairsynth_edu._tradeoff import comparison
from fairsynth_edu._widgets import explore_gerrymandering, explore_tradeoff, panels

ROLES = {"target": "hired", "sensitive": ["sex", "race"]}
BY_SEX = {"target": "hired", "sensitive": "sex"}
PLANTED = partial(make_biased_table, bias=0.2, intersectional_bias=0.3)
TABLE, HOLDOUT = PLANTED(2000, random_state=0), PLANTED(600, random_state=1)
EXPLORERS = [name for name in widgets.__all__ if name.startswith("explore")]


@pytest.fixture(autouse=True)
def live(monkeypatch):
    """Live widgets, with fewer weights to sweep and a short fit behind each button."""
    monkeypatch.delenv("FAIRSYNTH_STATIC", raising=False)
    monkeypatch.setattr(explore_tradeoff, "WEIGHTS", (0, 1))
    monkeypatch.setattr(explore_gerrymandering, "ROWS", 8000)
    monkeypatch.setitem(FairVAE.__init__.__kwdefaults__, "max_epochs", 1)


@pytest.fixture
def undrawn(monkeypatch):
    """For tests that read only the captions."""
    monkeypatch.setattr(panels, "png_of", lambda figure: (b"", 1, 1))


@pytest.fixture(scope="module")
def model():
    return FairVAE(**ROLES, max_epochs=15, random_state=0).fit(TABLE)


def caption(panel):
    return unescape(re.search("<figcaption.*?>(.*)</figcaption>", panel.view.value)[1])


def choose(panel, label, text):
    """Set a control as a user would, and give the new caption."""
    [widget] = [w for c, w in zip(panel.controls, panel.widgets, strict=True) if c.label == label]
    if hasattr(widget, "boxes"):
        next(box for box in widget.boxes if box.description == text).value = True
    else:
        widget.label = text
    return caption(panel)


def numbers(pattern, text):
    return [float(found) for found in re.findall(pattern.replace("#", r"(\d+\.\d+)"), text)]


def about(*values):
    return pytest.approx(values, abs=0.006)


def bar(value):
    figure = Figure(figsize=(2, 1))
    figure.add_subplot().barh([str(value)], [1])
    return figure


@pytest.mark.parametrize(
    ("values", "start", "texts"),
    [
        (np.arange(0, 0.35, 0.1), 0.3, ["0", "0.1", "0.2", "0.3"]),
        (["age", "pay"], "pay", ["age", "pay"]),
        ((n * 1e6 for n in (1, 2)), 2e6, ["1000000", "2000000"]),
        (pd.Series([[1], [2]], index=[5, 3]), [2], ["[1]", "[2]"]),
    ],
)
def test_slider_takes_any_values(values, start, texts):
    panel = widgets.slider(bar, values, "x", value=start)
    assert [text for text, _ in panel.widgets[0].options] == texts
    assert caption(panel) == f"x = {texts[-1]}"
    assert choose(panel, "x", texts[0]) == f"x = {texts[0]}"


def test_slider_takes_pandas_axes_and_closes_their_figure():
    before = plt.get_fignums()
    panel = widgets.slider(lambda n: (TABLE[n].plot.hist(), f"<{n}>"), ["experience"], "Column")
    assert 'alt="&lt;experience&gt;"' in panel.view.value
    assert plt.get_fignums() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((bar(1), [1], "x"), "draw must be a function, not Figure"),
        ((lambda value: None, [1], "x"), "draw returned NoneType. End it with `return figure`"),
        ((lambda value: plt.Figure().subplots(1, 2), [1], "x"), "draw returned ndarray"),
        ((bar, "abc", "x"), "must be a list"),
        ((bar, [], "x"), "values is empty"),
        ((bar, [2, 3], "x"), "value=1 is not among values. Choose from: 2, 3"),
    ],
)
def test_slider_names_a_mistake(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        widgets.slider(*arguments, value=1)


def test_a_callback_that_raises_is_shown_and_recorded(widget_errors):
    panel = widgets.slider(lambda value: bar(1 / value), [1, 0], "x")
    panel.widgets[0].label = "0"
    assert isinstance(widget_errors.pop(), ZeroDivisionError)
    assert "division by zero" in panel.status.value and not panel.view.value
    assert choose(panel, "x", "1") == "x = 1" and not panel.status.value


PROBLEM = (
    "Too even.",
    ["Try ", Option("fairness_weight", 0.5), "."],
    ["Lower ", Option("min_value_count"), "."],
    InPython("Call pandas."),
)


@pytest.mark.parametrize("kind", [InputError, InputWarning])
def test_an_explorer_names_its_controls_and_a_slider_speaks_python(kind, widget_errors, undrawn):
    def draw(weight):
        if weight and kind is InputError:
            raise kind(*PROBLEM)
        if weight:
            warnings.warn(kind(*PROBLEM), stacklevel=1)
            warnings.warn("Increase max_iter.", stacklevel=1)
        return bar(weight)

    explorer = panels.Panel(lambda w: ([draw(w)], "Text"), [explore_tradeoff.weight_slider()], "")
    slider = widgets.slider(draw, [0, 1], "Fairness weight")
    for panel in (explorer, slider):
        panel.widgets[0].label = "1"
    assert re.sub("<.*?>", "", explorer.status.value) == "Too even. Try “Fairness weight: 0.5”."
    assert "Try fairness_weight=0.5. Lower min_value_count. Call pandas." in slider.status.value
    assert ("max_iter" in slider.status.value) == (kind is InputWarning)
    assert len(widget_errors) == 2 * (kind is InputError)
    widget_errors.clear()


@pytest.mark.filterwarnings("ignore:Glyph")
def test_letters_that_the_font_lacks_do_not_flood_a_slider():
    panel = widgets.slider(bar, ["a", "\U00013000"], "x")
    assert choose(panel, "x", "\U00013000") and not panel.status.value


def test_the_progress_bar_takes_any_stage_and_any_terms(monkeypatch):
    def fit(model, table, show, spending):
        show("vae", {"step": 1, "validation_loss": 0.5})
        show("a new stage", {"step": 1})
        show("another", {})

    monkeypatch.setattr(FairVAE, "_fit", fit)
    shown = {}
    explore_tradeoff.fit_model(comparison.Arguments(table=TABLE, **BY_SEX), shown.__setitem__)
    assert list(shown) == sorted(shown) and 0 < max(shown) < 1
    assert list(shown.values())[1:] == [
        "Learning the columns: epoch 1, loss 0.500",
        "Learning: epoch 1",
        "Learning: epoch 3",
    ]


def test_bias_narrows_to_the_audits_ratio(undrawn):
    panel, widths = widgets.explore_bias(TABLE, **ROLES), []
    for size in ("50", "1,000", "all"):
        text = choose(panel, "Rows in the sample", size)
        widths += np.subtract(numbers("to #, lies", text), numbers("interval, #", text)).tolist()
    assert widths[0] > 2 * widths[1] > 2 * widths[2]
    gaps = audit(TABLE, **ROLES).gaps.query("metric == 'demographic_parity_ratio'")
    for attribute, value in zip(gaps["attribute"], gaps["value"], strict=True):
        assert numbers("ratio of #", choose(panel, "Attribute", attribute)) == about(value)


def test_a_caption_quotes_only_the_groups_that_set_its_ratio(undrawn):
    hidden = (TABLE["hired"] == 0) & (TABLE.index % 4 == 0)
    table = TABLE.assign(sex=TABLE["sex"].astype(object).mask(hidden, "Unknown"))
    panel = widgets.explore_bias(table, **BY_SEX)
    for size in ("300", "all"):
        text = choose(panel, "Rows in the sample", size)
        low, high = numbers("ale #%", text)
        assert "Unknown" not in text and numbers("a ratio of #", text) == about(low / high)
    study = comparison.Arguments(table=table, **ROLES).study(table)
    assert "Lowest is Female" in explore_gerrymandering.grid_view(study, "")[1]


def test_the_choice_of_sample_is_off_only_where_there_is_one_sample(undrawn):
    panel = widgets.explore_bias(TABLE, **ROLES)
    assert caption(panel) != choose(panel, "Which sample", "2")
    for size, off in [("all", True), ("300", False)]:
        choose(panel, "Rows in the sample", size)
        assert panel.widgets[2].disabled == off


def test_proxies_are_found_dropped_and_planted(undrawn):
    table = make_biased_table(2500, bias=0.4, proxy_strength=0.9, random_state=0)
    panel = widgets.explore_proxies(table, **BY_SEX)
    auc = partial(numbers, "with an AUC of #")
    assert auc(caption(panel)) == pytest.approx([0.9], abs=0.03)
    assert "most telling is club" in caption(panel)
    hidden = choose(panel, "Also drop:", "club")
    assert auc(hidden) == pytest.approx([0.5], abs=0.04)
    seeing, blind = numbers("a ratio of #", hidden)
    assert blind > 0.75 and seeing < 0.4
    assert auc(choose(panel, "Strength of an added proxy", "0.7")) == pytest.approx([0.7], abs=0.04)
    certain = choose(panel, "Strength of an added proxy", "1")
    assert auc(certain) == [1] and numbers("a ratio of #", certain)[1] < 0.4


def test_every_column_can_be_dropped(undrawn):
    panel = widgets.explore_proxies(TABLE[["sex", "club", "hired"]], **BY_SEX)
    assert "No column is left" in choose(panel, "Also drop:", "club")


def test_separate_penalties_gerrymander_and_a_joint_one_does_not(model, undrawn):
    panel = widgets.explore_gerrymandering(TABLE, model=model)
    sex, race, both = numbers("# for", caption(panel))  # it opens on the point
    assert min(sex, race) > 0.93 and both < 0.65
    assert "differ by more than chance" in caption(panel)
    joint = choose(panel, "Penalty", "joint: one for their combinations")
    assert min(numbers("# for", joint)) > 0.9
    assert model.intersectional and model.fairness_weight_ == 1


def test_the_grid_follows_a_models_level_and_excluded_groups(undrawn):
    table = TABLE.assign(site=np.random.default_rng(0).choice(["east", "west", "other"], 2000))
    settings = {"level_to": "highest", "exclude_groups": {"site": "other"}, "random_state": 0}
    model = FairVAE(target="hired", sensitive=["sex", "race", "site"], **settings).fit(table)
    panel = widgets.explore_gerrymandering(table, model=model)
    assert "for race alone" in caption(panel) and min(numbers("# for", caption(panel))) > 0.9
    assert min(numbers("# for", choose(panel, "Attributes", "sex & site"))[1:]) > 0.9


def test_downstream_shows_the_audits_figures_and_exposes_fakes(undrawn):
    table, holdout = (make_biased_table(1500, bias=0.3, random_state=seed) for seed in (0, 1))
    shuffled = table.sample(frac=1, random_state=0).reset_index(drop=True)
    fakes = {"A": table.assign(sex=shuffled["sex"]), "B": table.assign(hired=shuffled["hired"])}
    panel = widgets.explore_downstream(table, fakes, holdout=holdout, **BY_SEX)
    report = audit(table, fakes, holdout=holdout, **BY_SEX)
    figures = report.downstream.set_index(["table", "model", "inputs", "metric"])["value"]

    in_table, of_model = numbers("a ratio of #", choose(panel, "Training table", "A"))
    assert in_table > 0.9 and of_model < 0.7
    choose(panel, "Model", "gradient boosting")
    text, key = choose(panel, "Inputs", "without sex"), ("A", "boosting", "without sensitive")
    assert numbers("it has a ratio of #", text) == about(figures[*key, "demographic_parity_ratio"])
    assert f"accuracy of {figures[*key, 'accuracy']:.1%}" in text

    choose(panel, "Model", "logistic regression")
    assert numbers("AUC of #", choose(panel, "Training table", "B"))[0] < 0.7
    assert "no ratio, as nobody is selected" in choose(panel, "Threshold", "0.9")


def test_tradeoff_shows_the_figures_of_the_sweep(model, undrawn):
    panel = widgets.explore_tradeoff(TABLE, holdout=HOLDOUT, model=model)
    sweep = tradeoff(model, TABLE, holdout=HOLDOUT, weights=[0, 1], alternatives=False)
    for _, line in sweep.query("method == 'FairVAE'").iterrows():
        text = choose(panel, "Fairness weight", f"{line['fairness_weight']:g}")
        assert numbers("ratio (?:is|of) #", text) == about(line["table_ratio"], line["model_ratio"])
        assert f"accuracy of {line['accuracy']:.1%}" in text


def test_a_given_model_is_never_scored_on_rows_that_it_saw(model, undrawn):
    assert "Accuracy needs a holdout" in caption(widgets.explore_tradeoff(TABLE, model=model))


def test_the_explorers_take_a_models_person(undrawn):
    table = TABLE[:400].assign(who=np.arange(400)).iloc[np.arange(400).repeat(3)]
    model = FairVAE(**ROLES, person="who", random_state=0).fit(table)
    [_, columns, _] = widgets.explore_changes(table, model=model).widgets
    assert "degree" in str(columns.options) and "who" not in str(columns.options)
    assert "ratio" in caption(widgets.explore_gerrymandering(table, model=model))


def test_a_ratio_that_cannot_be_measured_comes_with_its_reason(model, undrawn):
    few = HOLDOUT.head(40)
    assert "n/a: a ratio needs two groups" in caption(
        widgets.explore_tradeoff(TABLE, holdout=few, model=model)
    )
    assert "too few groups are large" in caption(
        widgets.explore_downstream(TABLE, holdout=few, **BY_SEX)
    )


def test_mistakes_are_named_before_any_fit(model):
    gerrymandering, sweep = widgets.explore_gerrymandering, widgets.explore_tradeoff
    for explore, keywords, message in [
        (widgets.explore_bias, BY_SEX | {"sensitive": "gender"}, "'gender' is not a column"),
        (widgets.explore_proxies, BY_SEX | {"target": "degree"}, "pos_label"),
        (widgets.explore_downstream, BY_SEX | {"synthetic": TABLE}, "holdout is missing"),
        (gerrymandering, BY_SEX, "Name two or more"),
        (gerrymandering, {"model": model, "sensitive": ["sex", "club"]}, "Fit again"),
        (sweep, {}, "Give target and sensitive"),
        (sweep, BY_SEX | {"holdout": TABLE}, "never saw"),
        (sweep, {"model": "model.fairsynth"}, "must be a fitted FairVAE, not str"),
        (sweep, {"model": FairVAE(**ROLES)}, "has not been fitted"),
        (sweep, {"model": model, "target": "club"}, "was fitted for 'hired'"),
        (sweep, {"model": model, "bins": {"experience": [5]}}, "was fitted with None"),
    ]:
        with pytest.raises((TypeError, ValueError, NotFittedError), match=message):
            explore(TABLE, **keywords)


@pytest.fixture(scope="module")
def coded():
    """A small table, and a model that was told how to read two of its columns."""
    table = TABLE[["sex", "race", "experience", "test_score", "hired"]].head(200)
    types = {"experience": "category", "test_score": "identifier"}
    with pytest.warns(UserWarning, match="identifiers"):
        return table, FairVAE(**ROLES, column_types=types, max_epochs=1, random_state=0).fit(table)


@pytest.mark.parametrize("name", EXPLORERS)
def test_polars_frames_show_what_pandas_frames_do(name, coded, undrawn, monkeypatch):
    monkeypatch.setattr(explore_gerrymandering, "ROWS", 500)
    table, model = coded
    if name == "explore_changes":  # its cells need more people
        table = TABLE[table.columns]
    frames = {"holdout": HOLDOUT[table.columns].head(200), "synthetic": table[::2]}
    names = {"explore_downstream": list(frames), "explore_tradeoff": ["holdout"]}.get(name, [])
    roles = {"model": model} if "model" in getattr(widgets, name).__annotations__ else ROLES
    pandas, polars = (
        getattr(widgets, name)(convert(table), **roles, **{n: convert(frames[n]) for n in names})
        for convert in (pd.DataFrame, pl.from_pandas)
    )
    assert polars.view.value == pandas.view.value
    assert ("Female" if name == "explore_changes" else "ratio") in polars.view.value


def test_a_models_column_types_reach_the_audit(coded, undrawn, monkeypatch):
    def prepare(*tables, real=comparison.study_tables, **options):
        studies.append(real(*tables, **options))
        return studies[-1]

    table, model = coded
    studies, holdout = [], HOLDOUT[table.columns]
    monkeypatch.setattr(comparison, "study_tables", prepare)
    widgets.explore_tradeoff(table, model=model)
    tradeoff(model, table, holdout=holdout, weights=[1], alternatives=False)
    kinds = model.columns_.set_index("column")["kind"].to_dict()
    assert kinds["experience"] == "category" and len(studies) == 4
    assert all(study.kinds == kinds for study in studies)


def test_a_slider_measures_only_the_rows_that_it_changed(undrawn, monkeypatch):
    def metric_frame(rows, metric, *rest, real=parity.metric_frame):
        measured.append((rows.name, metric))
        return real(rows, metric, *rest)

    panel, measured = widgets.explore_downstream(TABLE, holdout=HOLDOUT, **ROLES), []
    monkeypatch.setattr(parity, "metric_frame", metric_frame)
    choose(panel, "Threshold", "0.3")
    assert measured == [("holdout", "selection_rate")]


def awkward_table():
    """Numbers for names, a repeated index, blanks, a tiny group, and text that is also markup."""
    table = make_biased_table(300, random_state=2)
    table["sex"] = table["sex"].map({"Female": "<b>$x^$</b>", "Male": "_" + "long name " * 9})
    table.loc[:2, "sex"] = "rare"
    table.loc[3:40, "sex"] = None
    table.loc[100:120, "test_score"] = np.nan
    table["added proxy"] = [f"ID{n}" for n in range(len(table))]
    return table.rename(columns={"sex": 0, "experience": 1}).set_axis([7] * len(table))


@pytest.mark.parametrize("name", EXPLORERS)
def test_every_control_answers_on_an_awkward_table(name, monkeypatch):
    def laid_out(figure):
        with warnings.catch_warnings(action="error", category=UserWarning):
            figure.get_layout_engine().execute(figure)  # it warns if labels leave the plot no room
        return b"", 1, 1

    monkeypatch.setattr(panels, "png_of", laid_out)
    monkeypatch.setattr(explore_gerrymandering, "ROWS", 1000)
    table = awkward_table()
    roles = {"target": "test_score", "threshold": 60, "sensitive": [0, 1], "bins": {1: [10]}}
    panel = getattr(widgets, name)(table, **roles)
    if hasattr(job := panel.children[-1], "button"):
        job.button.click()
        panel = panel.children[-1]
    for widget in panel.widgets:
        pages = [panel.view.value]
        if hasattr(widget, "boxes"):
            widget.boxes[0].value = True
        elif len(widget.options) > 1:
            widget.index = (widget.index + len(widget.options) // 2) % len(widget.options)
        else:
            continue
        assert panel.view.value not in [*pages, ""] or widget.disabled
        assert "<b>" not in panel.view.value and not re.search(r"\bnan\b", caption(panel))
    pd.testing.assert_frame_equal(table, awkward_table())
