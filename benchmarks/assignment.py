"""Issue the assignment to a made-up class, answer it with the audit, and grade it.

python -m benchmarks.assignment [STUDENTS]
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from fairsynth_edu import audit, read_table
from fairsynth_edu._course.assignment import read_keys
from fairsynth_edu._course.cases import GROUPS, VENDORS
from fairsynth_edu._course.grading import OUT_OF, mark

COMMAND = "import sys; from fairsynth_edu._cli.main import main; sys.exit(main())"


def model_answers(home: Path) -> dict[str, Any]:
    """What the public audit finds in one student's folder. It never sees the key."""
    original, holdout = read_table(home / "original.csv"), read_table(home / "holdout.csv")
    whole = audit(original, target="hired", sensitive=list(GROUPS))

    def lowest(attributes: list[str]) -> Any:
        rows = whole.parity[whole.parity["attribute"].isin(attributes)]
        return rows.sort_values("selection_rate").iloc[0]

    group = lowest(list(GROUPS))
    subgroup = lowest([" & ".join(name for name in GROUPS if name != group["attribute"])])
    question = {"target": "hired", "sensitive": group["attribute"]}
    alone = audit(original, **question)
    proxies = alone.proxies[alone.proxies["column"].isin(list(original))]

    copies = {name: read_table(home / f"{name}.csv") for name in VENDORS}
    report = audit(original, copies, holdout=holdout, **question)

    def by_copy(section: pd.DataFrame, metric: str) -> "pd.Series[float]":
        return section[section["metric"] == metric].groupby("table")["value"].mean()[VENDORS]

    models = report.downstream
    useless = by_copy(models, "auc").idxmin()
    return {
        "group": group["group"],
        "ratio": float(alone.summary.set_index("metric")["value"]["demographic_parity_ratio"]),
        "proxy": proxies.set_index("column")["sensitive_auc"].idxmax(),
        "subgroup": subgroup["group"],
        "subgroup_rate": float(subgroup["selection_rate"]),
        "still_biased": by_copy(models, "demographic_parity_ratio").drop(useless).idxmin(),
        "useless": useless,
        "leaking": by_copy(report.privacy, "copies").idxmax(),
    }


def answered(notebook: Path, answers: dict[str, Any]) -> str:
    """The notebook, with these answers typed in."""

    def typed(gap: re.Match[str]) -> str:
        return f"{gap[1]}{answers[gap[2]]!r}" if gap[2] in answers else gap[0]

    content = json.loads(notebook.read_bytes())
    for cell in content["cells"]:
        cell["source"] = re.sub(r'(answers\["(\w+)"\] = )\.\.\.', typed, cell["source"])
    return json.dumps(content)


def timed(*words: str | Path) -> None:
    before = os.times()
    subprocess.run([sys.executable, "-c", COMMAND, *words], check=True, capture_output=True)
    _, _, user, system, clock = np.subtract(os.times(), before)
    print(f"{words[0]}: {user + system:.1f} CPU seconds, {clock:.1f} on the clock", flush=True)


def main(students: int) -> None:
    with TemporaryDirectory() as scratch:
        roster, folder = Path(scratch) / "roster.csv", Path(scratch) / "audit"
        roster.write_text("name,id\n" + "".join(f"Student {n},s{n}\n" for n in range(students)))
        timed("assignment", roster, folder)
        answers = {}
        for notebook in folder.glob("students/*/*.ipynb"):
            found = model_answers(notebook.parent)
            answers[notebook.parent.name] = {name: str(answer) for name, answer in found.items()}
            (folder / "hand_in" / notebook.name).write_text(answered(notebook, found))
        timed("grade", folder)
        own, keys = pd.read_csv(folder / "grades.csv")["score"], read_keys(folder)
    print(f"Model answers: {(own == OUT_OF).sum()} of {students} have all {OUT_OF} marks.")
    others = [mark(answers[a], keys[b]["answers"])[0] for a in keys for b in keys if a != b]
    print(
        f"Another's answers, in {len(others)} pairs: mean {np.mean(others):.1f}, highest "
        f"{max(others)}, and {np.mean(np.array(others) < OUT_OF / 2):.1%} under half marks."
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 40)
