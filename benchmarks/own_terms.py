"""Admissible columns, the level and excluded groups, on a simulated lender and on Adult."""

import time
import warnings
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from sklearn.ensemble import HistGradientBoostingClassifier

from fairsynth_edu import FairVAE, audit, load_dataset, tradeoff

SIX = ["income", "debt", "score", "years", "savings", "size"]
EXCLUDED = {"race": ["Not available"]}
FOUR = ["marital_status", "education", "hours_per_week", "occupation"]
SEEDS, ROWS = 5, 60_000


def applications(n: int, seed: int) -> pd.DataFrame:
    """Six amounts bear on approval, and so does race. The area only gives race away."""
    rng = np.random.default_rng(seed)
    race = rng.choice(["B", "Not available", "W"], n, p=[0.3, 0.15, 0.55])
    behind = np.select([race == "B", race == "W"], [1, 0], 0.5)
    z = rng.normal(size=(6, n)) + 0.4 * rng.normal(size=n) - 0.4 * behind
    amounts = [75 * np.exp(0.4 * z[0]), 36 - 8 * z[1], 700 + 45 * z[2], 14 + 3 * z[3]]
    amounts += [8000 * np.exp(0.7 * z[4]), 300 - 50 * z[5]]
    table = pd.DataFrame(dict(zip(SIX, np.round(amounts), strict=True)))
    return table.assign(
        race=race,
        area=np.where(rng.random(n) < 0.15 + 0.6 * behind, "east", "west"),
        approved=(rng.logistic(size=n) < 0.8 + 0.45 * z.sum(axis=0) - 0.6 * behind).astype(int),
    )


def seconds_to_retune(model: FairVAE, settings: dict[str, dict[str, Any]]) -> dict[str, float]:
    model.retune(blind=True)  # the first blind setting learns its guess of the group
    seconds = {}
    for name, chosen in settings.items():
        start = time.process_time()
        model.retune(**chosen)
        seconds[f"seconds, {name}"] = time.process_time() - start
    return seconds


def lender(seed: int) -> dict[str, float]:
    table = applications(8000, seed)
    model = FairVAE(target="approved", sensitive="race", exclude_groups=EXCLUDED, random_state=seed)
    model.fit(table)

    def effects(rows: pd.DataFrame) -> Any:
        return smf.ols(f"approved ~ race + {' + '.join(SIX)}", rows).fit().params

    figures = {"real adjusted gap": effects(table)["race[T.W]"]}
    for name, blind in ("admissible", False), ("admissible and blind", True):
        after = effects(model.retune(admissible=SIX, blind=blind).sample(ROWS))
        figures[f"{name}: gap"] = abs(after["race[T.W]"])
        figures[f"{name}: least effect kept"] = (after / effects(table))[SIX].min()
    lifted = model.retune(level_to="highest").sample(ROWS)
    real, rates = (rows.groupby("race")["approved"].mean() for rows in (table, lifted))
    figures["highest: furthest from it"] = (rates[["B", "W"]] - real["W"]).abs().max()
    figures["excluded: from its own"] = abs(rates - real)["Not available"]
    six = {f"six, blind={blind}": {"admissible": SIX, "blind": blind} for blind in (False, True)}
    return figures | seconds_to_retune(model, six)


def adult(seed: int) -> dict[str, float]:
    table, holdout = (load_dataset("adult", split=split) for split in ("train", "test"))
    roles: dict[str, Any] = {"target": "income", "sensitive": "sex", "pos_label": ">50K"}
    model = FairVAE(**roles, random_state=seed).fit(table)
    copy = model.retune(admissible=FOUR).sample(ROWS)
    _, before, _, after = audit(table, copy, adjust_for=FOUR, **roles).adjusted["value"]
    lifted = model.retune(level_to="highest").sample(ROWS)
    real, rates = (
        t["income"].eq(">50K").astype(float).groupby(t["sex"]).mean() for t in (table, lifted)
    )
    figures = {"real adjusted gap": before, "admissible: gap": abs(after)}
    figures["highest: furthest from it"] = (rates - real.max()).abs().max()
    settings: dict[str, dict[str, Any]] = {
        "four columns": {"admissible": FOUR},
        "four, blind": {"admissible": FOUR, "blind": True},
        "four, min_ratio": {"admissible": FOUR, "min_ratio": 0.8},
        "highest": {"level_to": "highest"},
        "blind": {"blind": True},
        "blind, score_parity": {"blind": True, "penalty": "score_parity"},
        **{name: {"penalty": name} for name in ("score_parity", "equalized_odds")},
    }
    if seed == 0:
        boosted = HistGradientBoostingClassifier()
        sweep = tradeoff(model, table, holdout=holdout, weights=[1], estimator=boosted)
        shown = ["method", "model_ratio", "accuracy", "fairer_at_no_cost", "dropped"]
        print(sweep[shown].round(3).to_string(), flush=True)
    return figures | seconds_to_retune(model, settings)


def main() -> None:
    warnings.simplefilter("ignore")
    for measure in lender, adult:
        figures = pd.DataFrame(map(measure, range(SEEDS))).agg(["median", "max"])
        print(measure.__name__, figures.T.round(4).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
