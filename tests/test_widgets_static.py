"""The widgets as a web page with no kernel, on a phone's screen."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from fairsynth_edu import FairVAE, make_biased_table, widgets
from fairsynth_edu._widgets import explore_gerrymandering, explore_tradeoff

pytestmark = pytest.mark.slow

ROLES = {"target": "hired", "sensitive": ["sex", "race"]}
HOSTILE = "</select>\"'><img src=x> $a$"
TABLE = make_biased_table(300, random_state=0)[["sex", "race", "club", "hired"]]
TABLE = TABLE.rename(columns={"club": HOSTILE})


@pytest.fixture(scope="module")
def model():
    return FairVAE(**ROLES, max_epochs=1, random_state=0).fit(TABLE)


@pytest.fixture
def phone(page):
    """Show HTML on a narrow page, and fail on any error in its script."""
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.set_viewport_size({"width": 360, "height": 740})
    yield lambda *parts: page.set_content("<!doctype html>" + "".join(p.data for p in parts))
    assert not errors


@pytest.mark.parametrize("name", [name for name in widgets.__all__ if name.startswith("explore")])
def test_static_frames_are_the_live_views(name, model, page, phone, monkeypatch):
    extra = {"model": model} if "model" in getattr(widgets, name).__annotations__ else {}
    monkeypatch.setattr(explore_tradeoff, "WEIGHTS", (0, 1))
    monkeypatch.setattr(explore_gerrymandering, "ROWS", 1000)
    monkeypatch.delenv("FAIRSYNTH_STATIC", raising=False)
    live = getattr(widgets, name)(TABLE, **ROLES, **extra)
    monkeypatch.setenv("FAIRSYNTH_STATIC", "1")
    phone(getattr(widgets, name)(TABLE, **ROLES, **extra))

    shown, slider = page.locator("figure:visible"), page.get_by_role("slider").last
    before = shown.locator("img").last.get_attribute("src")
    slider.press("Home" if name in ("explore_gerrymandering", "explore_changes") else "End")
    assert shown.locator("img").last.get_attribute("src") != before
    widgets_by_label = {getattr(w, "description", None): w for w in live.widgets}
    label = slider.evaluate("input => input.labels[0].firstChild.textContent")
    widgets_by_label[label].label = slider.get_attribute("aria-valuetext")
    if menu := next((m for m in ("Attribute", "Penalty", "Inputs") if m in widgets_by_label), None):
        page.get_by_role("combobox", name=menu).select_option(index=1)
        widgets_by_label[menu].index = 1
    for picture in shown.locator("img").all():
        assert picture.get_attribute("src") in live.view.value
        assert len(picture.get_attribute("alt")) > 30
    expect(shown.locator("figcaption")).not_to_be_empty()
    assert not Axe().run(page, context=".frames").response["violations"]
    expect(page.locator("img:not(.widget-image)")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_two_sliders_on_a_page_move_apart_and_keep_text(page, phone, monkeypatch):
    def draw(word):
        return TABLE["hired"].plot.hist(figsize=(9, 1)), f"About {word}"

    monkeypatch.setenv("FAIRSYNTH_STATIC", "1")
    first = widgets.slider(draw, ["a", HOSTILE], HOSTILE)
    phone(first, widgets.slider(draw, ["c", "d", "e"], "Other", value="d"), widgets.workbench())
    slider = page.get_by_role("slider", name=HOSTILE)
    slider.press("ArrowRight")
    expect(slider).to_have_attribute("aria-valuetext", HOSTILE)
    expect(page.locator("figcaption:visible")).to_have_text([f"About {HOSTILE}", "About d"])
    expect(page.get_by_role("img", name=f"About {HOSTILE}")).to_be_visible()
    expect(page.get_by_role("note")).to_contain_text("the workbench appears here")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
