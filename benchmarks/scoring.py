"""The quality figures that every benchmark reports, taken from the audit."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.metrics import pairwise_distances_argmin_min, r2_score

from fairsynth_edu._audit.disclosure.copies import MOST_PROBES, MOST_RECORDS
from fairsynth_edu._audit.fairness.downstream import predict, quality
from fairsynth_edu._audit.quality.fidelity import measure_fidelity
from fairsynth_edu._audit.study.checked import Rows, Study
from fairsynth_edu._audit.study.classifiers import MODELS, as_matrix, encoder_for
from fairsynth_edu._audit.study.inputs import prepare
from fairsynth_edu._tradeoff.comparison import Comparison


def closer_to_train(study: Study) -> float:
    """The share of synthetic rows with more cells equal to a training row's than a holdout row's.

    Ties count half, and both sides have equally many rows, so 0.5 shows no leak. The audit's
    `closer_to_original` also counts near misses between numbers; this counts exact matches only.
    """
    tables = {name: rows.columns for name, rows in study.with_holdout.items()}
    n = min(len(tables["original"]), len(tables["holdout"]), MOST_RECORDS)
    sizes = {"synthetic": min(len(tables["synthetic"]), MOST_PROBES), "original": n, "holdout": n}
    rows = pd.concat(tables[name].sample(size, random_state=0) for name, size in sizes.items())
    codes = np.column_stack([pd.factorize(rows[name])[0] for name in rows]).astype(float)
    probes, *sides = np.split(codes, [sizes["synthetic"], sizes["synthetic"] + n])
    seen, unseen = (
        pairwise_distances_argmin_min(probes, side, metric="hamming")[1] for side in sides
    )
    return float(np.mean((seen < unseen) + 0.5 * (seen == unseen)))


def score(
    train: pd.DataFrame, holdout: pd.DataFrame, synthetic: pd.DataFrame, **roles: Any
) -> dict[str, float]:
    """Parity, fidelity, privacy and two downstream models. `roles` are `audit`'s keywords."""
    study = prepare(train, synthetic, holdout=holdout, **roles)
    fidelity = measure_fidelity(study).set_index("metric")["value"]
    figures = {
        "table_ratio": Comparison(study, study.tables["synthetic"]).ratio["value"],
        "positive_rate": np.nanmean(study.tables["synthetic"].outcome),
        **{name: fidelity[name] for name in ("univariate", "bivariate", "detection_auc")},
        "closer_to_train": closer_to_train(study),
    }
    for name, estimator in MODELS.items():
        decided = predict(study, "synthetic", estimator)
        figures[f"{name}_ratio"] = Comparison(study, decided).ratio["value"]
        figures[f"{name}_auc"] = quality(decided).set_index("metric")["value"]["auc"]
    return figures


def adjusted_gap(study: Study, rows: Rows) -> tuple[float, float]:
    """The second largest group's rate minus the largest's, other columns held equal; its error."""
    labels, real = rows.groups.iloc[:, 0], study.original.columns[study.blind_inputs]
    largest, second = study.original.groups.iloc[:, 0].value_counts().index[:2]
    used = labels.isin([largest, second]).to_numpy() & ~np.isnan(rows.outcome)
    encoder = encoder_for(MODELS["logistic"], real).set_params(sparse_threshold=0)
    inputs = encoder.fit(as_matrix(real)).transform(
        as_matrix(rows.columns[study.blind_inputs][used])
    )
    both = np.c_[labels[used] == second, rows.outcome[used]]
    member, outcome = (both - Ridge(1e-4).fit(inputs, both).predict(inputs)).T
    gap = member @ outcome / (member @ member)
    return gap, np.linalg.norm(member * (outcome - gap * member)) / (member @ member)


def score_outcome(
    train: pd.DataFrame, holdout: pd.DataFrame, copy: pd.DataFrame, **roles: Any
) -> dict[str, float]:
    """How true a plain copy is to the outcome. It should have 20,000 rows or more."""
    study = prepare(train, copy, holdout=holdout, **roles)

    def skill(table: str) -> float:
        decisions = [predict(study, table, model) for model in MODELS.values()]
        return float(max(r2_score(d.take(known).truth, d.take(known).score) for d in decisions))

    known = np.flatnonzero(~np.isnan(study.with_holdout["holdout"].outcome))
    (real, error), (ours, _) = (adjusted_gap(study, rows) for rows in study.tables.values())
    before, after = (
        np.ptp(pd.Series(rows.outcome).groupby(rows.groups.iloc[:, 0], observed=True).mean())
        for rows in study.tables.values()
    )
    return {
        "signal_kept": skill("synthetic") / skill("original"),
        "gap_error": abs(ours - real) / error,
        "raw_gap_kept": after / before,
    }
