"""Convert each model that an earlier format saved, and compare its rows with those it gave then."""

import io
import time
import warnings
from pathlib import Path

import pandas as pd

from fairsynth_edu import FairVAE, audit

MODELS = Path(__file__).parent.parent / "tests" / "models"


def measure(stored: Path) -> dict[str, float]:
    """The seconds that loading takes, and how well boosted trees tell old rows from new ones."""
    start = time.process_time()
    model = FairVAE.load(stored.with_suffix("").with_suffix(".zip"))
    seconds = time.process_time() - start
    old = pd.read_csv(stored)
    new, other = (
        pd.read_csv(io.StringIO(model.sample(len(old), random_state=seed).to_csv(index=False)))
        for seed in (1, 2)
    )
    # The audit sets a copy against the holdout, so the old rows take that place.
    report = audit(
        other,
        new,
        holdout=old,
        target=model.target,
        sensitive=model.sensitive,
        bins=model.bins,
        pos_label=None if old[model.target].nunique() > 5 else old[model.target].mode()[0],
    )
    detection = report.fidelity.set_index("metric")["value"]["detection_auc"]
    return {"load_cpu_s": seconds, "detection_auc": detection}


def main() -> None:
    warnings.simplefilter("ignore")  # they are advice on each table, not figures
    stored = sorted(MODELS.glob("format_[123]/*.csv.gz"))
    lines = pd.DataFrame({f"{p.parent.name} {p.name}": measure(p) for p in stored}).T
    print(pd.concat([lines, lines.agg(["median", "min", "max"])]).round(3).to_string())


if __name__ == "__main__":
    main()
