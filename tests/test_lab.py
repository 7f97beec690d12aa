"""The widgets and a lesson, in real JupyterLab."""

import re

import pandas as pd
import pytest
from lab import PATIENCE, picture_changes, run_all, serving, write_notebook
from playwright.sync_api import expect

from fairsynth_edu import make_biased_table
from fairsynth_edu._cli.main import main

pytestmark = pytest.mark.slow

SET_UP = """
import matplotlib.pyplot as plt
from fairsynth_edu import make_biased_table
from fairsynth_edu.widgets import *

table = make_biased_table(800, bias=0.3, random_state=0)
roles = {"target": "hired", "sensitive": ["sex", "race"]}
"""
HOSTILE = r"<img src=x> $a$ \(b\)"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("notebooks")


@pytest.fixture(scope="module")
def address(folder, tmp_path_factory):
    with serving(folder, tmp_path_factory.mktemp("jupyter")) as address:
        yield address


@pytest.fixture
def show(page, folder, address, request):
    """Run these cells in a new notebook, and give their outputs."""

    def run(*cells):
        name = f"{request.node.name}.ipynb"
        write_notebook(folder / name, SET_UP, *cells)
        outputs = run_all(page, address(name))
        expect(outputs).to_have_count(len(cells), timeout=PATIENCE)
        return outputs.all()

    return run


def test_a_lesson_runs_and_its_explorer_moves(page, folder, address):
    assert main(["lessons", str(folder / "course")]) == 0
    outputs = run_all(page, address("course/01_bias.ipynb"))
    explorer = outputs.filter(has=page.get_by_role("slider", name="Rows in the sample"))
    with picture_changes(explorer):
        explorer.get_by_role("slider", name="Rows in the sample").press("End")
    expect(explorer.locator("figcaption")).to_contain_text("All ")


def test_every_kind_of_control_changes_the_picture(show, page):
    bias, proxies, downstream, grid, tradeoff = show(
        "explore_bias(table, **roles)",
        "explore_proxies(table, **roles)",
        "explore_downstream(table, **roles)",
        "explore_gerrymandering(table, **roles)",
        "explore_tradeoff(table, **roles)",
    )
    size = bias.get_by_role("slider", name="Rows in the sample")
    with picture_changes(bias):
        size.press("ArrowRight")
    expect(size).to_have_attribute("aria-valuetext", "300")
    with picture_changes(bias):
        bias.get_by_role("combobox", name="Attribute").press("ArrowDown")
    expect(bias.locator("figcaption")).not_to_contain_text("Female")

    with picture_changes(proxies):
        proxies.get_by_role("checkbox", name="club").press("Space")
    expect(proxies.locator("figcaption")).not_to_contain_text("club")

    with picture_changes(downstream):
        downstream.get_by_role("slider", name="Threshold").drag_to(downstream.get_by_text("Inputs"))

    for explorer, key in (grid, "ArrowLeft"), (tradeoff, "End"):
        explorer.get_by_role("button", name="Fit the model").press("Space")
        expect(explorer.get_by_role("progressbar")).to_be_visible(timeout=PATIENCE)
        with picture_changes(explorer):
            explorer.get_by_role("slider", name="Fairness weight").press(key)
    with picture_changes(grid):
        grid.get_by_role("combobox", name="Penalty").select_option(index=1)


def test_an_error_is_shown_and_text_stays_text(show):
    draw = f"""
def draw(word):
    figure, axes = plt.subplots(figsize=(3, 1))
    axes.barh(["a"], [1 / len(word)])
    return figure, word

slider(draw, [{HOSTILE!r}, "", "fine"], "Word")"""
    renamed = f"table.rename(columns={{'club': {HOSTILE!r}}})"
    words, proxies = show(draw, f"explore_proxies({renamed}, **roles)")
    expect(words.locator("figcaption")).to_have_text(HOSTILE)
    expect(proxies.locator("figcaption")).to_contain_text(HOSTILE)
    expect(proxies.get_by_role("checkbox", name="<img src=x>")).to_be_visible()
    words.get_by_role("slider").press("ArrowRight")
    expect(words.get_by_role("alert")).to_contain_text("ZeroDivisionError", timeout=PATIENCE)
    expect(words.locator("img")).to_have_count(0)
    words.get_by_role("slider").press("ArrowRight")
    expect(words.locator("figcaption")).to_have_text("fine", timeout=PATIENCE)
    expect(words.get_by_role("alert")).to_have_count(0)
    expect(proxies.locator("mjx-container, img:not(.widget-image)")).to_have_count(0)


def test_a_file_goes_through_the_workbench(show, page, folder, tmp_path):
    table = make_biased_table(400, bias=0.4, random_state=1)
    table["hired"] = table["hired"].map({0: "refusé", 1: "accepté"})
    table.to_csv(tmp_path / "staff.csv", index=False, sep=";", encoding="cp1252")
    (tmp_path / "large.csv").write_text("a,b\n" * 3_000_000)
    (folder / "staff_report.html").write_text("earlier work")
    [bench] = show("workbench()")

    def appears(text):
        expect(bench.get_by_text(text)).to_be_visible(timeout=PATIENCE)

    def upload(name):
        with page.expect_file_chooser() as chooser:
            bench.get_by_role("button", name="Upload a file").click()
        chooser.value.set_files(tmp_path / name)

    typed = bench.get_by_role("textbox", name="type its name")
    typed.fill("late.csv")
    typed.press("Enter")
    appears("late.csv does not exist")
    table[:50].to_csv(folder / "late.csv", index=False)
    typed.press("Enter")
    appears("late.csv: 50 rows")

    upload("large.csv")
    appears("That file is over 10 MB")
    upload("staff.csv")
    appears("Encoding: cp1252")
    bench.get_by_role("textbox", name="encoding").fill("cp1252")
    bench.get_by_role("textbox", name="encoding").press("Enter")
    appears("400 rows and 7 columns")

    bench.get_by_role("combobox", name="Target").select_option("hired")
    bench.get_by_role("checkbox", name="accepté").check()
    bench.get_by_role("checkbox", name="sex").check()
    bench.get_by_role("button", name="Fit the model").click()
    expect(bench.get_by_role("progressbar")).to_be_visible(timeout=PATIENCE)
    with picture_changes(bench):
        bench.get_by_role("slider", name="Fairness weight").press("ArrowLeft")

    caption = bench.locator("figcaption").inner_text()
    [on_screen] = re.findall(r"At weight 0.8, the synthetic table's ratio is (\d.\d\d)", caption)
    bench.get_by_role("button", name="Save the table").dblclick()
    appears("Saved 400 rows, made at weight 0.8")
    saved = pd.read_csv(folder / "staff_synthetic.csv")
    assert list(saved) == list(table) and len(saved) == 400
    rates = saved["hired"].eq("accepté").groupby(saved["sex"]).mean()
    assert f"{rates.min() / rates.max():.2f}" == on_screen

    bench.get_by_role("button", name="Save the report").click()
    appears("staff_report.html already exists")
    assert (folder / "staff_report.html").read_text() == "earlier work"
    bench.get_by_role("button", name="Replace it").click()
    appears("Saved the audit")
    appears("Saved 400 rows")
    expect(bench.get_by_role("alert")).to_have_count(0)
    sentence = bench.locator(".sentence").text_content()
    page.goto((folder / "staff_report.html").as_uri())
    assert page.locator(".sentence").text_content() == sentence
    assert re.search(rf"from a ratio of \d\.\d+ to {on_screen}\b", sentence), sentence
