"""The built site, in Chromium. `make test-release` builds it first."""

import re
import threading
from functools import partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

SITE = Path(__file__).parents[2] / "_docs"
BUILT = sorted(path.relative_to(SITE).as_posix() for path in SITE.rglob("*.html"))
PAGES = [name for name in BUILT if not name.startswith(("slides/", "site_libs/"))]
LESSONS = [name for name in PAGES if name.startswith("lessons/")]
DECKS = [name.replace("lessons/", "slides/") for name in LESSONS]

# Measuring contrast is most of axe's work, and highlighted code repeats a few styles many times.
# So axe measures the longest visible text of each style, on each stack of backgrounds.
ONE_TEXT_OF_EACH_STYLE = """
(() => {
  const longest = new Map();
  const visit = (element, behind) => {
    const style = getComputedStyle(element);
    const layer = [style.backgroundColor, style.backgroundImage, style.opacity].join();
    const stack = layer === "rgba(0, 0, 0, 0),none,1" ? behind : behind + layer;
    const look = [stack, element.tagName, style.color, style.fontSize, style.fontWeight].join();
    const texts = [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE);
    const length = texts.map((node) => node.data).join("").replace(/\\s/g, "").length;
    if (length > (longest.get(look)?.length ?? 0) && element.checkVisibility()) {
      longest.set(look, { element, length });
    }
    for (const child of element.children) visit(child, stack);
  };
  visit(document.documentElement, "");
  for (const { element } of longest.values()) element.dataset.measured = "";
  const selector = "[data-measured], input, select, textarea";
  axe.configure({ rules: [{ id: "color-contrast", selector }] });
})();
"""

# What is cut by its box or by the screen, must be scrolled to, or is a cell that is not shown.
HIDDEN = """async () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
  for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  const main = document.querySelector("main") ?? document.body;
  return [...main.querySelectorAll("*")].filter((box) => {
    const text = box.textContent.trim();
    if (!box.checkVisibility()) {
      return box.matches("td") && text && box.closest("table").checkVisibility();
    }
    const { left, right, width } = box.getBoundingClientRect();
    const spoken = width < 2 || box.closest("thead")?.clientWidth < 2;  // for screen readers
    if (!text || spoken) return false;
    const clips = getComputedStyle(box).overflowX !== "visible";
    return right > innerWidth + 1 || left < -1 || (clips && box.scrollWidth > box.clientWidth + 1);
  }).slice(0, 3).map((box) => box.outerHTML.slice(0, 200));
}"""

# Each slide's title, its kind, and whether it all lies in view. Only a report may scroll.
SLIDES = """() => Reveal.getSlides().map((slide, place) => {
  Reveal.slide(place);
  const all = (selector) => [...slide.querySelectorAll(selector)];
  const cut = all("div.output:not(:has(.fairsynth-report))").some((box) =>
    box.scrollHeight > box.clientHeight + 1 || box.scrollWidth > box.clientWidth + 1);
  const views = all(".frames figure").filter((view) => view.checkVisibility());
  return {
    title: slide.querySelector("h1, h2").textContent,
    kind: [".beside img", "blockquote", ".results > *"].find((kind) => all(kind).length) ?? "",
    fits: slide.scrollHeight <= 720 && !cut && views.length <= 1,
    notes: slide.querySelector("aside.notes")?.textContent ?? "",
  };
})"""

# The words of a diagram that leave its card or touch other words.
CROWDED = """() => {
  const boxOf = (shape) => shape.getBoundingClientRect();
  const card = boxOf(document.querySelector("rect"));
  const words = [...document.querySelectorAll("text")];
  const touch = (a, b) =>
    a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  return words.filter((text) =>
    boxOf(text).left < card.left || boxOf(text).right > card.right ||
    words.some((other) => other !== text && touch(boxOf(text), boxOf(other)))
  ).map((text) => text.textContent);
}"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site():
    """Served from a subfolder, as on GitHub Pages, so that an absolute link breaks."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=SITE.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{SITE.name}/"
        server.shutdown()


@pytest.fixture(scope="module")
def tab(browser):
    """One tab for every page, so that the site's scripts and styles are compiled once."""
    with browser.new_context() as context:
        yield context.new_page()


