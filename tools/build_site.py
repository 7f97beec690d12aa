"""Build the site into _docs/ from the notebooks that `tools.run_notebooks` executed."""

import argparse
import html
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from fairsynth_edu._course.handouts import hosted_setup, lesson_copies, write_missing
from fairsynth_edu._course.settings_file import NAME, read_settings
from tools.notebook_page import HEADING, for_quarto, front_matter, linked_to_pages, write_page
from tools.reference_pages import api_page, commands_page
from tools.run_notebooks import EXECUTED, ROOT
from tools.slides import write_slides

PAGES, SITE = ROOT / "_proc" / "pages", ROOT / "_docs"
OWN_QUARTO = ROOT / ".venv-quarto"  # `make quarto` puts it here
NO_QUARTO = (
    "Quarto was not found. Install it from https://quarto.org, or run `make quarto`, which takes "
    "it from conda-forge with micromamba."
)
HOSTED_BRANCH = "hosted-lessons"  # the Pages workflow puts the folder `hosted` there
EXAMPLE = "See what an audit gives: [an example report](/guides/example_report.html)."
PRIVATE = (
    "This is a source notebook. Code with a blue edge becomes the library, and "
    "the rest shows it working. Its names are not [public](/reference/api.qmd)."
)


def quarto_command() -> list[str]:
    if shutil.which("quarto"):
        return ["quarto"]
    if OWN_QUARTO.exists():  # conda-forge's build runs only in its activated environment
        return ["micromamba", "run", "--prefix", str(OWN_QUARTO), "quarto"]
    sys.exit(NO_QUARTO)


def repository() -> str:
    """The repository's web address, or nothing if it is not set."""
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    address: str = settings["tool"]["fairsynth"]["repository"].rstrip("/").removesuffix(".git")
    if address and not re.fullmatch(r"https://[\w.:-]+(/[\w.~-]+)+", address):
        sys.exit(f"pyproject.toml: repository = {address!r} must be like https://HOST/OWNER/NAME")
    return address


def buttons(lesson: str, address: str) -> str:
    """Colab opens notebooks from GitHub alone."""
    host, _, project = address.removeprefix("https://").partition("/")
    places = {
        "Colab": f"colab.research.google.com/github/{project}/blob/{HOSTED_BRANCH}/{lesson}",
        "Binder": f"mybinder.org/v2/gh/{project}/HEAD?labpath=lessons%2F{lesson}",
    }
    look = "{.btn .btn-sm .btn-outline-primary}"
    links = [f"[Open in {name}](https://{place}){look}" for name, place in places.items()]
    return " ".join(links) + "\n\n" if host == "github.com" else ""


def note_for(notebook: Path, address: str) -> str:
    """What stands under a notebook's title."""
    lesson = (
        f'{buttons(notebook.name, address)}<a href="{notebook.name}" download>Download this lesson'
        "</a> to run it and have your answers checked, after [installing](/index.qmd#install). "
        f"To teach it, open its [slides](/slides/{notebook.stem}.qmd)."
    )
    note = {"lessons": lesson, "source": PRIVATE, "guides": EXAMPLE}.get(notebook.parts[0], "")
    if address:
        note += f" [View the notebook's source]({address}/blob/HEAD/nbs/{notebook.as_posix()})."
    return f"::: {{.aside-note}}\n{note.strip()}\n:::" if note else ""


def from_root(name: str) -> str:
    """A Markdown file from the top of the repository, with its links pointed at the site."""
    text = (ROOT / name).read_text(encoding="utf-8")
    text = for_quarto(text).replace("](nbs/", "](")
    text = text.replace("](CONTRIBUTING.md", "](contributing.qmd")
    return HEADING.sub(lambda m: front_matter(title=m[1], subtitle=(m[2] or "").strip()), text)


def front_page(address: str) -> str:
    text = from_root("README.md").replace("\n## Install\n", f"\n{EXAMPLE}\n\n## Install\n")
    if address:
        text = text.replace("git+URL, with this repository's URL", f"git+{address}")
        text = text.replace("clone of this repository", f"clone of [this repository]({address})")
    return text


