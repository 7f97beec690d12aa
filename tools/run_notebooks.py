"""Run every notebook in a copy under _proc/, which keeps the outputs for the site."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXECUTED = ROOT / "_proc" / "executed"


def main() -> int:
    shutil.rmtree(EXECUTED, ignore_errors=True)
    shutil.copytree(ROOT / "nbs", EXECUTED, ignore=shutil.ignore_patterns(".*", "__*"))
    # Static widgets draw every view at once, so a callback that raises fails its notebook.
    environment = os.environ | {"FAIRSYNTH_STATIC": "1", "OMP_NUM_THREADS": "1"}
    nbdev_test = Path(sys.executable).with_name("nbdev-test")
    done = subprocess.run([nbdev_test, EXECUTED, "--save"], cwd=ROOT, env=environment)
    return done.returncode


if __name__ == "__main__":
    sys.exit(main())
