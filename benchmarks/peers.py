"""FairVAE beside other synthesizers on Adult: time, peak memory and quality, on one thread each."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.scoring import score
from fairsynth_edu import load_dataset

ONE_THREAD = ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path, help="the interpreter of the peers' environment")
    parser.add_argument("--tvae", action="store_true", help="add TVAE, whose fit is very slow")
    arguments = parser.parse_args()
    theirs = str(arguments.python.absolute())
    pythons = {"FairVAE": sys.executable, "TabularARGN": theirs}
    pythons |= {"TVAE": theirs} if arguments.tvae else {}
    train, holdout = load_dataset("adult", split="train"), load_dataset("adult", split="test")
    environment = os.environ | dict.fromkeys(ONE_THREAD, "1") | {"HF_HUB_OFFLINE": "1"}
    script, lines = Path(__file__).with_name("contender.py").absolute(), {}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        train.to_parquet(folder / "train.parquet")
        for name, python in pythons.items():
            print(f"Running {name}...", flush=True)
            subprocess.run([python, script, name, folder], env=environment, cwd=folder, check=True)
            sample = pd.read_parquet(folder / f"{name}.parquet").sample(len(train), random_state=0)
            lines[name] = json.loads((folder / f"{name}.json").read_text()) | score(
                train, holdout, sample, target="income", sensitive="sex", pos_label=">50K"
            )
    figures = pd.DataFrame(lines)
    print(figures.round(3).to_string())
    for step in ("fit", "sample"):
        seconds = {name: line[f"{step}_cpu_s"] for name, line in lines.items()}
        times = seconds["TabularARGN"] / seconds["FairVAE"]
        print(f"{step}: TabularARGN takes {times:.1f} times FairVAE's CPU time")


if __name__ == "__main__":
    main()
