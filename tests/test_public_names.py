"""The public interface, pinned. The list may grow at its end, and never loses a line.

After adding a name, argument, column or flag, run `python -m tests.test_public_names`.
At a release, add the list's length and digest to RELEASES.
"""

import argparse
import re
from hashlib import sha256
from pathlib import Path

import pytest

import fairsynth_edu as fs
from fairsynth_edu._audit.measures import SECTIONS
from fairsynth_edu._cli.main import COMMANDS
from fairsynth_edu._widgets.tradeoff import COLUMNS
from fairsynth_edu.course import Course
from tools.reference_pages import parameters_of, public_names

SNAPSHOT = Path(__file__).with_name("public_names.txt")
RELEASES = {"4445fab": (328, "4539e5ce29bb65defe406bb9caa46431aedcac3f7adabee6524d7b1ae9708a74")}


def signatures():
    for name, item in public_names():
        yield name
        for place, p in enumerate(parameters_of(item)):
            where = "keyword" if p.kind >= p.KEYWORD_ONLY else f"position {place}"
            yield f"{name}: {p}, {where}"


def flags():
    for command, (add_flags, _) in COMMANDS.items():
        parser = argparse.ArgumentParser(add_help=False)
        add_flags(parser)
        for action in parser._actions:
            for flag in action.option_strings or [action.metavar or action.dest]:
                yield f"fairsynth-edu {command} {flag}{' (required)' * action.required}"


def columns():
    table, holdout = (fs.make_biased_table(400, random_state=seed) for seed in (0, 1))
    roles = {"target": "hired", "sensitive": "sex"}
    model = fs.FairVAE(max_epochs=1, **roles).fit(table)
    frames = {"history_": model.history_, "columns_": model.columns_, "make_biased_table": table}
    for name, item in {"FairVAE": model, "course.Course": Course()}.items():
        yield from (f"fairsynth_edu.{name}().{key}" for key in vars(item) if key[0] != "_")
    frames |= {name: fs.load_dataset(name) for name in ("adult", "german_credit")}
    reports = {
        "audit": fs.audit(table, model.sample(400), holdout=holdout, **roles),
        "audit_decisions": fs.audit_decisions(table, score="test_score", **roles),
    }
    for kind, report in reports.items():
        frames |= {f"{kind}().{section}": getattr(report, section) for section in SECTIONS}
        yield from (f"{kind}().to_dict()[{key}]" for key in report.to_dict())
        yield from (f"{kind}().to_dict()[method][{key}]" for key in report.to_dict()["method"])
    for name, frame in frames.items():
        yield f"{name} columns: {', '.join(frame.columns)}"
        if "metric" in frame and len(frame):
            yield f"{name} metrics: {', '.join(sorted(set(frame['metric'])))}"
    yield f"tradeoff columns: {', '.join(COLUMNS)}"


def interface():
    return [*signatures(), *flags(), *columns()]


def pinned():
    return SNAPSHOT.read_text("utf-8").splitlines()


def is_kept(line, offered):
    """Whether a pinned line still holds. A list of columns or metrics may have gained entries."""
    listing = re.fullmatch(r"(.+ (?:columns|metrics): )(.+)", line)
    if listing is None:
        return line in offered
    old = listing[2].split(", ")
    lists = (now.removeprefix(listing[1]) for now in offered if now.startswith(listing[1]))
    return any([name for name in new.split(", ") if name in old] == old for new in lists)


@pytest.fixture(scope="module")
def offered():
    return interface()


def test_every_pinned_line_still_holds(offered):
    assert [line for line in pinned() if not is_kept(line, offered)] == []


def test_everything_public_is_pinned(offered):
    assert sorted(set(offered) - set(pinned())) == []


@pytest.mark.parametrize("release", RELEASES)
def test_the_lines_of_a_release_are_untouched(release):
    length, digest = RELEASES[release]
    assert sha256("".join(f"{line}\n" for line in pinned()[:length]).encode()).hexdigest() == digest


def test_a_list_may_gain_a_column_but_not_lose_or_move_one():
    line = "report columns: a, b"
    assert is_kept(line, ["report columns: a, new, b"])
    assert not any(is_kept(line, [f"report columns: {now}"]) for now in ("a", "b, a", "a, bb"))


if __name__ == "__main__":
    SNAPSHOT.write_text("\n".join(dict.fromkeys([*pinned(), *interface()])) + "\n", "utf-8")
