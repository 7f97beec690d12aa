"""A snapshot of the documented names, so that no change to them goes unnoticed.

After a deliberate change, run `python -m tests.test_public_names`. If a line goes, CHANGELOG.md
must say how to upgrade.
"""

import argparse
from pathlib import Path

import fairsynth_edu as fs
from fairsynth_edu._cli.main import COMMANDS
from fairsynth_edu._report.contents import SECTIONS
from fairsynth_edu._tradeoff.sweep import COLUMNS
from fairsynth_edu.course import Course
from tools.reference_pages import parameters_of, public_names

SNAPSHOT = Path(__file__).with_name("public_names.txt")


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


def test_the_public_names_match_the_snapshot():
    assert interface() == SNAPSHOT.read_text("utf-8").splitlines()


if __name__ == "__main__":
    SNAPSHOT.write_text("\n".join(interface()) + "\n", "utf-8")
