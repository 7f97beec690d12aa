"""Leave each of the generator's refinements out in turn, and score a plain copy without it."""

import argparse
import warnings
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch

from benchmarks.scoring import score_outcome
from fairsynth_edu import FairVAE, audit, load_dataset

WITHOUT: dict[str, tuple[str, Callable[..., Any]] | None] = {
    "nothing": None,
    "averaged weights": ("torch.Tensor.lerp_", lambda kept, new, _: kept.copy_(new)),
    "linear head start": ("generator.set_trends", lambda *_: None),
    "impossible pairs": ("calibration.ruled_out", lambda seen, _: seen < 0),
    "matched shares": ("calibration.match_shares", lambda _, wanted: torch.zeros_like(wanted)),
    "corrected pairs": ("calibration.correct_pairs", lambda *_: {}),
    "rules between amounts": ("schema.find_rules", lambda _, rows, *__: ([], [], rows.codes)),
    "trees": ("scores.fit_trees", lambda inputs, _, __, n: no_trees(len(inputs.owner), n)),
    "second ridge": ("scores.reweighted", lambda _, __, first, ___: first),
    "group's own effect": ("outcome.set_group_effects", lambda *_: None),
    "leaning tiers": (
        "generator.find_tilts",
        lambda _, real, __: np.zeros(real.codes[0].max() + 1),
    ),
}


def no_trees(codes: int, trees: int) -> tuple[Any, Any]:
    return np.ones((codes, trees), np.uint16), np.zeros((trees, 16))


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


def cases() -> Iterator[tuple[str, pd.DataFrame, dict[str, Any], str | None]]:
    """Each table, its roles, and a query for the rows that break one of its rules."""
    adult = load_dataset("adult").sample(12_000, random_state=0)
    roles: dict[str, Any] = {"target": "income", "sensitive": "sex", "pos_label": ">50K"}
    husbands = "(sex == 'Female' and relationship == 'Husband')"
    yield "adult", adult, roles, f"{husbands} or (education == 'HS-grad') != (education_num == 9)"
    roles = {"target": "credit_risk", "sensitive": "age", "bins": {"age": [25]}}
    yield "german_credit", load_dataset("german_credit"), roles | {"pos_label": "good"}, None
    yield "loans", loans(), {"target": "approved", "sensitive": "man"}, "loan + deposit != value"


def measure(table: pd.DataFrame, roles: dict[str, Any], rule: str | None, seed: int) -> Any:
    train = table.sample(frac=0.7, random_state=seed)
    holdout, own = table.drop(train.index), {k: v for k, v in roles.items() if k != "pos_label"}
    copy = FairVAE(fairness_weight=0, random_state=seed, **own).fit(train).sample(20_000)
    report = audit(train, copy[: len(train)], holdout=holdout, **roles)
    figures = report.fidelity.set_index("metric")["value"][["bivariate", "detection_auc"]]
    broken = len(copy.query(rule)) / len(copy) if rule else np.nan
    return {**figures, "broken": broken, **score_outcome(train, holdout, copy, **roles)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="print the median of so many")
    seeds = range(parser.parse_args().seeds)
    warnings.simplefilter("ignore", UserWarning)  # they are advice on each table, not figures
    for name, table, roles, rule in cases():
        lines = {}
        for part, change in WITHOUT.items():
            home = "" if change is None or change[0].startswith("torch") else "fairsynth_edu._vae."
            with patch(home + change[0], change[1]) if change else nullcontext():
                lines[part] = pd.DataFrame(measure(table, roles, rule, s) for s in seeds).median()
        print(f"\n{name}, without:\n{pd.DataFrame(lines).T.round(4).to_string()}", flush=True)


if __name__ == "__main__":
    main()
