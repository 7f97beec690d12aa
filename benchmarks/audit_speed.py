"""Time the audit on Adult, in CPU seconds, beside fairlearn's bootstrap.

python benchmarks/audit_speed.py [--resamples 200]
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from fairlearn.metrics import MetricFrame, selection_rate

from fairsynth_edu import FairVAE, audit, load_dataset

audit_adult = partial(audit, target="income", sensitive="sex", pos_label=">50K")


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median CPU time of some work."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return sorted(times)[repeats // 2]


def bootstrap(table: pd.DataFrame, resamples: int) -> object:
    rich = (table["income"] == ">50K").astype(int)
    frame = MetricFrame(
        metrics=selection_rate,
        y_true=rich,
        y_pred=rich,
        sensitive_features=table["sex"],
        n_boot=resamples,
        ci_quantiles=[0.025, 0.975],
        random_state=0,
    )
    return frame.by_group_ci, frame.difference_ci(), frame.ratio_ci()


def intervals(table: pd.DataFrame) -> object:
    report = audit_adult(table)
    return report.parity, report.summary


def full_audit(original: pd.DataFrame, synthetic: pd.DataFrame, holdout: pd.DataFrame) -> None:
    """Every section, every figure and the page."""
    with TemporaryDirectory() as folder:
        audit_adult(original, synthetic, holdout=holdout).to_html(Path(folder, "report.html"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resamples", type=int, default=200)
    resamples = parser.parse_args().resamples
    train, test = (load_dataset("adult", split=split) for split in ("train", "test"))

    ours, theirs = (
        seconds(lambda: intervals(train), 9),
        seconds(lambda: bootstrap(train, resamples)),
    )
    print(f"Intervals from the raw table: {ours:.3f} s")
    print(f"MetricFrame(n_boot={resamples}): {theirs:.1f} s, {theirs / ours:,.0f} times as long")

    model = FairVAE(target="income", sensitive="sex", random_state=0, verbose=False).fit(train)
    once = seconds(partial(full_audit, train, model.sample(len(train)), test))
    print(f"Full audit of {len(train):,} rows: {once:.1f} s")

    # There are no more real rows, so samples with the bias kept stand in for them.
    biased = model.retune(fairness_weight=0)
    large = (
        biased.sample(10 * len(train), random_state=1),
        model.sample(10 * len(train), random_state=2),
        biased.sample(10 * len(test), random_state=3),
    )
    tenfold = seconds(partial(full_audit, *large))
    print(
        f"Full audit of {len(large[0]):,} rows: {tenfold:.1f} s, {tenfold / once:.1f} times as long"
    )


if __name__ == "__main__":
    main()
