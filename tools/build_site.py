"""Build the site into _docs/ from the notebooks that `tools.run_notebooks` executed."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from fairsynth_edu._course.handouts import lesson_copies
from tools.notebook_page import HEADING, front_matter, linked_to_pages, write_page
from tools.reference_pages import api_page, commands_page
from tools.run_notebooks import EXECUTED, ROOT

PAGES, SITE = ROOT / "_proc" / "pages", ROOT / "_docs"
OWN_QUARTO = ROOT / ".venv-quarto"  # `make quarto` puts it here
NO_QUARTO = (
    "Quarto was not found. Install it from https://quarto.org, or run `make quarto`, which takes "
    "it from conda-forge with micromamba."
)
PRIVATE = (
    "::: {.aside-note}\nThis is a source notebook. Code with a blue edge becomes the library, and "
    "the rest shows it working. Its names are not [public](/reference/api.qmd).\n:::"
)


def quarto_command() -> list[str]:
    if shutil.which("quarto"):
        return ["quarto"]
    if OWN_QUARTO.exists():  # conda-forge's build runs only in its activated environment
        return ["micromamba", "run", "--prefix", str(OWN_QUARTO), "quarto"]
    sys.exit(NO_QUARTO)


def note_for(notebook: Path) -> str:
    if notebook.parts[0] == "lessons":
        return (
            f'::: {{.aside-note}}\n<a href="{notebook.name}" download>Download this lesson</a> to '
            "run it and have your answers checked, after [installing](/index.qmd#install). "
            "The sliders also work on this page, with fewer choices.\n:::"
        )
    return PRIVATE if notebook.parts[0] == "source" else ""


def from_root(name: str) -> str:
    """A Markdown file from the top of the repository, with its links pointed at the site."""
    text = (ROOT / name).read_text(encoding="utf-8")
    text = linked_to_pages(text).replace("](nbs/", "](")
    text = text.replace("](CONTRIBUTING.md", "](contributing.qmd")
    text = re.sub(r"!\[(.+?)\]\((.+?)\)", r'![](\2){fig-alt="\1"}', text, flags=re.DOTALL)
    return HEADING.sub(lambda m: front_matter(title=m[1], subtitle=(m[2] or "").strip()), text)


def stage() -> None:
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
        write_page(source, PAGES / notebook.with_suffix(".qmd"), note_for(notebook))
    written = {
        "index.qmd": from_root("README.md"),
        "contributing.qmd": from_root("CONTRIBUTING.md"),
        "reference/api.qmd": api_page(),
        "reference/commands.qmd": commands_page(),
    }
    for name, text in written.items():
        (PAGES / name).write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--find-quarto", action="store_true", help="only check that it is there")
    arguments, quarto = parser.parse_args(), quarto_command()
    if arguments.find_quarto:
        return
    os.environ["COLUMNS"] = "88"  # the width of the commands' help
    stage()
    subprocess.run([*quarto, "render", "--quiet"], cwd=PAGES, check=True)
    shutil.rmtree(SITE, ignore_errors=True)
    shutil.move(PAGES / "_site", SITE)
    for name, content in lesson_copies(solutions=False).items():
        (SITE / "lessons" / name).write_bytes(content)
    print(f"Built {len(list(SITE.rglob('*.html')))} pages. Open {SITE / 'index.html'}")


if __name__ == "__main__":
    main()
