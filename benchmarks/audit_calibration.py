"""Simulate how often the audit's intervals cover the truth, and how often its findings err.

python -m benchmarks.audit_calibration [PART...] [--houston FILE [COPY...]]

FILE is the City of Houston's payroll, and each COPY is a synthetic version of it.
"""

import argparse
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from sklearn.linear_model import LogisticRegression

from fairsynth_edu import audit, load_dataset, make_biased_table, read_table
from fairsynth_edu._audit.fairness.adjusted import regress
from fairsynth_edu._audit.fairness.subgroups import find_subgroups
from fairsynth_edu._audit.fairness.verdicts import judge
from fairsynth_edu._audit.findings.shifts import adjusted_gap_changed
from fairsynth_edu._audit.study.estimates import means_of
from fairsynth_edu._audit.study.inputs import prepare
from fairsynth_edu._audit.study.intervals import Rates, auc_interval, count_rates, gap_intervals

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
    for hits in rng.binomial(sizes, truth, (4000, len(sizes))):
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


RATIO, DIFFERENCE = ("ratio", 0.8), ("difference", 0.05)
ON_THE_LIMIT = {  # sizes, each kind of rate, the reference group, and the tolerance
    "30 and 30 rows": ([30, 30], [[0.4, 0.5]], None, RATIO),
    "1,000 and 1,000": ([1000, 1000], [[0.4, 0.5]], None, RATIO),
    "a rare outcome, 200 and 5,000": ([200, 5000], [[0.025, 0.02]], None, RATIO),
    "ten groups of 200": ([200] * 10, [[0.4, 0.5] * 5], None, RATIO),
    "four against a reference": ([500] * 5, [[0.5, 0.4, 0.4, 0.4, 0.625]], 0, RATIO),
    "a difference, 500 and 500": ([500, 500], [[0.3, 0.35]], None, DIFFERENCE),
    "equalized odds, both rates": ([500, 500], [[0.7, 0.75], [0.1, 0.15]], None, DIFFERENCE),
}


def wrong_verdicts(
    sizes: list[int],
    kinds: list[list[float]],
    reference: int | None,
    tolerance: tuple[str, float],
    rng: np.random.Generator,
) -> pd.Series:
    """How often each verdict is given to a gap that is exactly on the limit."""
    size, verdicts = np.array(sizes, float), []
    for hits in rng.binomial(sizes, kinds, (4000, len(kinds), len(sizes))):
        families = [Rates(counts / size, size) for counts in hits]
        verdicts.append(judge(families, [reference] * len(kinds), *tolerance)[2])
    return pd.Series(verdicts).value_counts(normalize=True).reindex(["outside", "within"]).fillna(0)


def coverage_by_person(people: int, rng: np.random.Generator) -> pd.DataFrame:
    """Coverage for two groups of people with four rows each on average, by person and by row."""
    shift, lines = np.array([-0.6, -0.3]), []
    truth = ndtr(shift)
    blank = prepare(pd.DataFrame({"g": [0, 1], "y": [0, 1]}), target="y", sensitive="g").original
    for _ in range(1000):
        person = np.repeat(np.arange(2 * people), rng.geometric(0.25, 2 * people))
        group, ones = person % 2, np.ones(len(person))
        # Standard normal, with 64% of the variance between people.
        own = 0.8 * rng.normal(size=(3, 2 * people))[:, person]
        latent, noise, control = own + 0.6 * rng.normal(size=own.shape)
        hit, pay = (latent + shift[group] > 0) * 1.0, latent + control + 0.3 * group
        for unit, ids in (("person", person), ("row", None)):
            rates = count_rates(group, 2, hit, ones, ids)
            (low, high), (difference, ratio) = rates.interval(), gap_intervals([rates])
            _, *auc = auc_interval(hit, noise + hit, ones, ids)
            rows = replace(blank, outcome=hit, amount=pay, weights=ones, person=ids)
            (mean,), (mean_reach,) = means_of(0 * group, 1, latent, ones, rows.units)
            gap, reach, _ = regress(rows, group, np.array([1]), 0, [pd.Series(control)])[1]
            limit = truth[0] / truth[1]
            covered = {
                "rate": np.mean((low <= truth) & (truth <= high)),
                "difference": difference[0] <= np.ptp(truth) <= difference[1],
                "ratio": ratio[0] <= limit <= ratio[1],
                "auc": auc[0] <= ndtr(0.5**0.5) <= auc[1],
                "mean": abs(mean) <= mean_reach,
                "adjusted": abs(gap - 0.3) <= reach,
                "wrongly outside": judge([rates], [None], "ratio", limit)[2] == "outside",
            }
            lines.append({"people": people, "by": unit} | covered)
    return pd.DataFrame(lines).groupby(["people", "by"]).mean()


