"""How well the audit's attack tells who was in a few Adult rows, from a copy of equal length."""

import warnings

import pandas as pd

from fairsynth_edu import FairVAE, audit, load_dataset

SIZES, LEAST, SEEDS = (300, 1000, 3000), (1, 5, 15), 6


def membership_auc(adult: pd.DataFrame, n: int, least: int, seed: int) -> float:
    rows = adult.sample(2 * n, random_state=seed)
    members, outsiders = rows[:n], rows[n:]
    model = FairVAE(target="income", sensitive="sex", min_value_count=least, random_state=seed)
    copy = model.fit(members).sample(n)
    report = audit(
        members, copy, holdout=outsiders, target="income", sensitive="sex", pos_label=">50K"
    )
    return float(report.privacy.set_index("metric")["value"]["membership_auc"])


def main() -> None:
    warnings.simplefilter("ignore", UserWarning)  # they are advice on each table, not figures
    adult = load_dataset("adult", split="train")
    for least in LEAST:
        runs = {n: [membership_auc(adult, n, least, seed) for seed in range(SEEDS)] for n in SIZES}
        print(f"min_value_count={least}", pd.DataFrame(runs).mean().round(3).to_dict(), flush=True)


if __name__ == "__main__":
    main()
