"""The paper's runner, in its quick form."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parent.parent


def run(cache, *flags):
    command = [sys.executable, "-m", "paper", "--quick", "--cache", cache, *flags]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, pd.read_csv(cache / "results.csv")


@pytest.mark.slow
def test_an_interrupted_run_resumes_on_dask_with_the_same_figures(tmp_path):
    said, first = run(tmp_path, "--jobs", "2")
    assert said.startswith("0 of 4 runs")
    assert set(first["measure"]) == set(pd.read_csv(ROOT / "nbs/paper/results.csv")["measure"])
    next(tmp_path.glob("*/with_proxy_0.csv")).unlink()
    said, second = run(tmp_path, "--dask", "--jobs", "1")
    assert said.startswith("3 of 4 runs")
    pd.testing.assert_frame_equal(first, second)