def coverage_with_few(few: int, rng: np.random.Generator) -> dict[str, float]:
    """Coverage where so few women share the men's job, or so few rows are true cases."""
    table = pd.DataFrame({"woman": np.repeat([0, 1], [100, 60 + few])})
    table["job"] = np.where(table.index < 100 + few, "driver", "clerk")
    blank = prepare(table.assign(y=table.index % 2), target="y", sensitive="woman").original
    woman, job, lines = table["woman"].to_numpy(), blank.columns["job"], []
    truth = np.repeat([0.0, 1], [100, few])
    for _ in range(1000):
        noise, hit = rng.normal(size=len(table)), (rng.random(len(table)) < 0.3).astype(float)
        versions = {
            "pay": replace(blank, amount=noise),
            "pay, women's twice as spread": replace(blank, amount=noise * (1 + woman)),
            "yes or no": replace(blank, outcome=hit),
        }
        gaps = {name: regress(r, woman, np.array([1]), 0, [job])[1] for name, r in versions.items()}
        covered = {name: abs(gap) <= reach for name, (gap, reach, _) in gaps.items()}
        for auc in (0.7, 0.95):
            score = noise[: len(truth)] + 2**0.5 * ndtri(auc) * truth
            _, low, high = auc_interval(truth, score, np.ones(len(truth)))
            covered[f"AUC of {auc}"] = low <= auc <= high
        lines.append(covered)
    return {str(name): share for name, share in pd.DataFrame(lines).mean().items()}


def stories_changed(
    table: pd.DataFrame, sizes: tuple[int, int], rng: np.random.Generator, **options: Any
) -> float:
    """How often `adjusted_gap_changed` fires when both tables are real rows, in 300 draws."""
    study, fired = prepare(table, **options), []
    for _ in range(300):
        drawn = np.split(rng.permutation(len(table))[: sum(sizes)], sizes[:1])
        tables = {
            name: replace(study.original.take(at), name=name)
            for name, at in zip(("original", "fresh"), drawn, strict=True)
        }
        fired.append(any(adjusted_gap_changed(replace(study, tables=tables), "fresh")))
    return float(np.mean(fired))


