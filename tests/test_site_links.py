"""The site's links: to the repository, which one setting fills, and between its pages."""

import re
from pathlib import Path

import nbformat
import pytest

from tools import build_site

NOTEBOOKS = ["lessons/01_bias.ipynb", "guides/decisions.ipynb", "source/encoding/00_curves.ipynb"]


@pytest.fixture
def outside_links(tmp_path, monkeypatch):
    (tmp_path / "README.md").write_bytes((build_site.ROOT / "README.md").read_bytes())
    monkeypatch.setattr(build_site, "ROOT", tmp_path)

    def links(setting):
        (tmp_path / "pyproject.toml").write_text(f"tool.fairsynth.repository = '{setting}'")
        address = build_site.repository()
        notes = [build_site.note_for(Path(name), address) for name in NOTEBOOKS]
        return set(
            re.findall(
                r"\S*?https://[^\s)]+",
                " ".join([build_site.front_page(address), *notes]).replace("](", " "),
            )
        )

    return links


def test_the_address_fills_the_install_line_the_sources_and_the_buttons(outside_links):
    assert outside_links("") == set()
    assert outside_links("https://github.com/us/course.git") == {
        "https://github.com/us/course",
        "git+https://github.com/us/course",
        "https://colab.research.google.com/github/us/course/blob/hosted-lessons/01_bias.ipynb",
        "https://mybinder.org/v2/gh/us/course/HEAD?labpath=lessons%2F01_bias.ipynb",
        *(f"https://github.com/us/course/blob/HEAD/nbs/{name}" for name in NOTEBOOKS),
    }


def test_another_host_gets_no_buttons_and_a_mistake_is_named(outside_links):
    assert all("example.org" in link for link in outside_links("https://example.org/us/course"))
    with pytest.raises(SystemExit, match="must be like"):
        outside_links("us/course")


def test_the_readme_and_the_sidebar_lead_to_every_page():
    root = build_site.ROOT
    readme, sidebar = ((root / name).read_text("utf-8") for name in ("README.md", "_quarto.yml"))
    linked = set(re.findall(r"\]\(nbs/([^)#]+)", readme))
    pages = {
        path.relative_to(root / "nbs").as_posix()
        for folder in ("lessons", "guides", "reference", "paper")
        for path in (root / "nbs" / folder).iterdir()
        if path.suffix in (".ipynb", ".qmd")
    }
    assert pages <= linked and all((root / "nbs" / name).exists() for name in linked)
    named = {page.replace(".ipynb", ".qmd") for page in pages if not page.startswith("lessons")}
    assert named <= set(re.findall(r"- (\S+\.qmd)", sidebar))


PLACEHOLDER = re.compile(r"(?m)^[A-Z_]{4,}$(?!\n:)|\b(RESULTS|TODO|TBD|FIXME|XXX+|PLACEHOLDER)\b")


def prose_of(page):
    if page.suffix != ".ipynb":
        return page.read_text("utf-8")
    return "\n".join(c.source for c in nbformat.read(page, 4).cells if c.cell_type == "markdown")


def test_no_page_holds_a_placeholder():
    """A line that is one word in capitals is one too, unless the glossary defines it."""
    root = build_site.ROOT
    pages = [*root.glob("*.md"), *root.glob("nbs/**/*.qmd"), *root.glob("nbs/**/[!.]*/*.ipynb")]
    found = {page.name: hit[0] for page in pages if (hit := PLACEHOLDER.search(prose_of(page)))}
    assert pages and found == {}


def test_the_instructors_guide_gives_each_lessons_own_minutes():
    guide = (build_site.ROOT / "nbs/guides/teach.qmd").read_text("utf-8")
    minutes = {
        path.name: re.search(r"About (\d+) minutes", path.read_text("utf-8"))[1]
        for path in (build_site.ROOT / "nbs/lessons").glob("*.ipynb")
    }
    assert dict(re.findall(r"lessons/(\w+\.ipynb)\) \| (\d+)", guide)) == minutes
