"""Turn an executed notebook into a Quarto page.

Quarto can read notebooks itself, but any HTML output then makes it load scripts from other hosts.
"""

import base64
import html
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
import yaml

DIRECTIVE = re.compile(r"(?m)^#\| *([\w-]+):? *(.*)\n?")
REVEAL = '<details class="reveal"><summary>Show the result</summary>\n\n{}\n\n</details>'
PICTURE = re.compile(r"!\[(.+?)\]\((.+?)\)", re.DOTALL)
PREDICT = "> **Predict.**"
HEADING = re.compile(r"\A# (.+)\n+(?:> ?((?:.+\n?)+))?")


def front_matter(**fields: object) -> str:
    return f"---\n{yaml.safe_dump(fields, allow_unicode=True)}---\n"


def fenced(text: str, kind: str) -> str:
    """A block whose fence is longer than any run of backticks inside it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{kind}\n{text.rstrip()}\n{fence}"


def linked_to_pages(markdown: str) -> str:
    """Links to notebooks become links to their pages."""
    return re.sub(r"(\]\([\w./]+)\.ipynb", r"\1.qmd", markdown)


def for_quarto(markdown: str) -> str:
    """Quarto would also print a picture's alternative text, as a caption."""
    return PICTURE.sub(r'![](\2){fig-alt="\1"}', linked_to_pages(markdown))


def shown(output: Any, alt: str, picture: Path) -> str:
    """One output as Markdown. A PNG is written to `picture`."""
    data = output.get("data", {"text/plain": output.get("text", "")})
    if "text/html" in data:
        return fenced(f'<div class="output" tabindex="0">{data["text/html"]}</div>', "{=html}")
    if "image/png" in data:
        if not alt:
            raise ValueError(f"The cell that draws {picture} needs a '#| fig-alt:' line.")
        picture.write_bytes(base64.b64decode(data["image/png"]))
        image = f'<img class="plot" src="{picture.name}" alt="{html.escape(alt)}">'
        return fenced(f'<a href="{picture.name}">{image}</a>', "{=html}")  # to enlarge on a phone
    if "text/markdown" in data:
        return str(data["text/markdown"])
    if output.get("name") == "stderr":  # warnings and progress bars hold the builder's paths
        return ""
    text = html.escape(data["text/plain"].rstrip())
    return fenced(f'<pre class="output" tabindex="0">{text}</pre>', "{=html}")


def results_of(cell: Any, stem: Path) -> str:
    alt = dict(DIRECTIVE.findall(cell.source)).get("fig-alt", "").strip('"')
    return "\n\n".join(
        shown(output, alt, stem.with_name(f"{stem.name}_{number}.png"))
        for number, output in enumerate(cell.outputs)
    )


def code_blocks(cell: Any, stem: Path, predicted: bool) -> Iterator[str]:
    """A code cell and its outputs, as its directives ask. A `predicted` result is folded away."""
    options, code = dict(DIRECTIVE.findall(cell.source)), DIRECTIVE.sub("", cell.source)
    if "hide" in options or not code.strip():
        return
    exported = "export" in options or "exports" in options
    summary = options.get("code-summary", "Code" if options.get("code-fold") else "")
    if exported and code.startswith(("import ", "from ")):
        summary = "Imports"
    block = fenced(code, "{.python .exported}" if exported else "python")
    if options.get("echo") != "false":
        yield (
            f"<details><summary>{summary}</summary>\n\n{block}\n\n</details>" if summary else block
        )
    if options.get("output") != "false":
        results = results_of(cell, stem)
        # An explorer reveals nothing until it is moved.
        secret = predicted and results and 'class="frames' not in results
        yield REVEAL.format(results) if secret else results


def read_notebook(source: Path) -> tuple[str, str, list[Any]]:
    """A notebook's title, the summary under it, and the rest as cells."""
    plain = json.loads(source.read_text(encoding="utf-8"))
    cells = nbformat.v4.to_notebook(plain).cells
    heading = HEADING.match(cells[0].source)
    if heading is None:
        raise ValueError(f"{source} must open with a title.")
    cells[0].source = cells[0].source[heading.end() :]
    return heading[1], " ".join((heading[2] or "").replace("\n>", " ").split()), cells


def write_page(source: Path, page: Path, note: str = "") -> None:
    """Write the page, with `note` under its title."""
    title, summary, cells = read_notebook(source)
    number = page.stem.partition("_")[0]
    order = {"order": int(number)} if number.isdigit() else {}
    blocks = [front_matter(title=title, subtitle=summary, **order), note]
    predicted = False
    for i, cell in enumerate(cells):
        if cell.cell_type == "code":
            blocks += code_blocks(cell, page.with_name(f"{page.stem}_{i}"), predicted)
        else:
            predicted = PREDICT in cell.source
            blocks.append(for_quarto(cell.source))
    page.write_text("\n\n".join(filter(None, blocks)) + "\n", encoding="utf-8")