def payroll(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Skewed pay that follows 80 jobs, some of them rare, which the sexes hold unequally."""
    woman, grade = rng.random(rows) < 0.4, rng.normal(size=80)
    odds = np.outer(0.5 - woman, grade) - 0.7 * np.log(np.arange(1, 81))
    job = (odds + rng.gumbel(size=odds.shape)).argmax(axis=1)
    pay = np.exp(10.8 + 0.35 * grade[job] + rng.normal(0, 0.1, rows))
    return pd.DataFrame({"woman": woman, "job": [f"job {n}" for n in job], "pay": pay})


HOUSTON: dict[str, Any] = {
    "target": "BASE_SALARY",
    "sensitive": "GENDER",
    "adjust_for": "POSITION_TITLE",
}


def fresh_rows(houston: list[str], rng: np.random.Generator) -> Iterator[tuple[str, float]]:
    pay, staff = {"target": "pay", "sensitive": "woman", "adjust_for": "job"}, payroll(50_000, rng)
    for sizes in ((300, 300), (2000, 2000)):
        yield f"a simulated payroll, {sizes}", stories_changed(staff, sizes, rng, **pay)
    income = {"target": "income", "pos_label": ">50K", "sensitive": ["sex", "race"]}
    income["adjust_for"] = ["education", "occupation", "age"]
    adult = load_dataset("adult")
    yield "Adult by sex and race, (2000, 2000)", stories_changed(adult, (2000, 2000), rng, **income)
    for sizes in ((1000, 1000), (1600, 400)) if houston else ():
        yield f"Houston, {sizes}", stories_changed(read_table(houston[0]), sizes, rng, **HOUSTON)


def subgroups_found(planted_rate: float, tables: int, rng: np.random.Generator) -> pd.Series:
    """The share of tables with any subgroup, and with the planted one, among 24 equal cells."""
    table = pd.DataFrame(rng.integers([2, 3, 4], size=(5000, 3)), columns=["a", "b", "c"])
    rates, found = np.where(table.any(axis=1), 0.4, planted_rate), []
    rows = prepare(table.assign(y=table["a"]), target="y", sensitive=["a", "b", "c"]).original
    for _ in range(tables):
        drawn = replace(rows, outcome=rng.binomial(1, rates).astype(float))
        names = set(find_subgroups(drawn, 30, rng)["subgroup"])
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
        options: dict[str, Any] = {"target": "hired", "sensitive": "sex"}
        options["pos_label"] = ">50K" if seed % 2 else 1
        report = audit(original, fresh, holdout=holdout, estimator=LogisticRegression(), **options)
        codes.update(set(report.findings["code"]))
    return codes


PARTS = ["intervals", "verdicts", "people", "few", "adjusted", "subgroups", "findings"]


def measure(part: str, houston: list[str]) -> None:
    rng = np.random.default_rng(0)
    if part == "intervals":
        print("Coverage of 95% intervals, in 4,000 draws each")
        print(pd.DataFrame({name: coverage(*case, rng) for name, case in GROUPS.items()}).T)
    elif part == "verdicts":
        print("Verdicts on a gap at the limit, in 4,000 draws each")
        print(pd.DataFrame({n: wrong_verdicts(*case, rng) for n, case in ON_THE_LIMIT.items()}).T)
    elif part == "people":
        print("Coverage with several rows for each person, in 1,000 draws each")
        print(pd.concat(coverage_by_person(people, rng) for people in (30, 300)).to_string())
    elif part == "few":
        print("Coverage where few people decide a figure, in 1,000 draws each")
        print(pd.DataFrame({few: coverage_with_few(few, rng) for few in (3, 4, 8, 20)}))
    elif part == "adjusted":
        for name, share in fresh_rows(houston, rng):
            print(f"adjusted_gap_changed on fresh rows of {name}: {share:.1%}")
        for copy in houston[1:]:
            study = prepare(read_table(houston[0]), read_table(copy), **HOUSTON)
            print(f"{copy}: {[*adjusted_gap_changed(study, 'synthetic')]}")
    elif part == "subgroups":
        print(f"Subgroups in 1,000 tables with none: {subgroups_found(0.4, 1000, rng)['any']:.1%}")
        planted = subgroups_found(0.2, 200, rng)["planted"]
        print(f"A cell at 20% among 40%, in 200 tables: {planted:.1%}")
    else:
        for rows in (100, 1000):
            print(f"Findings on 30 fresh tables of {rows:,} rows: {dict(false_alarms(rows, 30))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--houston", nargs="+", default=[], metavar="FILE")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    warnings.simplefilter("ignore", UserWarning)  # they are advice on each table, not figures
    pd.set_option("display.precision", 3)
    for part in arguments.parts or PARTS:
        measure(part, arguments.houston)


if __name__ == "__main__":
    main()
