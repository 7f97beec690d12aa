"""FairVAE beside other synthesizers on Adult: time, peak memory and quality, on one thread each."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from benchmarks.scoring import score
from fairsynth_edu import load_dataset

ONE_THREAD = ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT"]
ROLES: dict[str, Any] = {"target": "income", "sensitive": "sex", "pos_label": ">50K"}
PARTS = 6  # of the sample, each as long as the real table; one part's ratio is off by about 0.02


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path, help="the interpreter of the peers' environment")
    parser.add_argument("--tvae", action="store_true", help="add TVAE, whose fit is very slow")
    arguments = parser.parse_args()
    theirs = str(arguments.python.absolute())
    # The quick two take turns, on both sides of the slow one, so that a busy spell hits all alike.
    quick = ["FairVAE", "TabFairGDT"] * 3
    turns = [*quick, "TabularARGN", *quick, *["TVAE"] * arguments.tvae]
    train, holdout = load_dataset("adult", split="train"), load_dataset("adult", split="test")
    environment = os.environ | dict.fromkeys(ONE_THREAD, "1") | {"HF_HUB_OFFLINE": "1"}
    script, runs = Path(__file__).with_name("contender.py").absolute(), []
    with TemporaryDirectory() as scratch:
        folder, quality = Path(scratch), {}
        train.to_parquet(folder / "train.parquet")
        for name in turns:
            print(f"Running {name}...", flush=True)
            python = sys.executable if name == "FairVAE" else theirs
            subprocess.run([python, script, name, folder], env=environment, cwd=folder, check=True)
            runs.append({"name": name} | json.loads((folder / f"{name}.json").read_text()))
        for name in dict.fromkeys(turns):
            rows = pd.read_parquet(folder / f"{name}.parquet").sample(frac=1, random_state=0)
            parts = (rows[i * len(train) : (i + 1) * len(train)] for i in range(PARTS))
            scores = pd.DataFrame(score(train, holdout, part, **ROLES) for part in parts)
            quality[name] = scores.median()
    costs = pd.DataFrame(runs).groupby("name", sort=False).median()
    figures = pd.concat([costs.T, pd.DataFrame(quality)])
    print(figures.round(3).to_string())
    print("\nCPU time over FairVAE's")
    print((costs / costs.iloc[0])[["fit_cpu_s", "sample_cpu_s"]].round(2).to_string())


if __name__ == "__main__":
    main()
