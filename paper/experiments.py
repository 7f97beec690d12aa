"""One run of each experiment: a fit of its own, and the figures measured on it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairsynth_edu import FairVAE, add_proxy, audit, load_dataset, tradeoff
from fairsynth_edu._audit.fairness.downstream import predict
from fairsynth_edu._audit.fairness.thresholds import score_bands
from fairsynth_edu._audit.study.checked import Rows
from fairsynth_edu._audit.study.classifiers import MODELS
from fairsynth_edu._audit.study.inputs import prepare
from fairsynth_edu._audit.study.options import WITH, WITHOUT
from fairsynth_edu._tradeoff.sweep import model_figures

KEYS = ["measure", "table", "item", "detail"]
Line = tuple[str, str, str, str, float]  # the keys, then the value
Tables = dict[str, pd.DataFrame]

PAPER_RATIO = 0.88  # the ratio that the paper reached, so the place to compare costs with it


@dataclass(frozen=True)
class Size:
    """How much work one run does."""

    rows: int = 32_561
    max_epochs: int = 100
    large_sample: int = 200_000

    def adult(self, split: str) -> pd.DataFrame:
        return load_dataset("adult", split=split).head(self.rows)

    def fit(self, table: pd.DataFrame, sensitive: list[str], seed: int) -> FairVAE:
        return FairVAE(
            target="income", sensitive=sensitive, max_epochs=self.max_epochs, random_state=seed
        ).fit(table)


def rates(tables: Tables, *by: str) -> Iterator[Line]:
    """Each group's share of high earners, and the lowest share over the highest."""
    attribute = " & ".join(by)
    for name, table in tables.items():
        shares = (table["income"] == ">50K").groupby([table[column] for column in by]).mean()
        for *group, share in shares.reset_index().to_numpy():
            yield "rate", name, attribute, " & ".join(group), share
        yield "ratio", name, attribute, "", shares.min() / shares.max()


def distributions(tables: Tables) -> Iterator[Line]:
    """Each column's shares, over its eight commonest labels or up to eight bands."""
    for column, real in tables["original"].items():
        for name, table in tables.items():
            if pd.api.types.is_numeric_dtype(real):
                cuts = np.unique(real.quantile(np.linspace(0, 1, 9)[1:-1], "lower"))
                labels = [*(f"≤{cut}" for cut in cuts), f">{cuts[-1]}"]
                cells = pd.cut(table[column], [-np.inf, *cuts, np.inf], labels=labels)
            else:
                labels, cells = list(real.value_counts().index[:8]), table[column]
            for label in labels:
                yield "share", name, str(column), label, (cells == label).mean()


def impossible_rows(tables: Tables) -> Iterator[Line]:
    schooling = tables["original"][["education", "education_num"]].drop_duplicates()
    for name, table in tables.items():
        husbands = (table["sex"] == "Female") & (table["relationship"] == "Husband")
        yield "count", name, "female husbands", "", husbands.sum()
        yield "count", name, "education mismatches", "", len(table) - len(table.merge(schooling))


def best_by_thresholds(scored: Rows, ratio: float) -> float:
    """The best accuracy of any threshold for each sex at this ratio, chosen on the test rows."""
    curves = []
    for at in scored.groups.groupby("sex", observed=True).indices.values():
        truth = np.asarray(scored.truth)[at][np.argsort(-np.asarray(scored.score)[at])]
        right = (truth == 0).sum() + np.r_[0, np.cumsum(2 * truth - 1)]  # as more are selected
        curves.append((np.linspace(0, 1, len(right)), right))
    (rates, right), (others, others_right) = curves
    allowed = ((others >= ratio * rate) & (ratio * others <= rate) for rate in rates)
    totals = (own + others_right[a].max(initial=0) for own, a in zip(right, allowed, strict=True))
    return float(max(totals) / len(scored))


