"""Run the paper's experiments, and write a summary of the runs with its settings."""

import argparse
import hashlib
import json
import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed, parallel_config
from tqdm import tqdm

import fairsynth_edu
from fairsynth_edu._files.paths import replacing
from paper import experiments
from paper.experiments import EXPERIMENTS, KEYS, Size, run_once

QUICK = Size(rows=1500, max_epochs=2, large_sample=5000)
FRONTIER_RUNS = 5  # the alternatives hardly vary, and ExponentiatedGradient is slow
PACKAGES = ["fairsynth-edu", "torch", "numpy", "pandas", "scikit-learn", "fairlearn"]


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m paper", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one small run, to try the machinery")
    parser.add_argument("--runs", type=int, help="fits for each experiment (default: 50)")
    parser.add_argument("--jobs", type=int, default=-1, help="processes (default: every core)")
    parser.add_argument("--dask", action="store_true", help="use a local Dask cluster")
    parser.add_argument("--cache", type=Path, default=Path("paper_runs"), help="finished runs")
    parser.add_argument("--out", type=Path, help="default: nbs/paper, or the cache with --quick")
    return parser.parse_args(words)


def fingerprint(settings: object) -> str:
    """A name for these settings and this code, so that stale runs are never mixed in."""
    package = Path(fairsynth_edu.__file__).parent
    sources = [Path(experiments.__file__), *sorted(package.glob("_*/*.py"))]
    text = json.dumps(settings).encode() + b"".join(path.read_bytes() for path in sources)
    return hashlib.sha256(text).hexdigest()[:12]


@contextmanager
def workers(jobs: int, dask: bool) -> Iterator[None]:
    """Choose joblib's backend. The runs themselves do not know which it is."""
    if not dask:
        with parallel_config(n_jobs=jobs):
            yield
        return
    from distributed import Client

    cluster = Client(
        n_workers=jobs if jobs > 0 else None, threads_per_worker=1, dashboard_address=None
    )
    with cluster, parallel_config("dask"):
        yield


def summarise(files: Sequence[Path]) -> pd.DataFrame:
    """Each figure's mean and spread over the runs."""
    types = dict.fromkeys(KEYS, str)
    lines = pd.concat(pd.read_csv(file, dtype=types, keep_default_na=False) for file in files)
    values = pd.to_numeric(lines["value"]).groupby([lines[key] for key in KEYS], sort=False)
    return values.agg(mean="mean", sd="std", min="min", max="max", runs="count").reset_index()


def main(words: Sequence[str] | None = None) -> None:
    arguments = parse(words)
    size, runs = (QUICK, 1) if arguments.quick else (Size(), 50)
    counts = dict.fromkeys(EXPERIMENTS, arguments.runs or runs)
    counts["frontier"] = min(counts["frontier"], FRONTIER_RUNS)
    settings = asdict(size) | {"python": platform.python_version()}
    settings |= {name: version(name) for name in PACKAGES}
    cache = arguments.cache / fingerprint(settings)
    out = arguments.out or (arguments.cache if arguments.quick else Path("nbs/paper"))
    for folder in (cache, out):
        folder.mkdir(parents=True, exist_ok=True)

    files = {(n, seed): cache / f"{n}_{seed}.csv" for n in counts for seed in range(counts[n])}
    left = [run for run, file in files.items() if not file.exists()]
    print(f"{len(files) - len(left)} of {len(files)} runs are already in {cache}", flush=True)
    with workers(arguments.jobs, arguments.dask):
        parallel = Parallel(return_as="generator_unordered", batch_size=1)
        finished = parallel(delayed(run_once)(*run, size) for run in left)
        for name, seed, lines in tqdm(finished, total=len(left), unit="run"):
            with replacing(files[name, seed]) as scratch:
                lines.to_csv(scratch, index=False)

    with replacing(out / "results.csv") as scratch:
        summarise(list(files.values())).round(5).to_csv(scratch, index=False)
    record = {"runs": counts, "seeds": "0, 1, 2, ...", **settings}
    (out / "settings.json").write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    print(f"Wrote results.csv and settings.json in {out}")


if __name__ == "__main__":
    main()
