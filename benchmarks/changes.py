"""How often fresh rows raise a side effect, and how often a copy's intervals hold the truth."""

import argparse
import warnings
from typing import Any

import numpy as np
import pandas as pd

from fairsynth_edu import FairVAE, audit, load_dataset
from fairsynth_edu._audit.findings import side_effects

CHECKS = side_effects.gap_reversed, side_effects.effect_reversed, side_effects.relationship_changed
FORMULA = "pay ~ sex + degree + age"
OPTIONS: dict[str, Any] = {"target": "pay", "sensitive": "sex", "adjust_for": ["degree", "age"]}
OPTIONS |= {"formula": FORMULA, "reference": {"sex": "M"}}


def staff(n: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    woman, age = rng.random(n) < 0.45, rng.integers(20, 65, n)
    degree = rng.random(n) < np.where(woman, 0.35, 0.5)
    pay = np.exp(10 + 0.4 * degree + 0.01 * age - 0.1 * woman + rng.normal(0, 0.35, n))
    labels = {"sex": np.where(woman, "F", "M"), "degree": np.where(degree, "yes", "no")}
    return pd.DataFrame(labels).assign(age=age, team=rng.choice([*"abcdef"], n), pay=pay.round())


def false_alarms(runs: int) -> pd.DataFrame:
    """The share of audits of one half of a table against its other half that raise each finding."""
    income = {"target": "income", "pos_label": ">50K", "sensitive": ["sex", "race"]}
    acs = {"target": "income", "sensitive": "sex", "sample_weight": "weight"}
    cases = {
        "staff, 500 rows": (staff(200_000, 0), 500, OPTIONS),
        "Adult, 3,000 rows": (load_dataset("adult"), 3000, income),
        "ACS with weights, 3,000 rows": (load_dataset("acs"), 3000, acs),
    }
    lines = []
    for name, (table, n, options) in cases.items():
        for seed in range(runs):
            rows = table.sample(2 * n, random_state=seed)
            study = audit(rows[:n], rows[n:], **options)._study
            fired = {check.__name__: any(check(study, "synthetic")) for check in CHECKS}
            lines.append({"case": name} | fired)
    return pd.DataFrame(lines).groupby("case").mean()


def estimates(report: Any) -> pd.DataFrame:
    means = report.amounts.rename(columns={"mean": "value", "mean_low": "low", "mean_high": "high"})
    sections = {"means": means, "adjusted gaps": report.adjusted, "parts": report.explained}
    sections["coefficients"] = report.coefficients
    lines: pd.DataFrame = pd.concat(sections, names=["section"])
    return lines[["table", "value", "low", "high"]].reset_index(level=0)


def coverage(runs: int, n: int = 1000) -> pd.DataFrame:
    truth, lines = estimates(audit(staff(1_000_000, runs), **OPTIONS))["value"].to_numpy(), []
    for seed in range(runs):
        real = staff(n, seed)
        model = FairVAE(target="pay", sensitive="sex", fairness_weight=0, random_state=seed)
        copies = {"as long": model.fit(real).sample(n), "ten times": model.sample(10 * n)}
        for _, part in estimates(audit(real, copies, **OPTIONS)).groupby("table"):
            lines.append(part.assign(covers=(part["low"] <= truth) & (truth <= part["high"])))
    return pd.concat(lines).pivot_table("covers", "section", "table", margins=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    warnings.simplefilter("ignore")
    print(false_alarms(runs).round(3).to_string(), flush=True)
    print(coverage(runs).round(3).to_string())


if __name__ == "__main__":
    main()
