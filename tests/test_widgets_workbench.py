"""The workbench's steps, driven from Python. test_lab.py drives it in a browser."""

from html import unescape
from pathlib import Path

import pandas as pd
import pytest

from fairsynth_edu import make_biased_table
from fairsynth_edu.widgets import workbench


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FAIRSYNTH_STATIC", raising=False)
    make_biased_table(400, bias=0.4, random_state=0).to_csv("staff.csv", index=False)
    bench = workbench()
    bench.opening.typed.value = '"staff.csv"'
    return bench


def tick(boxes, text, on=True):
    next(box for box in boxes.boxes if box.description == text).value = on


def press(job):
    job.button.click()
    return unescape(job.status.value)


def choose_hiring(bench):
    bench.choosing.target.label = "hired"
    tick(bench.choosing.favourable.children[0], "1")
    tick(bench.choosing.sensitive, "sex")


def test_each_missing_choice_is_named(bench, widget_errors):
    def refusal():
        message = press(bench.job)
        assert isinstance(widget_errors.pop(), ValueError) and not bench.results.children
        return message

    form = bench.choosing
    assert "Choose a target" in refusal()
    form.target.label = "hired"
    assert "Tick the target's favourable values" in refusal()
    tick(form.favourable.children[0], "1")
    assert "at least one sensitive column" in refusal()
    tick(form.sensitive, "hired")
    assert "both target and sensitive" in refusal()
    tick(form.sensitive, "hired", on=False)
    tick(form.sensitive, "test_score")
    for typed in ("1,500", "sixty", ""):
        form.cuts["test_score"].value = typed
        assert "Write plain numbers" in refusal()


def test_a_file_that_cannot_be_read_takes_the_old_table_away(bench, widget_errors):
    bench.opening.typed.value = "absent.csv"
    assert isinstance(widget_errors.pop(), FileNotFoundError)
    assert "absent.csv does not exist" in bench.opening.status.value
    assert not bench.choices.children and not bench.opening.preview.value


def test_reading_options_serve_one_file_only(bench, widget_errors):
    for encoding in ("cp1252", "utf-8"):
        Path(f"{encoding}.csv").write_text("name,n\n<i>Zoë,1\nAl,2\n", encoding=encoding)
    opening = bench.opening
    opening.typed.value = "cp1252.csv"
    assert widget_errors.pop() and opening.options.shown.value
    opening.options.fields["encoding"].value = "cp1252"
    assert "&lt;i&gt;Zoë" in opening.preview.value
    opening.typed.value = "utf-8.csv"
    assert "&lt;i&gt;Zoë" in opening.preview.value


def test_saving_follows_the_slider_and_spares_existing_files(bench, widget_errors):
    choose_hiring(bench)
    press(bench.job)
    [fitted] = bench.results.children
    saving, fitted.rows.value = fitted.files[0], 8000

    def saved_ratio():
        rates = pd.read_csv("staff_synthetic.csv").groupby("sex")["hired"].mean()
        return rates.min() / rates.max()

    assert "Saved 8,000 rows, made at weight 1," in press(saving.job)
    fitted.panel.widgets[0].label = "0"
    assert "already exists" in press(saving.job) and "already exists" in press(saving.job)
    assert saved_ratio() > 0.9
    saving.replace.click()
    assert saved_ratio() < 0.6

    before = Path("staff.csv").read_bytes()
    press(saving.job)
    saving.name.value = "staff.csv"
    saving.replace.click()  # it was offered for another name
    for which, name, message in [
        (0, "staff.csv", "is the input"),
        (0, "nowhere/out.csv", "does not exist"),
        (0, "out", "which format"),
        (0, " ", "Type a name"),
        (1, "report.pdf", "end its name in .html"),
    ]:
        fitted.files[which].name.value = name
        assert message in press(fitted.files[which].job) and widget_errors.pop()
    fitted.rows.value, saving.name.value = 0, "none.csv"
    assert "must be 1 or more" in press(saving.job) and widget_errors.pop()
    assert sorted(path.name for path in Path().iterdir()) == ["staff.csv", "staff_synthetic.csv"]
    assert Path("staff.csv").read_bytes() == before

    tick(bench.choosing.sensitive, "race")
    assert not bench.results.children


def test_an_amount_can_be_favourable_on_either_side(bench):
    form = bench.choosing
    form.target.label = "test_score"
    tick(form.sensitive, "experience")
    form.cuts["experience"].value, form.amount.value = "12, 8", "50"
    models = []
    for side, words, low, high in [("more", "50 or more", 0.7, 1), ("less", "up to 50", 0, 0.3)]:
        form.side.value = side
        press(bench.job)
        sweep = bench.results.children[0].sweep
        assert sweep.scale.endswith(words)
        rates = sweep.rates["original"]
        assert list(rates["group"]) == ["up to 8", "over 8 to 12", "over 12"]
        assert rates["selection_rate"].between(low, high).all()
        models.append(sweep.model)
    assert models[0] is models[1]
