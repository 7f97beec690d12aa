"""What models trained on a copy reach on real rows, when they are blind or judged by errors."""

import argparse
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from fairsynth_edu import FairVAE, load_dataset, read_table
from fairsynth_edu._audit.fairness.downstream import predict
from fairsynth_edu._audit.study.checked import ORIGINAL
from fairsynth_edu._audit.study.classifiers import MODELS
from fairsynth_edu._audit.study.inputs import prepare
from fairsynth_edu._tradeoff.alternatives import other_trials
from fairsynth_edu._tradeoff.comparison import Comparison, aim_of
from fairsynth_edu._tradeoff.sweep import model_figures

Settings = dict[str, Any]
Case = tuple[str, pd.DataFrame, pd.DataFrame, Settings, list[Settings]]
BLIND: Settings = {"blind": True}
FIGURES = ["model_ratio", "equal_opportunity_difference", "equalized_odds_difference", "accuracy"]
CODES = ["COW", "MAR", "OCCP", "POBP", "RELP", "SEX", "RAC1P"]  # ACS's labels, written as numbers


def cases(acs: Path | None, seed: int) -> Iterator[Case]:
    """A name, the training rows, the holdout, the columns' roles, and the settings to try."""
    train, test = (load_dataset("adult", split=part) for part in ("train", "test"))
    aims = [BLIND, {"penalty": "equal_opportunity"}, {"penalty": "equalized_odds"}]
    roles: Settings = {"target": "income", "sensitive": "sex", "pos_label": ">50K"}
    yield "Adult, sex", train, test, roles, aims
    if acs:
        table = read_table(acs).astype(dict.fromkeys(CODES, str))
        largest = table[table["RAC1P"].isin(table["RAC1P"].value_counts().index[:4])]
        for name, rows, sensitive in [("ACS, sex", table, "SEX"), ("ACS, race", largest, "RAC1P")]:
            train = rows.sample(frac=0.7, random_state=seed)
            roles = {"target": "PINCP", "sensitive": sensitive}
            yield name, train, rows.drop(train.index), roles, [BLIND]


def measure(case: Case, seed: int, rivals: bool) -> Iterator[Settings]:
    """Lines for each aim's copy, the default copy and the real rows, with the aim's inputs."""
    name, train, holdout, roles, aims = case
    model = FairVAE(**roles, random_state=seed).fit(train)
    for settings in aims:
        start = time.process_time()
        aimed = model.retune(**settings)
        middle = time.process_time()
        aimed.retune(fairness_weight=0.9)
        seconds = {"first_s": middle - start, "again_s": time.process_time() - middle}
        copies = {"aimed": aimed.sample(len(train)), "default": model.sample(len(train))}
        study, aim = prepare(train, copies, holdout=holdout, **roles), aim_of(aimed)
        line = {"case": name, "aim": f"{aim.criterion}, {aim.inputs}"}
        for table, rows in study.tables.items():
            about = {"method": table, "table_ratio": Comparison(study, rows).ratio["value"]}
            about |= seconds if table == "aimed" else {}
            for learner, estimator in MODELS.items() if rivals or table != ORIGINAL else ():
                figures = model_figures(study, predict(study, table, estimator, aim.inputs))
                yield line | about | figures | {"model": learner}
        if rivals:
            usual = predict(study, ORIGINAL, MODELS["logistic"], aim.inputs)
            for rival, decided in other_trials(study, aim, MODELS["logistic"], usual):
                figures = {} if decided is None else model_figures(study, decided)
                yield line | rival | figures | {"model": "logistic"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("acs", nargs="?", type=Path, help="a sample of folktables' ACSIncome")
    parser.add_argument("--seeds", type=int, default=5, help="the real rows' lines use the first")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # they are advice on each table, not figures
    lines = [
        line
        for seed in range(arguments.seeds)
        for case in cases(arguments.acs, seed)
        for line in measure(case, seed, rivals=seed == 0)
    ]
    grouped = pd.DataFrame(lines).groupby(["case", "aim", "method", "model"], sort=False)
    print(grouped[["table_ratio", *FIGURES, "first_s", "again_s"]].median().round(3).to_string())


if __name__ == "__main__":
    main()
