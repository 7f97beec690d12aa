"""Turn an executed lesson into slides, for Quarto's reveal.js.

A slide is made of each diagram, table and prediction, of the outputs of each cell that is marked
`#| slide: Its title`, and of the closing sections. The prose around them becomes the notes.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tools.notebook_page import (
    DIRECTIVE,
    PICTURE,
    PREDICT,
    for_quarto,
    front_matter,
    read_notebook,
    results_of,
)

SHOWN_WHOLE = ("What this does not show", "Discuss")
REVEAL_JS = {
    # Other themes and MathJax load files from outside hosts.
    "theme": ["default", "../site/slides.scss"],
    "html-math-method": "mathml",
    "width": 1280,
    "height": 720,
    "tbl-colwidths": False,
    "slide-number": True,
    "auto-stretch": False,
    "menu": False,
}


@dataclass
class Slide:
    title: str
    body: str
    notes: list[str] = field(default_factory=list)

    def markdown(self) -> str:
        notes = "\n\n".join(["::: notes", *self.notes, ":::"]) if self.notes else ""
        return f"## {self.title}\n\n{self.body}\n\n{notes}"


def parts_of(cells: list[Any], page: Path) -> Iterator[str | Slide]:
    """The lesson's paragraphs, and a slide for each marked cell."""
    for number, cell in enumerate(cells):
        if cell.cell_type == "markdown":
            prose = re.sub(r"<details>.*</summary>|</details>", "", cell.source)
            yield from filter(None, re.split(r"\n\n+", prose.strip()))
        elif title := dict(DIRECTIVE.findall(cell.source)).get("slide"):
            results = results_of(cell, page.with_name(f"{page.stem}_{number}"))
            yield Slide(title, f"::: results\n{results}\n:::")


def beside(paragraphs: list[str], picture: str) -> str:
    words = "\n\n".join(paragraphs)
    picture = for_quarto(picture).replace("](", "](../lessons/")
    return f":::: beside\n\n::: words\n{words}\n:::\n\n{picture}\n\n::::"


def section_slides(title: str, parts: list[str | Slide]) -> list[Slide]:
    """Prose goes into the notes of the slide before it, or else of the section's first."""
    slides, opening = list[Slide](), list[str]()
    for part in parts:
        if isinstance(part, Slide):
            slides.append(part)
        elif PICTURE.match(part):
            slides.append(Slide(title, beside(opening, part)))
            opening = []
        elif part.startswith((PREDICT, "| ")) or (title in SHOWN_WHOLE and not slides):
            slides.append(Slide(title, part))
        else:
            (slides[-1].notes if slides else opening).append(part)
    if slides:
        slides[0].notes[:0] = opening
    return slides


def write_slides(source: Path, page: Path) -> None:
    title, question, cells = read_notebook(source)
    sections: list[tuple[str, list[str | Slide]]] = [(question, [])]
    for part in parts_of(cells, page):
        if isinstance(part, str) and part.startswith("## "):
            sections.append((part.removeprefix("## "), []))
        else:
            sections[-1][1].append(part)
    slides = [slide.markdown() for section in sections for slide in section_slides(*section)]
    subtitle = "Arrow keys move through the slides. S opens the instructor's notes."
    top = front_matter(title=title, subtitle=subtitle, search=False, format={"revealjs": REVEAL_JS})
    page.write_text("\n\n".join([top, *slides]) + "\n", encoding="utf-8")
