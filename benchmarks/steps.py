"""Score a plain copy without each of the generator's steps, and with each one alone."""

import argparse
import warnings
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.conclusions import changed_answers
from benchmarks.scoring import score_outcome
from fairsynth_edu import FairVAE, audit, load_dataset, read_table

STEPS: dict[str, dict[str, Any]] = {  # each with what to replace, so as to leave it out
    "constraints": {
        "_encoding.arranging.find_sums": lambda *_: [],
        "_encoding.arranging.find_differences": lambda *_: [],
        "_encoding.arranging.find_residuals": lambda *_: {},
        "_encoding.arranging.masks_of": lambda *_: {},
    },
    "forecasts": {"_model.fitting.fit_forecasts": lambda *_: {}},
    "trees": {"_outcome.trees.Trees.predict": lambda *_: 0},
    "calibration": {"_vae.calibration.Correction.add_to": lambda *_: None},
    "latent": {"_vae.network.LATENT": 0},
}
WITHOUT = {
    "everything": [],
    **{f"without {step}": [step] for step in STEPS},
    "nothing": list(STEPS),
    **{f"only {step}": [other for other in STEPS if other != step] for step in STEPS},
}


def loans(n: int = 3000) -> pd.DataFrame:
    """Simulated mortgages: related amounts, one exact sum, and approval by two cut-offs."""
    rng = np.random.default_rng(0)
    man = rng.random(n) < 0.5
    income = (np.exp(rng.normal(4.3 + 0.25 * man, 0.5)) * 1000).round(-3)
    value = (income**0.7 * np.exp(rng.normal(4.7, 0.25, n))).round(-3)
    loan = (value * rng.beta(8, 3, n)).round(-3)
    passes = (loan / value < 0.85) & (loan / income < 3.5)
    table = pd.DataFrame({"man": man, "income": income, "value": value, "loan": loan})
    approved = rng.random(n) < 0.15 + 0.65 * passes + 0.1 * man
    return table.assign(deposit=value - loan, approved=approved)


def cases() -> Iterator[tuple[str, pd.DataFrame, dict[str, Any], str]]:
    """Each table, its roles, and a query for the rows that could not exist."""
    acs = load_dataset("acs").drop(columns="weight").sample(8000, random_state=0)
    roles: dict[str, Any] = {"target": "income", "sensitive": "sex", "threshold": 50_000}
    yield "acs", acs, roles, "children >= family_size"
    yield "loans", loans(), {"target": "approved", "sensitive": "man"}, "loan + deposit != value"


def split(table: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    train = table.sample(frac=0.7, random_state=seed)
    return train, table.drop(train.index)


def copy_without(
    steps: Collection[str], train: pd.DataFrame, roles: dict[str, Any], n: int, seed: int
) -> pd.DataFrame:
    """A plain copy of `n` rows, made without these steps."""
    with ExitStack() as patches:
        for step in steps:
            for name, replacement in STEPS[step].items():
                patches.enter_context(patch(f"fairsynth_edu.{name}", replacement))
        return FairVAE(**roles, fairness_weight=0, random_state=seed).fit(train).sample(n)


def detection(
    train: pd.DataFrame, holdout: pd.DataFrame, copy: pd.DataFrame, roles: dict[str, Any]
) -> float:
    report = audit(train, copy[: len(train)], holdout=holdout, **roles)
    return float(report.fidelity.set_index("metric")["value"]["detection_auc"])


def measure_wide(file: Path, without: Collection[str], seed: int) -> float:
    """The detection AUC on Communities and crime: 128 columns, of which most are related."""
    train, holdout = split(read_table(file, header=None).rename(columns=str), seed)
    roles = {"target": "127", "sensitive": "7", "bins": {"7": [0.06]}}
    return detection(train, holdout, copy_without(without, train, roles, len(train), seed), roles)


def measure(
    table: pd.DataFrame, roles: dict[str, Any], rule: str, without: Collection[str], seed: int
) -> dict[str, float]:
    train, holdout = split(table, seed)
    target, sensitive = roles["target"], roles["sensitive"]
    copy = copy_without(without, train, roles, 30_000, seed)
    return {
        "detection": detection(train, holdout, copy, roles),
        "signal": score_outcome(train, holdout, copy[:10_000], **roles)["signal_kept"],
        "changed": changed_answers(train, copy, target, sensitive).mean(),
        "impossible": len(copy.query(rule)) / len(copy),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10, help="print the mean of so many")
    parser.add_argument("--wide", type=Path, metavar="FILE", help="UCI's communities.data")
    arguments = parser.parse_args()
    seeds = range(arguments.seeds)
    warnings.simplefilter("ignore")  # they are advice on each table, not figures
    for name, table, roles, rule in cases():
        runs = {
            line: pd.DataFrame(measure(table, roles, rule, without, s) for s in seeds)
            for line, without in WITHOUT.items()
        }
        means = pd.DataFrame({line: run.mean() for line, run in runs.items()}).T
        errors = pd.DataFrame((run - runs["everything"]).sem() for run in runs.values())
        means.loc["standard error of a change"] = errors.median()
        print(f"\n{name}\n{means.round(4).to_string()}", flush=True)
    for line in ("everything", "without forecasts") if arguments.wide else ():
        scores = [measure_wide(arguments.wide, WITHOUT[line], seed) for seed in seeds]
        print(f"wide, {line}: detection {np.mean(scores):.3f}", flush=True)


if __name__ == "__main__":
    main()