def stage(address: str) -> None:
    """Gather every page as Markdown."""
    shutil.rmtree(PAGES, ignore_errors=True)
    skipped = shutil.ignore_patterns("*.ipynb", ".*", "__*")
    shutil.copytree(EXECUTED, PAGES, ignore=skipped)  # with the files that notebooks wrote
    shutil.copytree(ROOT / "nbs", PAGES, ignore=skipped, dirs_exist_ok=True)
    shutil.copy(ROOT / "_quarto.yml", PAGES)
    for page in PAGES.rglob("*.qmd"):
        page.write_text(linked_to_pages(page.read_text(encoding="utf-8")), encoding="utf-8")
    for source in EXECUTED.rglob("*.ipynb"):
        notebook = source.relative_to(EXECUTED)
        write_page(source, PAGES / notebook.with_suffix(".qmd"), note_for(notebook, address))
    (PAGES / "slides").mkdir()
    for source in EXECUTED.glob("lessons/*.ipynb"):
        write_slides(source, PAGES / "slides" / f"{source.stem}.qmd")
    written = {
        "index.qmd": front_page(address),
        "contributing.qmd": from_root("CONTRIBUTING.md"),
        "reference/api.qmd": api_page(),
        "reference/commands.qmd": commands_page(),
    }
    for name, text in written.items():
        (PAGES / name).write_text(text, encoding="utf-8")


def mark_definitions(name: str) -> list[dict[str, str]]:
    """Give each term that a page defines an anchor, and return a search entry for it.

    Quarto indexes whole sections, where a definition counts for less than a passing mention.
    """
    page, entries = PAGES / f"{name}.qmd", dict[str, dict[str, str]]()

    def mark(found: re.Match[str]) -> str:
        term = found[1].split("`")[1] if found[1].startswith("`") else found[1]
        anchor = "term-" + re.sub(r"\W+", "-", term.lower())
        if anchor in entries:
            return found[0]
        text = " ".join(re.sub(r"[`*[]|\]\(.*?\)", "", found[2]).split())
        entries[anchor] = search_entry(f"{name}.html#{anchor}", term, text)
        return f"[]{{#{anchor}}}{found[0]}"

    text = re.sub(r"(?m)^(\S.*)\n: (.+(?:\n  .+)*)", mark, page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8")
    return list(entries.values())


def search_entry(href: str, title: str, text: str) -> dict[str, str]:
    """The search weighs a match in each field, so the title is in all three."""
    fields = {"title": title, "section": title, "text": f"{title}: {html.escape(text)}"}
    return {"objectID": href, "href": href} | fields


def add_to_search(entries: list[dict[str, str]]) -> None:
    """Quarto puts a match in a whole page above those in its parts, unless it has an anchor too."""
    index = SITE / "search.json"
    quartos, pages = json.loads(index.read_bytes()), {e["href"].split("#")[0] for e in entries}
    for entry in quartos:
        if entry["href"] in pages:
            entry["href"] += "#title-block-header"
    index.write_text(json.dumps(entries + quartos), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--find-quarto", action="store_true", help="only check that it is there")
    arguments, quarto = parser.parse_args(), quarto_command()
    if arguments.find_quarto:
        return
    os.environ["COLUMNS"] = "88"  # the width of the commands' help
    address = repository()
    stage(address)
    entries = [*mark_definitions("reference/glossary"), *mark_definitions("reference/api")]
    entries.append(
        search_entry("guides/example_report.html", "Example report", "an audit of Adult")
    )
    done = subprocess.run([*quarto, "render"], cwd=PAGES, capture_output=True, text=True)
    if done.returncode:  # its --quiet would hide the reason too
        sys.exit(done.stderr)
    shutil.rmtree(SITE, ignore_errors=True)
    shutil.move(PAGES / "_site", SITE)
    add_to_search(entries)
    write_missing(SITE / "lessons", lesson_copies(solutions=False))
    if address:
        setup = hosted_setup(address, read_settings(ROOT / NAME))
        write_missing(SITE / "hosted", lesson_copies(solutions=False, setup=setup))
    print(f"Built {len(list(SITE.rglob('*.html')))} pages. Open {SITE / 'index.html'}")


if __name__ == "__main__":
    main()
