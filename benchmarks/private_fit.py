"""What a private fit keeps, and what it hides. The noise has no seed, so no two runs agree exactly.

python -m benchmarks.private_fit [adult] [others] [groups] [members] [neighbours]
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.special import logit
from scipy.stats import binomtest

from benchmarks.scoring import score
from fairsynth_edu import FairVAE, load_dataset, make_biased_table
from fairsynth_edu._audit.disclosure.leaks import measure_privacy
from fairsynth_edu._audit.fairness.downstream import measure_summary
from fairsynth_edu._audit.study.inputs import prepare
from fairsynth_edu._privacy.curator import Curator, RealRows
from fairsynth_edu._privacy.release import Release, release_of

ROLES: dict[str, dict[str, Any]] = {
    "adult": {"target": "income", "sensitive": "sex", "pos_label": ">50K"},
    "acs": {"target": "income", "sensitive": "sex", "threshold": 50_000},
    "german_credit": {
        "target": "credit_risk",
        "sensitive": "age",
        "bins": {"age": [25]},
        "pos_label": "good",
    },
}
RANGES = {
    "age": (17, 90),
    "fnlwgt": (0, 1_500_000),
    "education_num": (1, 16),
    "capital_gain": (0, 99_999),
    "capital_loss": (0, 5000),
    "hours_per_week": (1, 99),
    "duration_months": (1, 72),
    "amount": (0, 20_000),
}


def code_book(name: str) -> dict[Any, Any]:
    """A domain for a published table. For a secret one, labels must not be read from the rows."""
    columns = load_dataset(name).items()
    return {c: RANGES.get(str(c)) or sorted(cells.dropna().unique()) for c, cells in columns}


def release(table: pd.DataFrame, seed: int = 0, **settings: Any) -> Release:
    """The private step of a fit, without the training that follows it."""
    return release_of(table, FairVAE(**settings).get_params(), np.random.default_rng(seed))


def quality(name: str, epsilon: float | None, declared: bool, runs: int) -> Iterator[Any]:
    train, test, roles = *(load_dataset(name, split=s) for s in ("train", "test")), ROLES[name]
    domain = code_book(name) if declared else None
    for seed in range(runs):
        start = time.process_time()
        model = FairVAE(**roles, epsilon=epsilon, domain=domain, random_state=seed).fit(train)
        line = {"table": name, "epsilon": str(epsilon), "domain": declared}
        line["fit_cpu_s"] = time.process_time() - start
        rows = max(len(train), 10_000)
        plain = score(train, test, model.retune(fairness_weight=0).sample(rows), **roles)
        line |= {key: plain[key] for key in ("bivariate", "logistic_auc", "detection_auc")}
        ratios = measure_summary(prepare(model.sample(rows), **roles)).set_index("metric")["value"]
        line["ratio_at_0"] = plain["table_ratio"]
        yield line | {"ratio_at_1": ratios["demographic_parity_ratio"]}


def summarised(lines: list[Any]) -> pd.DataFrame:
    runs = pd.DataFrame(lines).groupby(["table", "epsilon", "domain"], sort=False)
    return pd.DataFrame(runs.agg(["median", "min", "max"]).stack())


def adult() -> pd.DataFrame:
    """Adult at epsilon 1, five times. All but the last column are at weight 0."""
    return summarised([*quality("adult", 1, True, 5), *quality("adult", 1, False, 5)])


def others() -> pd.DataFrame:
    """A small table and a wide one, three times; and each once with no epsilon."""
    cases = [("german_credit", epsilon, True, 3) for epsilon in (1, 5)] + [("acs", 1, False, 3)]
    plain = [(name, None, False, 1) for name in ("german_credit", "acs")]
    return summarised([line for case in [*cases, *plain] for line in quality(*case)])


def groups(runs: int = 5) -> pd.DataFrame:
    """Adult's private rows at epsilon 1: how often a group is there, and the error in its rate."""
    table, sensitive = load_dataset("adult", split="train"), ["race", "sex"]

    def rates(rows: pd.DataFrame) -> Any:
        return rows["income"].eq(">50K").groupby([rows[name] for name in sensitive]).mean()

    figures = {"rows": table.groupby(sensitive).size(), "rate": rates(table)}
    for label, domain in {"declared": code_book("adult"), "undeclared": None}.items():
        settings = {"target": "income", "sensitive": sensitive, "epsilon": 1, "domain": domain}
        copies = [rates(release(table, seed, **settings).table) for seed in range(runs)]
        errors = pd.concat(copies, axis=1).sub(figures["rate"], axis=0).abs()
        figures |= {f"{label}, kept": errors.count(axis=1), f"{label}, error": errors.mean(axis=1)}
    return pd.DataFrame(figures).sort_values("rows")


