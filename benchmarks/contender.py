"""Fit one synthesizer and sample from it, in a process and an environment of its own.

Usage: python contender.py NAME FOLDER. It reads FOLDER/train.parquet, and writes NAME.parquet and
NAME.json there. Imports are not timed.
"""

import json
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

ROWS = 200_000
Steps = tuple[Callable[[], object], Callable[[], Any]]  # fit, sample


def fairvae(train: pd.DataFrame) -> Steps:
    import torch

    from fairsynth_edu import FairVAE

    torch.optim.AdamW([torch.zeros(1)])  # the first optimiser imports more of torch

    model = FairVAE(target="income", sensitive="sex", device="cpu", random_state=0)
    return lambda: model.fit(train), lambda: model.sample(ROWS)


def tabular_argn(train: pd.DataFrame) -> Steps:
    from mostlyai.engine import TabularARGN

    model = TabularARGN(device="cpu", random_state=0)
    fairness = {"target_column": "income", "sensitive_columns": ["sex"]}
    return lambda: model.fit(train), lambda: model.sample(ROWS, fairness=fairness)


def tab_fair_gdt(train: pd.DataFrame) -> Steps:
    from tabfairgdt import TABFAIRGDT

    numbers = train.select_dtypes("number")
    kinds = {name: "int" if name in numbers else "category" for name in train}
    roles = {"protected_attribute": "sex", "target": "income", "criterion": "dp"}
    model, table = TABFAIRGDT(**roles, dtype_map=kinds, parallel=False, seed=0), train.astype(kinds)
    return lambda: model.fit(table, lamda=1), lambda: model.generate(ROWS)


def tvae(train: pd.DataFrame) -> Steps:
    from ctgan import TVAE

    model, labels = TVAE(), list(train.select_dtypes(exclude="number"))
    model.set_random_state(0)
    return lambda: model.fit(train, labels), lambda: model.sample(ROWS)


CONTENDERS = {
    "FairVAE": fairvae,
    "TabFairGDT": tab_fair_gdt,
    "TabularARGN": tabular_argn,
    "TVAE": tvae,
}


def usage() -> tuple[float, float]:
    """CPU seconds so far and peak megabytes, child processes included."""
    both = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    unit = 1e6 if sys.platform == "darwin" else 1e6 / 1024
    return sum(u.ru_utime + u.ru_stime for u in both), max(u.ru_maxrss for u in both) / unit


def main(name: str, folder: Path) -> None:
    steps, figures = CONTENDERS[name](pd.read_parquet(folder / "train.parquet")), {}
    result: Any = None
    for label, step in zip(("fit", "sample"), steps, strict=True):
        cpu, wall = usage()[0], time.perf_counter()
        result = step()
        figures[f"{label}_cpu_s"] = usage()[0] - cpu
        figures[f"{label}_wall_s"] = time.perf_counter() - wall
    figures |= {"rows_per_cpu_s": ROWS / figures["sample_cpu_s"], "peak_mb": usage()[1]}
    result.to_parquet(folder / f"{name}.parquet")
    (folder / f"{name}.json").write_text(json.dumps(figures))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
