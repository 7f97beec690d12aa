"""`slider` and the explorers, driven from Python and checked against the audit."""

import re
import subprocess
import sys
from functools import partial
from html import unescape

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.exceptions import NotFittedError

from fairsynth_edu import FairVAE, audit, make_biased_table, tradeoff, widgets

ROLES = {"target": "hired", "sensitive": ["sex", "race"]}
BY_SEX = {"target": "hired", "sensitive": "sex"}
PLANTED = partial(make_biased_table, bias=0.2, intersectional_bias=0.3)
TABLE, HOLDOUT = PLANTED(3000, random_state=0), PLANTED(2000, random_state=1)


@pytest.fixture(autouse=True)
def live(monkeypatch):
    monkeypatch.delenv("FAIRSYNTH_STATIC", raising=False)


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


def test_importing_the_widgets_does_not_load_torch():
    check = "import sys, fairsynth_edu.widgets; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_bias_narrows_to_the_audits_ratio():
    panel, widths = widgets.explore_bias(TABLE, **ROLES), []
    for size in ("50", "1,000", "all"):
        text = choose(panel, "Rows in the sample", size)
        widths += np.subtract(numbers("to #, lies", text), numbers("interval, #", text)).tolist()
    assert widths[0] > 2 * widths[1] > 2 * widths[2]
    gaps = audit(TABLE, **ROLES).gaps.query("metric == 'demographic_parity_ratio'")
    for attribute, value in zip(gaps["attribute"], gaps["value"], strict=True):
        assert numbers("ratio of #", choose(panel, "Attribute", attribute)) == about(value)


def test_proxies_are_found_dropped_and_planted():
    table = make_biased_table(4000, bias=0.4, proxy_strength=0.9, random_state=0)
    panel = widgets.explore_proxies(table, **BY_SEX)
    auc = partial(numbers, "with an AUC of #")
    assert auc(caption(panel)) == pytest.approx([0.9], abs=0.03)
    assert "most telling is club" in caption(panel)
    hidden = choose(panel, "Also drop:", "club")
    assert auc(hidden) == pytest.approx([0.5], abs=0.04)
    blind, seeing = numbers("a ratio of #", hidden)
    assert blind > 0.75 and seeing < 0.4
    assert auc(choose(panel, "Strength of an added proxy", "0.7")) == pytest.approx([0.7], abs=0.04)
    certain = choose(panel, "Strength of an added proxy", "1")
    assert auc(certain) == [1] and numbers("a ratio of #", certain)[0] < 0.4


def test_every_column_can_be_dropped():
    panel = widgets.explore_proxies(TABLE[["sex", "club", "hired"]], **BY_SEX)
    assert "No column is left" in choose(panel, "Also drop:", "club")


def test_separate_penalties_gerrymander_and_a_joint_one_does_not(model):
    panel = widgets.explore_gerrymandering(TABLE, model=model)
    sex, race, both = numbers("# for", choose(panel, "Fairness weight", "1"))
    assert min(sex, race) > 0.93 and both < 0.65
    assert "differ by more than chance" in caption(panel)
    joint = choose(panel, "Penalty", "joint: one for their combinations")
    assert min(numbers("# for", joint)) > 0.9
    assert model.intersectional and model.fairness_weight_ == 1


def test_downstream_shows_the_audits_figures_and_exposes_fakes():
    table, holdout = (make_biased_table(4000, bias=0.3, random_state=seed) for seed in (0, 1))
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


def test_tradeoff_shows_the_figures_of_the_sweep(model):
    panel = widgets.explore_tradeoff(TABLE, holdout=HOLDOUT, model=model)
    sweep = tradeoff(model, TABLE, holdout=HOLDOUT, weights=[0.4, 1], alternatives=False)
    for _, line in sweep.query("method == 'FairVAE'").iterrows():
        text = choose(panel, "Fairness weight", f"{line['fairness_weight']:g}")
        assert numbers("ratio (?:is|of) #", text) == about(line["table_ratio"], line["model_ratio"])
        assert f"accuracy of {line['accuracy']:.1%}" in text


def test_a_given_model_is_never_scored_on_rows_that_it_saw(model):
    assert "Accuracy needs a holdout" in caption(widgets.explore_tradeoff(TABLE, model=model))


def test_a_ratio_that_cannot_be_measured_comes_with_its_reason(model):
    few = HOLDOUT.head(40)
    assert "n/a: a ratio needs two groups" in caption(
        widgets.explore_tradeoff(TABLE, holdout=few, model=model)
    )
    assert "too few groups are large" in caption(
        widgets.explore_downstream(TABLE, holdout=few, **BY_SEX)
    )


def test_mistakes_are_named_before_any_fit(model):
    gerrymandering, sweep = widgets.explore_gerrymandering, widgets.explore_tradeoff
    for explore, arguments, message in [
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
            explore(TABLE, **arguments)


def awkward_table():
    """Numbers for names, a repeated index, blanks, a tiny group, and text that is also markup."""
    table = make_biased_table(500, random_state=2)
    table["sex"] = table["sex"].map({"Female": "<b>$x^$</b>", "Male": "_" + "long name " * 9})
    table.loc[:2, "sex"] = "rare"
    table.loc[3:40, "sex"] = None
    table.loc[100:120, "test_score"] = np.nan
    table["added proxy"] = [f"ID{n}" for n in range(len(table))]
    return table.rename(columns={"sex": 0, "experience": 1}).set_axis([7] * len(table))


@pytest.mark.parametrize("name", [name for name in widgets.__all__ if name.startswith("explore")])
@pytest.mark.filterwarnings("error:constrained_layout")
def test_every_control_answers_on_an_awkward_table(name):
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
        assert panel.view.value not in [*pages, ""] or widget.description == "Which sample"
        assert "<b>" not in panel.view.value and not re.search(r"\bnan\b", caption(panel))
        assert "layout" not in panel.status.value
    pd.testing.assert_frame_equal(table, awkward_table())
