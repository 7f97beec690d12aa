"""How often a regression on a plain copy gives another answer than on the real rows.

python -m benchmarks.conclusions [FOLDER], where the folder has bank.csv and houston_employee.csv.
"""

import argparse
import warnings
from collections.abc import Hashable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression

from fairsynth_edu import FairVAE, load_dataset, read_table

MOST_ROWS, TIMES = 15_000, 10  # rows fitted, and how many times as many are drawn
LEAST = 30  # real rows, for a label to be asked about
MOST_LABELS = 10
Terms = dict[Hashable, pd.DataFrame]


def terms_of(rows: pd.DataFrame, real: pd.DataFrame) -> Terms:
    """Each column as numbers: an amount as it is, and the commoner labels as indicators."""
    terms = {}
    for name, known in real.items():
        cells = rows[name]
        if known.dtype.kind == "M":
            known, cells = ((dates - real[name].min()).dt.days for dates in (known, cells))
        if known.dtype.kind in "if" and known.nunique() > 2:
            inside = cells.clip(*known.quantile([0.005, 0.995])).fillna(known.mean())
            terms[name] = (inside / known.std()).to_frame(str(name))
        else:
            counts = known.value_counts()
            labels = counts.index[counts >= LEAST][1 : MOST_LABELS + 1]
            terms[name] = pd.DataFrame(
                {f"{name}={v}": cells == v for v in labels}, rows.index, dtype=float
            )
    return terms


def regressions(
    terms: Terms, target: str, sensitive: str
) -> Iterator[tuple[str, pd.DataFrame, pd.Series, list[Hashable]]]:
    """Each kind of question, with its inputs, its response and the terms that are asked about."""
    others = {name: own for name, own in terms.items() if name != target}
    outcome, everything = terms[target].iloc[:, 0], pd.concat(others.values(), axis=1)
    yield "outcome", everything, outcome, list(everything)
    for name, own in others.items():
        if list(own) == [name]:
            rest = everything.drop(columns=str(name))
            yield "other amounts", rest, own.iloc[:, 0], list(rest)
        if name != sensitive and not own.empty:
            groups = terms[sensitive]
            crossed = pd.concat(
                [own.mul(groups[g], axis=0).add_suffix(f":{g}") for g in groups], axis=1
            )
            yield "interactions", pd.concat([own, groups, crossed], axis=1), outcome, list(crossed)


def changed_answers(
    real: pd.DataFrame, copy: pd.DataFrame, target: str, sensitive: str
) -> pd.Series:
    """For each kind of question, the share of answers that move by over two standard errors."""
    both = (regressions(terms_of(rows, real), target, sensitive) for rows in (real, copy))
    errors = []
    for (kind, x, y, asked), (_, x_copy, y_copy, _) in zip(*both, strict=True):
        fitted = sm.OLS(y, sm.add_constant(x)).fit(cov_type="HC1")
        ours = pd.Series(LinearRegression().fit(x_copy, y_copy).coef_, x.columns)
        # A term that the others all but spell out has no answer of its own.
        inflation = pd.Series(
            np.diag(np.linalg.inv(x.corr().fillna(0) + 1e-9 * np.eye(x.shape[1]))), x.columns
        )
        asked = [term for term in asked if (x[term] != 0).sum() >= LEAST and inflation[term] < 20]
        errors += [(kind, z) for z in ((ours - fitted.params) / fitted.bse)[asked]]
    kinds, z = zip(*errors, strict=True)
    return pd.Series(np.abs(z) > 2).groupby(np.array(kinds)).mean()


def tables(folder: Path | None) -> Iterator[tuple[str, pd.DataFrame, str, str]]:
    """Each table, with its target and its sensitive column."""
    adult = load_dataset("adult", split="train").drop(columns="education_num")
    yield "Adult", adult, "income", "sex"
    acs = load_dataset("acs").drop(columns="weight")
    yield "ACS", acs, "income", "sex"
    if folder:
        bank = read_table(folder / "bank.csv")
        yield "Bank", bank, "y", "marital"
        staff = read_table(folder / "houston_employee.csv").dropna(subset=["BASE_SALARY", "RACE"])
        yield "Houston", staff.drop(columns="UNIQUE_ID"), "BASE_SALARY", "RACE"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--seeds", type=int, default=3, help="print the median of so many")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # they are advice on each table, not figures
    for name, table, target, sensitive in tables(arguments.folder):
        runs = []
        for seed in range(arguments.seeds):
            real = table.sample(min(len(table), MOST_ROWS), random_state=seed)
            model = FairVAE(
                target=target, sensitive=sensitive, fairness_weight=0, random_state=seed
            )
            runs.append(
                changed_answers(real, model.fit(real).sample(TIMES * len(real)), target, sensitive)
            )
        print(name, pd.DataFrame(runs).median().round(3).to_dict(), flush=True)


if __name__ == "__main__":
    main()