@pytest.fixture
def errors(page):
    """What the page throws, or logs as an error, during one test."""
    seen = []
    listeners = {
        "console": lambda message: message.type == "error" and seen.append(message.text),
        "pageerror": lambda error: seen.append(str(error)),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    yield seen
    for event, listener in listeners.items():
        page.remove_listener(event, listener)


def grave_faults(page):
    axe = Axe(f"{Axe().axe_script};{ONE_TEXT_OF_EACH_STYLE}")
    found = axe.run(page, options={"resultTypes": ["violations"], "preload": False})
    return {
        item["id"]: item["nodes"][0]["html"][:200]
        for item in found.response["violations"]
        if item["impact"] in ("serious", "critical")
    }


class Links(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.ids, self.targets = {""}, []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        named = dict(attributes)
        self.ids.add(named.get("id"))
        self.targets += [named[key] for key in ("href", "src") if named.get(key)]


def test_every_notebook_has_a_page():
    notebooks = [
        path for kind in ("*.ipynb", "*.qmd") for path in (SITE.parent / "nbs").rglob(kind)
    ]
    wanted = {path.relative_to(SITE.parent / "nbs").with_suffix(".html") for path in notebooks}
    assert len(LESSONS) == 10
    assert {path.as_posix() for path in wanted if "checkpoint" not in path.name} <= set(PAGES)


def test_no_link_is_broken():
    parsed = {name: Links((SITE / name).read_text("utf-8")) for name in PAGES + DECKS}
    broken = []
    for name, links in parsed.items():
        for target in links.targets:
            if not urlsplit(target).scheme:
                url = urlsplit(urljoin(f"/top/{name}", target))
                path = unquote(url.path).removeprefix("/top/")
                found = not path.startswith("/") and (SITE / path).exists()
                if not found or (path in parsed and unquote(url.fragment) not in parsed[path].ids):
                    broken.append((name, target))
    assert parsed and broken == []


def test_no_page_names_the_machine_that_built_it():
    local = re.compile(rf"{re.escape(str(SITE.parent))}|/tmp/tmp")
    assert [name for name in BUILT if local.search((SITE / name).read_text("utf-8"))] == []


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_clean_accessible_and_fits_a_phone(page, errors, site, name):
    page.goto(site + name)
    assert grave_faults(page) == {}
    assert page.locator("main img:not([alt]), main img[alt='']").count() == 0
    page.set_viewport_size({"width": 390, "height": 700})
    assert page.evaluate(HIDDEN) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert errors == []


@pytest.mark.parametrize(
    "spoil",
    [
        "main pre.output { white-space: pre !important }",
        "main table td:last-child { display: none !important }",
    ],
)
def test_hidden_text_and_a_hidden_column_are_found(page, site, spoil):
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(site + LESSONS[4])
    page.add_style_tag(content=spoil)
    assert page.evaluate(HIDDEN)


def test_a_stacked_table_keeps_its_headings(page, site):
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(site + "guides/teach.html")
    cells = page.locator("table.stacked tbody tr").first.locator("td")
    shown = cells.evaluate_all("cells => cells.map((c) => getComputedStyle(c, '::before').content)")
    assert "Lesson" in shown[0] and "Minutes" in shown[1]


@pytest.mark.parametrize("spoil", ["color = '#ccc'", "background = '#555'", "opacity = 0.2"])
def test_one_faint_word_among_many_is_found(page, site, spoil):
    page.goto(site + LESSONS[0])
    word = page.locator("code span.im:visible").nth(2)
    word.evaluate(f"word => word.style.{spoil}")
    assert list(grave_faults(page)) == ["color-contrast"]


@pytest.mark.parametrize("name", LESSONS[:7])
def test_every_slider_changes_its_picture(page, site, name):
    page.goto(site + name)
    explorers = page.locator(".frames").all()
    assert explorers
    for explorer in explorers:
        for slider in explorer.locator("input[type=range]").all():
            picture = explorer.locator("img:visible").first
            slider.press("Home")
            before = picture.get_attribute("src")
            slider.press("End")
            expect(picture).not_to_have_attribute("src", before)
        assert explorer.locator("input[type=range]").count()


@pytest.mark.parametrize("name", LESSONS)
def test_solutions_are_folded_and_the_download_holds_none(page, site, name):
    page.goto(site + name)
    assert page.locator("details:not([open]) > summary", has_text="Solution").count() >= 3
    with page.expect_download() as download:
        page.get_by_role("link", name="Download this lesson").click()
    text = Path(download.value.path()).read_text("utf-8")
    assert "course.check" in text and "Solution" not in text


@pytest.mark.parametrize("name", LESSONS)
def test_a_lessons_diagrams_can_be_read_on_a_phone(page, site, name):
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(site + name)
    diagrams = page.locator("main img[src$='.svg']")
    shown = diagrams.evaluate_all("all => all.map((each) => [each.src, each.clientWidth])")
    assert shown
    for address, width in shown:
        page.goto(address)
        scale = width / page.evaluate("document.documentElement.viewBox.baseVal.width")
        letters = page.evaluate("getComputedStyle(document.querySelector('text')).fontSize")
        assert scale * float(letters.removesuffix("px")) >= 12
        assert page.evaluate(CROWDED) == []


@pytest.mark.parametrize("name", LESSONS)
def test_the_slides_fit_and_give_each_prediction_its_result(page, errors, site, name):
    page.goto(site + name)
    predictions = page.locator("main blockquote").count()
    page.get_by_role("link", name="slides", exact=True).click()
    page.wait_for_function("window.Reveal?.isReady()")
    slides = page.evaluate(SLIDES)
    kinds = [slide["kind"] for slide in slides]
    assert [slide["title"] for slide in slides if not slide["fits"]] == []
    assert kinds[1] == ".beside img" and "You will learn" in slides[1]["notes"]
    after = [second for first, second in pairwise(kinds) if first == "blockquote"]
    assert after == [".results > *"] * predictions
    assert slides[-1]["title"] == "Discuss" and len(slides[-1]["notes"]) > 200
    assert errors == []


def test_a_report_in_a_lesson_keeps_its_notes_under_their_labels(page, site):
    page.goto(site + "lessons/08_your_own_audit.html")
    expect(page.locator(".scorecard th small").last).to_have_css("display", "block")


def test_the_instructors_notes_open_beside_the_slides(page, site):
    page.goto(f"{site}{DECKS[0]}#/discuss")
    page.wait_for_function("window.Reveal?.isReady()")
    with page.expect_popup() as notes:
        page.keyboard.press("s")
    expect(notes.value.locator(".speaker-controls-notes")).to_contain_text("well within luck")
    notes.value.close()


def test_a_predicted_result_waits_for_a_click(page, site):
    page.goto(site + LESSONS[0])
    histogram = page.get_by_alt_text("even-handed firms")
    expect(histogram).to_be_hidden()
    page.locator("details.reveal", has=histogram).get_by_text("Show the result").click()
    expect(histogram).to_be_visible()


@pytest.mark.parametrize(
    ("words", "first"),
    [
        ("equalized odds", "glossary.html#term-equalized-odds"),
        ("disparate impact", "glossary.html#term-disparate-impact"),
        ("demographic parity", "glossary.html#term-demographic-parity"),
        ("odds gap", "glossary.html#term-odds-gap"),
        ("min ratio", "glossary.html#term-min-ratio"),
        ("min_ratio", "api.html#term-min_ratio"),
        ("example report", "example_report.html"),
    ],
)
def test_search_puts_the_definition_first(page, site, words, first):
    page.goto(site + "index.html")
    page.locator("#quarto-search button").click()
    page.keyboard.insert_text(words)
    link = page.locator(".search-result-link").first.get_attribute("href")
    assert re.sub(r"\?[^#]*", "", link).endswith(first)


@pytest.mark.parametrize("width", [390, 1280])
@pytest.mark.parametrize("words", ["disparate impact", "min_ratio"])
def test_a_search_hit_opens_below_the_header(page, site, words, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(site + "index.html")
    page.locator("#quarto-search button").click()
    page.keyboard.insert_text(words)
    page.locator(".search-result-link").first.click()
    page.wait_for_url("**#term-*")
    term = page.locator("dt:has(:target)")
    expect(term).to_be_in_viewport()
    header = page.locator("#quarto-header").bounding_box()
    assert term.bounding_box()["y"] >= header["height"]


@pytest.mark.parametrize("name", ["index.html", "guides/your_table.html", "guides/decisions.html"])
def test_the_example_report_is_one_click_away(page, site, name):
    page.goto(site + name)
    page.locator("main a[href$='example_report.html']").first.click()
    assert page.url == site + "guides/example_report.html"
