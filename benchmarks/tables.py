"""Fit each table of a folder, or the bundled ones, with default settings, and score a sample."""

import argparse
import time
import tomllib
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.scoring import score, score_outcome
from fairsynth_edu import FairVAE, audit, load_dataset, read_table

LARGE = 500_000  # rows in which parity is measured, so that chance adds little
Roles = dict[str, Any]


def guessed_roles(table: pd.DataFrame) -> Roles:
    """For a table that nobody has described: its last and its first column of a few values."""
    few = [name for name in table if 2 <= table[name].nunique() <= 10]
    if len(few) < 2:
        raise ValueError("Name its target and sensitive columns in the folder's tables.toml.")
    return {"target": few[-1], "sensitive": few[0], "pos_label": table[few[-1]].mode()[0]}


def splits(source: str | Path, read: Roles, seeds: int) -> Iterator[tuple[pd.DataFrame, ...]]:
    """A bundled table's own split, or a fresh 70/30 split of a file, for each seed."""
    if isinstance(source, str):
        yield from [tuple(load_dataset(source, split=part) for part in ("train", "test"))] * seeds
        return
    options: Roles = {key: None if value is False else value for key, value in read.items()}
    table = read_table(source, **options).rename(columns=str)
    for seed in range(seeds):
        train = table.sample(frac=0.7, random_state=seed)
        yield train, table.drop(train.index)


def measure(train: pd.DataFrame, holdout: pd.DataFrame, roles: Roles, seed: int) -> Roles:
    target, sensitive = roles["target"], roles["sensitive"]
    model = FairVAE(target=target, sensitive=sensitive, bins=roles.get("bins"), random_state=seed)
    start = time.process_time()
    model.fit(train)
    seconds = time.process_time() - start
    large = pd.concat(batch[[target, sensitive]] for batch in model.sample_batches(LARGE))
    plain = model.retune(fairness_weight=0).sample(max(20_000, 2 * len(train)))
    ratios = audit(large, **roles).summary.set_index("metric")["value"]
    return {
        "rows": len(train) + len(holdout),
        "fit_cpu_s": seconds,
        "large_ratio": ratios["demographic_parity_ratio"],
        **score(train, holdout, model.sample(len(train)), **roles),
        **score_outcome(train, holdout, plain, **roles),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--seeds", type=int, default=1, help="print the median and range of these")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # they are advice on each table, not figures
    described = tomllib.loads(Path(__file__).with_name("tables.toml").read_text("utf-8"))
    sources: list[str | Path] = ["adult", "german_credit"]
    if folder := arguments.folder:
        if (own := folder / "tables.toml").exists():
            described |= tomllib.loads(own.read_text("utf-8"))
        sources = [path for path in sorted(folder.iterdir()) if path.is_file() and path != own]
    shown_header = False
    for source in sources:
        name = Path(source).name
        roles = dict(described.get(name, {}))
        try:
            runs = []
            for seed, parts in enumerate(splits(source, roles.pop("read", {}), arguments.seeds)):
                roles = roles or guessed_roles(parts[0])
                runs.append(measure(parts[0], parts[1], roles, seed))
        except ValueError as error:
            print(f"{name}: skipped. {error}", flush=True)
            continue
        summary = pd.DataFrame(runs).agg(["median", "min", "max"] if len(runs) > 1 else ["median"])
        summary.index = pd.Index([f"{name[:22]:22} {label:6}" for label in summary.index])
        lines = summary.round(4).to_string(col_space=13).splitlines()
        print(*lines[shown_header:], sep="\n", flush=True)
        if name not in described:
            print(f"  (roles guessed: {roles})")
        shown_header = True


if __name__ == "__main__":
    main()
