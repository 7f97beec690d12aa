"""The page in Chromium: on a phone, on paper, and with labels in other scripts."""

from base64 import b64decode

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from fairsynth_edu import audit, audit_decisions, make_biased_table
from fairsynth_edu._report.contents import SECTIONS

LONG = "STAFF_WHO_SAID_IN_THE_ANNUAL_SURVEY_THAT_THEY_{}_BEEN_TREATED_WELL"
SHEETS = {"A4": (718, 1046), "Letter": (740, 980)}  # in CSS pixels, inside margins of 1 cm
UNFOLD = "document.querySelectorAll('details').forEach((fold) => fold.open = true)"

# Boxes and text that reach outside the screen, and text that spills out of its box.
CUT = """() => [...document.querySelectorAll("main *:not(style)")].filter((box) => {
  if (!box.checkVisibility()) return box.matches("td") && box.textContent;
  const { left, right } = box.getBoundingClientRect();
  const spills = box.clientWidth && box.scrollWidth > box.clientWidth + 1;
  return left < 0 || right > innerWidth + 0.5 || spills;
}).map((box) => box.outerHTML.slice(0, 120))"""

# A PDF does not say where its boxes went. Columns of a sheet's size break by the same rules.
COLUMNS = "main {{columns: {0}px auto; width: {0}px; height: {1}px; column-fill: auto}}"
SPLIT = """(height) => [...document.querySelectorAll("figure, tbody, li, p")].filter((box) => {
  const parts = [...box.getClientRects()];
  const whole = parts.reduce((sum, part) => sum + part.height, 0);
  const split = parts.length > 1;
  return box.matches("tbody") ? split && whole < height : split || whole > height;
}).map((box) => box.outerHTML.slice(0, 120))"""

# Labels that reach outside their drawing or lie on each other, and the smallest letters' size.
LETTERING = """(drawings) => drawings.map((drawing) => {
  document.body.innerHTML = drawing;
  const frame = document.querySelector("svg").getBoundingClientRect();
  const texts = [...document.querySelectorAll("text")];
  const boxes = texts.map((text) => text.getBoundingClientRect());
  const bad = boxes.map((a) =>
    a.left < frame.left - 1 || a.right > frame.right + 1 || a.top < frame.top - 1 ||
    a.bottom > frame.bottom + 1 || boxes.some((b) => a !== b && a.left < b.right - 1 &&
      b.left < a.right - 1 && a.top < b.bottom - 5 && b.top < a.bottom - 5));
  const sizes = texts.map((text) => parseFloat(getComputedStyle(text).fontSize));
  const width = document.querySelector("svg").viewBox.baseVal.width;
  const labels = texts.filter((_, i) => bad[i]).map((text) => text.textContent);
  return [labels, Math.min(...sizes) / width];
})"""


def awkward(rows, seed):
    table = make_biased_table(rows, bias=0.4, random_state=seed)
    sexes = {"Female": LONG.format("HAVE"), "Male": LONG.format("HAVE_NOT")}
    races = dict(zip(sorted(set(table["race"])), ["市场营销部门" * 3, "رجال"], strict=True))
    pay = 2_000_000 * (table["hired"] + table["test_score"] / 40)
    return table.replace(sexes | races).assign(pay=pay)


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """Two reports with awkward labels and wide tables, which have every chapter between them."""
    real, unseen = awkward(300, 0), awkward(200, 1)
    rule = {"criterion": "equalized_odds", "tolerance": {"ratio": 0.8}, "metrics": {"f1": f1_score}}
    reports = {
        "pay": audit(
            real,
            {LONG.format("COPY"): real[::2]},
            holdout=unseen,
            target="pay",
            sensitive="sex",
            adjust_for="degree",
            formula="pay ~ sex * degree + experience",
            secret="club",
            estimator=LogisticRegression(),
            **rule,
        ),
        "score": audit_decisions(
            real, score="test_score", target="hired", sensitive=["sex", "race"], **rule
        ),
    }
    folder = tmp_path_factory.mktemp("pages")
    for name, report in reports.items():
        report.to_html(folder / f"{name}.html")
    text = "".join(path.read_text(encoding="utf-8") for path in folder.iterdir())
    assert all(section.question in text for section in SECTIONS.values())
    return [path.as_uri() for path in folder.iterdir()]


@pytest.mark.parametrize("width", [390, 700])
def test_nothing_is_cut_on_a_narrow_screen(pages, page, width):
    page.set_viewport_size({"width": width, "height": 800})
    for address in pages:
        page.goto(address)
        page.evaluate(UNFOLD)
        assert page.evaluate(CUT) == []
    page.add_style_tag(content="td {white-space: nowrap}")
    assert page.evaluate(CUT)


def test_each_plots_labels_are_whole_and_large_enough_on_a_phone(pages, page):
    page.set_viewport_size({"width": 390, "height": 800})
    images = []
    for address in pages:
        page.goto(address)
        page.evaluate(UNFOLD)
        images += page.evaluate("[...document.images].map(image => [image.src, image.width])")
    page.goto("about:blank")
    found = page.evaluate(LETTERING, [b64decode(src.split(",")[1]).decode() for src, _ in images])
    assert len(found) > 30 and [labels for labels, _ in found if labels] == []
    assert min(size * width for (_, size), (_, width) in zip(found, images, strict=True)) >= 11


@pytest.mark.parametrize("sheet", SHEETS)
def test_nothing_is_cut_in_print(pages, page, sheet):
    width, height = SHEETS[sheet]
    page.set_viewport_size({"width": width, "height": height})
    page.emulate_media(media="print")
    for address in pages:
        page.goto(address)
        assert page.evaluate(CUT) == []
        assert page.locator("details:last-of-type dl").evaluate("list => list.checkVisibility()")
        page.add_style_tag(content=COLUMNS.format(width, height))
        assert page.evaluate(SPLIT, height) == []
    page.add_style_tag(content="* {break-inside: auto !important}")
    assert page.evaluate(SPLIT, height)


def test_the_page_draws_letters_and_not_boxes(page, tmp_path):
    """Boxes look alike whatever they stand for."""
    pictures = []
    for label in ["女性", "男性"]:
        table = pd.DataFrame({"group": [label, "b"] * 40, "y": np.arange(80) % 3 == 0})
        audit(table, target="y", sensitive="group").to_html(tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
        page.evaluate(UNFOLD)
        parts = page.locator("img").first, page.locator(f"td:text-is('{label}')")
        pictures.append([part.screenshot() for part in parts])
    assert all(ours != theirs for ours, theirs in zip(*pictures, strict=True))
