"""Write the reference for every public name and command, from the code itself."""

import inspect
import io
import re
import textwrap
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from importlib import import_module
from typing import Any

from fairsynth_edu._cli.main import parse
from fairsynth_edu._cli.parsers import COMMANDS
from tools.notebook_page import fenced, front_matter

MODULES = ["fairsynth_edu", "fairsynth_edu.widgets", "fairsynth_edu.course"]
FIRST = ["FairVAE", "audit", "audit_decisions", "AuditReport", "tradeoff", "plot_tradeoff"]
LISTS = ("Parameters", "Attributes", "Returns", "Raises")


def public_names() -> Iterator[tuple[str, Any]]:
    """Every public function and class, each class followed by its own methods and properties."""
    for module in map(import_module, MODULES):
        for name in dict.fromkeys([*(n for n in FIRST if n in module.__all__), *module.__all__]):
            item = getattr(module, name)
            yield f"{module.__name__}.{name}", item
            members = vars(item) if inspect.isclass(item) else {}
            for member in members:
                if not member.startswith("_") and not member.endswith("_request"):
                    yield f"{module.__name__}.{name}.{member}", getattr(item, member)


def parameters_of(item: Any) -> list[inspect.Parameter]:
    """The public parameters with their defaults, and without annotations."""
    found = inspect.signature(item).parameters.values() if callable(item) else []
    public = [p for p in found if p.name != "self" and not p.name.startswith("_")]
    return [p.replace(annotation=p.empty) for p in public]


def call_of(item: Any) -> str:
    """What follows the name in a call; nothing for a property, or a class that users never make."""
    if not inspect.isroutine(item) and not parameters_of(item):
        return ""
    return str(inspect.Signature(parameters_of(item)))


def as_markdown(docstring: str) -> str:
    """A NumPy-style docstring, with its parameters as a definition list."""
    opening, *rest = re.split(r"(?m)^(\w+)\n-{3,}\n", docstring)
    blocks = [opening]
    for title, body in zip(rest[::2], rest[1::2], strict=True):
        blocks.append(f"**{title}**")
        if title not in LISTS:
            code = re.sub(r" *# doctest:.*", "", body)
            blocks.append(fenced(code, "python") if title == "Examples" else body)
            continue
        for term, text in re.findall(r"(?m)^(\S.*)\n?((?: +.*\n?)*)", body):
            name, _, kind = term.partition(" : ")
            blocks.append(f"`{name}` {kind}" + (f"\n: {' '.join(text.split())}" if text else ""))
    return "\n\n".join(blocks)


def api_page() -> str:
    blocks = [front_matter(title="Python", subtitle="Every public name. Any other may change.")]
    for path, item in public_names():
        name = path.removeprefix("fairsynth_edu.")
        level = "##" if path.rpartition(".")[0] in MODULES else "###"
        title = name if level == "##" else f".{name.rpartition('.')[2]}"
        blocks.append(f"{level} `{title}` {{#{name.replace('.', '-')}}}")
        if call := call_of(item):
            lines = textwrap.fill(name + call, 80, subsequent_indent="    ", break_on_hyphens=False)
            blocks.append(fenced(lines, "python"))
        blocks.append(as_markdown(inspect.getdoc(item) or ""))
    return "\n\n".join(blocks)


def help_of(command: str) -> str:
    with redirect_stdout(io.StringIO()) as text, suppress(SystemExit):
        parse([command, "--help"])
    return text.getvalue()


def commands_page() -> str:
    blocks = [
        front_matter(title="Commands", subtitle="What `fairsynth-edu` does from a shell."),
        "An error is printed in words, with exit status 1; a wrong flag gives status 2. "
        "A message names only the flags of the command that is running. A command that is stopped "
        "by Ctrl+C, SIGTERM or SIGHUP leaves no half-written file.",
        "A column's name may differ in case, or in `_`, `-` and spaces, if only one column fits. "
        "Several columns are separate words, or one word with commas. Several synthetic files go "
        "by their names. A flag means what its [Python argument](api.qmd) does.",
    ]
    for command in COMMANDS:
        blocks += [f"## `{command}`", fenced(help_of(command), "{.default}")]
    return "\n\n".join(blocks)
