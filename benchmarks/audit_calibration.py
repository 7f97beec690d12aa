"""Simulate how often the audit's intervals cover the truth, and how often its findings err.

python benchmarks/audit_calibration.py
"""

from collections import Counter

import numpy as np
import pandas as pd

from fairsynth_edu import audit, load_dataset, make_biased_table
from fairsynth_edu._audit.intervals import Rates, gap_intervals

GROUPS = {
    "Adult's two sexes": ([10771, 21790], [0.109, 0.306]),
    "30 and 30 rows": ([30, 30], [0.2, 0.5]),
    "10 and 500 rows": ([10, 500], [0.3, 0.4]),
    "two equal groups of 200": ([200, 200], [0.3, 0.3]),
    "ten equal groups of 50": ([50] * 10, [0.3] * 10),
    "five unequal groups of 100": ([100] * 5, [0.1, 0.2, 0.3, 0.4, 0.5]),
}


def coverage(sizes: list[int], rates: list[float], rng: np.random.Generator) -> pd.Series:
    size, truth, covered = np.array(sizes, float), np.array(rates), []
    for hits in rng.binomial(sizes, truth, (10_000, len(sizes))):
        drawn = Rates(hits / size, size)
        (low, high), (difference, ratio) = drawn.interval(), gap_intervals([drawn])
        covered.append(
            {
                "rate": np.mean((low <= truth) & (truth <= high)),
                "difference": difference[0] <= np.ptp(truth) <= difference[1],
                "ratio": ratio[0] <= truth.min() / truth.max() <= ratio[1],
            }
        )
    return pd.DataFrame(covered).mean()


def subgroups_found(planted_rate: float, tables: int, rng: np.random.Generator) -> pd.Series:
    """The share of tables with any subgroup, and with the planted one, among 24 equal cells."""
    found = []
    for _ in range(tables):
        table = pd.DataFrame(rng.integers([2, 3, 4], size=(5000, 3)), columns=["a", "b", "c"])
        table["y"] = rng.random(len(table)) < np.where(table.any(axis=1), 0.4, planted_rate)
        names = set(audit(table, target="y", sensitive=["a", "b", "c"]).subgroups["subgroup"])
        found.append({"any": bool(names), "planted": "a = 0 & b = 0 & c = 0" in names})
    return pd.DataFrame(found).mean()


def false_alarms(rows: int, tables: int) -> Counter[str]:
    """The findings when original, synthetic table and holdout are three draws of real rows."""
    adult, codes = load_dataset("adult"), Counter[str]()
    for seed in range(tables):
        if seed % 2:
            pool = adult.sample(3 * rows, random_state=seed).rename(columns={"income": "hired"})
        else:
            pool = make_biased_table(3 * rows, random_state=seed)
        original, fresh, holdout = (pool[start::3] for start in range(3))
        label = ">50K" if seed % 2 else 1
        report = audit(
            original, fresh, holdout=holdout, target="hired", sensitive="sex", pos_label=label
        )
        codes.update(set(report.findings["code"]))
    return codes


def main() -> None:
    rng = np.random.default_rng(0)
    print("Coverage of 95% intervals, in 10,000 draws each")
    print(pd.DataFrame({name: coverage(*case, rng) for name, case in GROUPS.items()}).T.round(3))
    print(f"\nSubgroups in 1,000 tables with none: {subgroups_found(0.4, 1000, rng)['any']:.1%}")
    print(
        f"A cell at 20% among 40%, in 200 tables: {subgroups_found(0.2, 200, rng)['planted']:.1%}"
    )
    for rows in (100, 1000):
        print(f"Findings on 50 fresh tables of {rows:,} rows: {dict(false_alarms(rows, 50))}")


if __name__ == "__main__":
    main()
