"""Simulate how often the audit finds a planted leak, and how often it cries wolf.

python -m benchmarks.disclosure [alarms] [leaks] [holdouts] [members] [speed]
"""

import resource
import sys
import time
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from fairsynth_edu import FairVAE, load_dataset, make_biased_table
from fairsynth_edu._audit.disclosure.leaks import (
    measure_privacy,
    measure_privacy_groups,
    measure_risky_rows,
)
from fairsynth_edu._audit.findings.exposure import SIGNS_OF_A_LEAK
from fairsynth_edu._audit.study.checked import Study
from fairsynth_edu._audit.study.inputs import prepare

ADULT: dict[str, Any] = {"target": "income", "sensitive": ["sex", "race"], "pos_label": ">50K"}
HIRING = {"target": "hired", "sensitive": ["sex", "race"]}
dataset = cache(load_dataset)


def survey(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Fifteen questions with five answers each, which share one cause."""
    answers = rng.normal(size=(rows, 1)) + 1.5 * rng.normal(size=(rows, 15))
    labels = np.array(list("abcde"))[np.digitize(answers, [-1.5, -0.5, 0.5, 1.5])]
    return pd.DataFrame(labels).add_prefix("q")


def payroll(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Few columns, among them a date, and an amount with blanks."""
    pay, days = rng.lognormal(10.8, 0.4, rows).round(), rng.integers(0, 8000, rows)
    columns = {
        "sex": rng.choice(["F", "M"], rows),
        "team": rng.choice(list("abcd"), rows),
        "pay": np.where(rng.random(rows) < 0.05, np.nan, pay),
        "start": pd.Timestamp("2000-01-01") + pd.to_timedelta(days, "D"),
        "promoted": rng.random(rows) < pay / 150_000,
    }
    return pd.DataFrame(columns)


TABLES: dict[str, tuple[Callable[[int, Any], pd.DataFrame], dict[str, Any]]] = {
    "adult": (
        lambda rows, rng: dataset("adult").sample(rows, random_state=rng),
        ADULT | {"secret": "occupation"},
    ),
    "acs": (
        lambda rows, rng: dataset("acs").sample(rows, random_state=rng),
        {"target": "income", "threshold": 50_000, "sensitive": ["sex", "race"], "secret": "tenure"},
    ),
    "survey": (survey, {"target": "q0", "sensitive": "q1", "pos_label": "a", "secret": "q2"}),
    "payroll": (payroll, {"target": "promoted", "sensitive": "sex", "secret": "team"}),
    "applicants": (
        lambda rows, rng: make_biased_table(rows, random_state=rng),
        HIRING | {"secret": "degree"},
    ),
}


def with_noise(rows: pd.DataFrame, scale: float, rng: np.random.Generator) -> pd.DataFrame:
    """Every amount and date moved by this many of its column's interquartile ranges."""
    moved = {
        str(name): cells + scale * rng.normal(size=len(rows)) * spread
        for name, cells in rows.select_dtypes(["number", "datetime"]).items()
        if cells.nunique() > 2
        for spread in [cells.quantile(0.75) - cells.quantile(0.25)]
    }
    return rows.assign(**moved)


def one_cell_redrawn(rows: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """In each row, a random column takes another row's value."""
    which = rng.integers(rows.shape[1], size=(len(rows), 1)) == np.arange(rows.shape[1])
    return rows.mask(which, rows.sample(frac=1, random_state=rng).set_axis(rows.index))


LEAKS: dict[str, Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]] = {
    "exact": lambda rows, _: rows,
    "0.1% noise": lambda rows, rng: with_noise(rows, 0.001, rng),
    "2% noise": lambda rows, rng: with_noise(rows, 0.02, rng),
    "a cell redrawn": one_cell_redrawn,
}


def draw(kind: str, rows: int, unseen: int, rng: np.random.Generator) -> list[Any]:
    """An original, as many fresh rows, and a holdout or `None`."""
    pool = TABLES[kind][0](2 * rows + unseen, rng).reset_index(drop=True)
    return [pool[:rows], pool[rows : 2 * rows], pool[2 * rows :] if unseen else None]


def raised(study: Study, table: str) -> dict[str, bool]:
    found = {check.__name__: bool(list(check(study, table))) for check in SIGNS_OF_A_LEAK}
    return {"any": any(found.values())} | found


def alarms(trials: int = 20) -> pd.DataFrame:
    """Fresh real rows as the copy: the share of tables with each finding, and the coverage."""
    lines, rng = [], np.random.default_rng(0)
    for kind, (_, roles) in TABLES.items():
        for rows, unseen in [(100, 100), (300, 60), (1000, 1000), (1000, 0), (3000, 300)] * trials:
            original, fresh, holdout = draw(kind, rows, unseen, rng)
            study = prepare(original, fresh, holdout=holdout, **roles)
            line: dict[str, object] = {"table": kind, **raised(study, "synthetic")}
            figures = measure_privacy(study).set_index("metric")
            truths = {"membership_auc": 0.5, "inference_advantage": 0} if unseen else {}
            for metric, truth in truths.items():
                line[metric] = figures["low"][metric] <= truth <= figures["high"][metric]
            lines.append(line | {"risky_rows": len(measure_risky_rows(study)) / rows})
    each = pd.DataFrame(lines).set_index("table").astype(float)
    return pd.concat([each, each.rename(lambda _: "all")]).groupby("table", sort=False).mean()


def leaks(trials: int = 10) -> pd.DataFrame:
    """A tenth of the copy is real rows: how often that is found, and which rows are listed."""
    lines, rng = [], np.random.default_rng(1)
    for kind, (_, roles) in TABLES.items():
        for rows, unseen in [(2000, 2000), (2000, 200), (2000, 0), (300, 300)] * trials:
            original, fresh, holdout = draw(kind, rows, unseen, rng)
            n = rows // 10
            copies = {
                name: pd.concat([leak(original, rng)[:n], fresh[n:]])
                for name, leak in LEAKS.items()
                if kind != "survey" or "noise" not in name
            }
            study = prepare(original, copies, holdout=holdout, **roles)
            for name in copies:
                risky = measure_risky_rows(study).query("table == @name")["position"]
                case = {"table": kind, "leak": name, "rows": f"{rows}+{unseen}"}
                listed = {"recall": (risky < n).sum() / n, "precision": (risky < n).mean()}
                lines.append(case | raised(study, name) | listed)
    return pd.DataFrame(lines).groupby(["table", "leak", "rows"], sort=False).mean()


def holdouts(trials: int = 5) -> pd.DataFrame:
    """The copy is the holdout: the share of tables with `holdout_overlap`."""
    lines, rng = [], np.random.default_rng(2)
    for kind, (_, roles) in TABLES.items():
        for rows, unseen in [(300, 300), (2000, 200)] * trials:
            original, _, holdout = draw(kind, rows, unseen, rng)
            copies = {name: leak(holdout, rng) for name, leak in LEAKS.items()}
            study = prepare(original, copies, holdout=holdout, **roles)
            called = {name: raised(study, name)["holdout_overlap"] for name in copies}
            lines.append({"table": kind, **called})
    return pd.DataFrame(lines).groupby("table", sort=False).mean()


def members(trials: int = 5) -> pd.DataFrame:
    """The membership AUC of our own copies of Adult, and of columns drawn one by one."""
    lines = []
    for rows in (300, 1000):
        for seed in range(trials):
            rng = np.random.default_rng(seed)
            original, fresh, holdout = draw("adult", rows, rows, rng)
            model = FairVAE(target="income", sensitive="sex", random_state=seed).fit(original)
            other = FairVAE(target="income", sensitive="sex", random_state=seed).fit(fresh)
            columns = {name: rng.choice(cells, 10 * rows) for name, cells in original.items()}
            copies = {
                "FairVAE": model.sample(rows),
                "FairVAE, ten times the rows": model.sample(10 * rows),
                "column by column, ten times the rows": pd.DataFrame(columns),
                "FairVAE of other people, ten times the rows": other.sample(10 * rows),
            }
            study = prepare(original, copies, holdout=holdout, **ADULT)
            aucs = (
                measure_privacy(study)
                .query("metric == 'membership_auc'")
                .set_index("table")["value"]
            )
            lines += [{"rows": rows, "copy": t, "auc": aucs[t]} | raised(study, t) for t in copies]
    figures = {"auc": ["median", "min", "max"], "members_exposed": "sum", "rows_copied": "sum"}
    return pd.DataFrame(lines).groupby(["rows", "copy"], sort=False).agg(figures)


def speed() -> pd.DataFrame:
    """CPU seconds for the three sections and the findings, and the process's peak memory."""
    train, test, rng = (
        dataset("adult", split="train"),
        dataset("adult", split="test"),
        np.random.default_rng(0),
    )
    copy = FairVAE(target="income", sensitive="sex", random_state=0).fit(train).sample(len(train))

    def stretched(rows: pd.DataFrame, n: int) -> pd.DataFrame:
        return with_noise(rows.sample(n, replace=True, random_state=rng), 0.1, rng)

    lines = []
    for n in (len(train), 1_000_000):
        tables = [train, copy, test]
        if n > len(train):
            tables = [stretched(train, n), stretched(copy, n), stretched(test, n // 4)]
        study = prepare(*tables[:2], holdout=tables[2], **ADULT)
        before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
        found = raised(study, "synthetic")
        _ = measure_privacy(study), measure_privacy_groups(study), measure_risky_rows(study)
        seconds, peak = (
            time.process_time() - start,
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        )
        auc = measure_privacy(study).set_index("metric")["value"]["membership_auc"]
        memory = {"GB before": before / 2**20, "GB after": peak / 2**20}
        lines.append({"rows": n, "seconds": seconds, **memory, "auc": auc, "any": found["any"]})
    return pd.DataFrame(lines)


def main() -> None:
    warnings.simplefilter("ignore")
    parts: list[Callable[[], pd.DataFrame]] = [alarms, leaks, holdouts, members, speed]
    for part in parts:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            print(f"{part.__doc__}\n{part().round(3).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