def downstream(tables: Tables, holdout: pd.DataFrame, seed: int) -> Iterator[Line]:
    """Models trained on each table and scored on the real test split."""
    synthetic = {name: table for name, table in tables.items() if name != "original"}
    study = prepare(
        tables["original"],
        synthetic,
        holdout=holdout,
        target="income",
        sensitive="sex",
        pos_label=">50K",
        random_state=seed,
    )
    for name in tables:
        for model, inputs in [("logistic", WITH), ("logistic", WITHOUT), ("boosting", WITH)]:
            decided = predict(study, name, MODELS[model], inputs)
            label = model if inputs == WITH else f"{model} without sex"
            figures = model_figures(study, decided)
            for metric in ("accuracy", "auc", "f1", "model_ratio", "equal_opportunity_difference"):
                yield "model", name, label, metric, figures[metric]
            if (name, label) == ("ratio 0.88", "logistic"):
                real = predict(study, "original", MODELS[model])
                limit = best_by_thresholds(real, figures["model_ratio"])
                yield "limit", name, label, "accuracy", limit
            if inputs == WITH:
                bands = score_bands({(name, model, inputs): decided})
                for group, low, share in bands[["group", "score_low", "share"]].to_numpy():
                    yield "scores", name, f"{model} {group}", f"{low:.2f}", share


def by_sex(seed: int, size: Size) -> Iterator[Line]:
    """Figures 1, 2 and 5, and Table 1."""
    train = size.adult("train")
    model = size.fit(train, ["sex"], seed)
    both = {"original": train, "synthetic": model.sample(len(train))}
    tables = both | {"ratio 0.88": model.retune(min_ratio=PAPER_RATIO).sample(len(train))}
    yield from rates(tables, "sex")
    yield from rates(both, "relationship")
    yield from distributions(both)
    yield from impossible_rows(both)
    ties = audit(train, both["synthetic"], target="income", sensitive="sex", pos_label=">50K")
    for row in ties.associations.to_dict("records"):
        yield "association", "original", row["column"], row["other_column"], row["original"]
        yield "association", "synthetic", row["column"], row["other_column"], row["value"]
    yield from downstream(tables, size.adult("test"), seed)


def with_proxy(seed: int, size: Size) -> Iterator[Line]:
    """Figure 3."""
    train = add_proxy(size.adult("train"), random_state=seed)
    synthetic = size.fit(train, ["sex"], seed).sample(len(train))
    for name, table in {"original": train, "synthetic": synthetic}.items():
        flags = table.assign(female=table["sex"] == "Female", income=table["income"] == ">50K")
        for a, b in [("proxy", "female"), ("proxy", "income"), ("female", "income")]:
            yield "correlation", name, a, b, flags[a].corr(flags[b])


def by_sex_and_race(seed: int, size: Size) -> Iterator[Line]:
    """Figure 1 for race, and Figure 4."""
    train = size.adult("train")
    train["race"] = train["race"].where(train["race"] == "White", "Other")
    model, n = size.fit(train, ["sex", "race"], seed), len(train)
    by_race = model.retune(sensitive="race").sample(n)
    yield from rates({"original": train, "synthetic": by_race}, "race")
    tables = {"original": train, "joint 1 large": model.sample(size.large_sample)}
    for penalty, joint in [("joint", True), ("separate", False)]:
        for weight in (0.5, 1, 4):
            retuned = model.retune(fairness_weight=weight, intersectional=joint)
            tables[f"{penalty} {weight}"] = retuned.sample(n)
    yield from rates(tables, "sex", "race")
    for column in ("sex", "race"):
        yield from rates({"separate 1": tables["separate 1"]}, column)


def frontier(seed: int, size: Size) -> Iterator[Line]:
    """Beyond the paper: the sweep over the weight, and the alternatives."""
    train = size.adult("train")
    model = size.fit(train, ["sex"], seed)
    sweep = tradeoff(model, train, holdout=size.adult("test"), pos_label=">50K", random_state=seed)
    figures = sweep.select_dtypes("number").assign(method=sweep["method"])
    for method, weight, metric, value in figures.melt(["method", "fairness_weight"]).to_numpy():
        if not np.isnan(value):
            yield "frontier", method, "" if np.isnan(weight) else f"{weight:g}", metric, value


EXPERIMENTS: dict[str, Callable[[int, Size], Iterator[Line]]] = {
    function.__name__: function for function in (by_sex, with_proxy, by_sex_and_race, frontier)
}


def run_once(experiment: str, seed: int, size: Size) -> tuple[str, int, pd.DataFrame]:
    """The lines of one run, under its name and seed."""
    lines = pd.DataFrame(EXPERIMENTS[experiment](seed, size), columns=[*KEYS, "value"])
    return experiment, seed, lines