def members(runs: int = 5) -> pd.DataFrame:
    """The membership AUC of a copy with ten times the rows, and whether its interval covers 0.5."""
    fits: dict[str, dict[str, Any]] = {
        "no epsilon": {},
        "epsilon 1": {"epsilon": 1},
        "epsilon 1, domain": {"epsilon": 1, "domain": code_book("adult")},
    }
    lines, table, roles = [], load_dataset("adult"), ROLES["adult"]
    for seed, rows in enumerate([300] * runs + [1000] * runs):
        both = table.sample(2 * rows, random_state=seed)
        for name, settings in fits.items():
            line: dict[str, Any] = {"rows": rows, "fit": name, "auc": np.nan, "covers": False}
            lines.append(line)
            try:
                model = FairVAE(**roles, **settings, random_state=seed).fit(both[:rows])
            except ValueError:  # too few rows, by the noisy counts
                continue
            study = prepare(both[:rows], model.sample(10 * rows), holdout=both[rows:], **roles)
            auc = measure_privacy(study).set_index("metric").loc["membership_auc"]
            line |= {"auc": auc["value"], "covers": auc["low"] <= 0.5 <= auc["high"]}
    figures = {"auc": ["count", "median", "min", "max"], "covers": "sum"}
    return pd.DataFrame(lines).groupby(["rows", "fit"], sort=False).agg(figures)


@dataclass
class Question:
    step: str
    exact: Callable[[RealRows], Any]
    noise: float
    answer: Any


@contextmanager
def overheard(noiseless: pd.DataFrame | None = None) -> Iterator[list[Question]]:
    """The curator's questions. Given the table, it answers them with the noise switched off."""
    questions, ask = list[Question](), Curator._ask

    def record(self: Curator, exact: Any, how: Any, step: str, names: Any, noise: float) -> Any:
        answer = ask(self, exact, how, step, names, noise)
        if noiseless is not None:
            true = exact(RealRows(noiseless))
            chosen = step == "choice of pairs"
            answer = np.argsort(true)[::-1][: len(answer)].tolist() if chosen else true
        questions.append(Question(step, exact, noise, answer))
        return answer

    with patch.object(Curator, "_ask", record):
        yield questions


def log_likelihood_ratio(questions: list[Question], without: RealRows, with_it: RealRows) -> float:
    """The best test that there is, for someone who sees every noisy count and knows both tables."""
    total = 0.0
    for question in (q for q in questions if q.step != "choice of pairs"):
        answers = question.answer, *map(question.exact, (without, with_it))
        noisy, *exact = (pd.Series(answer, dtype=float) for answer in answers)
        before, after = (((noisy - counts) ** 2).sum() for counts in exact)
        total += (before - after) / (2 * question.noise**2)
    return total


OUTLIER, LABEL = 987_654.3, "falconry"


def neighbouring_tables(rows: int = 1000) -> tuple[pd.DataFrame, pd.DataFrame]:
    table = make_biased_table(rows + 1, random_state=0)[["sex", "club", "test_score", "hired"]]
    planted = table.copy()
    planted.loc[rows, "test_score"], planted.loc[rows, "club"] = OUTLIER, LABEL
    return table[:rows], planted


def told_apart(trials: int, noisy: bool, confidence: float) -> pd.DataFrame:
    """How often each test says which table was used, and the least epsilon that would allow it."""
    tables, right = neighbouring_tables(), []
    without, with_it = map(RealRows, tables)
    for trial in range(trials):
        planted = trial % 2
        with overheard(None if noisy else tables[planted]) as questions:
            made = release(tables[planted], target="hired", sensitive="sex", epsilon=1)
        guesses = {
            "likelihood ratio": log_likelihood_ratio(questions, without, with_it) > 0,
            "row count": made.privacy["rows"] > without.n,
            "outlier": made.table["test_score"].astype(float).max() > 1000,
            "label": made.table["club"].isin([LABEL, "(other)"]).any(),
        }
        right.append({test: guess == planted for test, guess in guesses.items()})
    wins = pd.DataFrame(right).sum()
    least = [
        binomtest(k, trials, alternative="greater").proportion_ci(confidence).low for k in wins
    ]
    return pd.DataFrame({"right": wins / trials, "epsilon_shown": logit(least).clip(min=0)})


def neighbours() -> pd.DataFrame:
    """Epsilon 1 allows a test to be right 73% of the time. The epsilon shown has 95% confidence."""
    runs = {"noise on": told_apart(200, True, 0.95), "noise off": told_apart(40, False, 0.95)}
    return pd.concat(runs)


def main() -> None:
    warnings.simplefilter("ignore")
    parts: list[Callable[[], pd.DataFrame]] = [adult, others, groups, members, neighbours]
    for part in parts:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            print(f"{part.__doc__}\n{part().round(3).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
