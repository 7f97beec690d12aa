"""How long each lesson takes from an installed wheel, and whether its checks pass.

    python benchmarks/lesson_speed.py [--settings PATH/settings.ini] [--solutions-only]

It builds the wheel, installs it without dependencies into a scratch folder, writes both copies of
the lessons with that installation, and runs each in a fresh kernel on two threads. Times include
starting the kernel. The exit status is 1 if a cell fails, or a check gives the wrong verdict.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient

ROOT = Path(__file__).resolve().parent.parent
COMMAND = "import sys; from fairsynth_edu._cli.main import main; sys.exit(main())"
WHERE = "import fairsynth_edu; print(fairsynth_edu.__file__)"


def install(scratch: Path) -> Path:
    """Build from a copy, so that no earlier build's files get into the wheel."""
    source, target = scratch / "source", scratch / "site"
    for name in ("fairsynth_edu", "nbs/lessons"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", str(target)]
    subprocess.run([*pip, str(source)], check=True)
    return target


def run(path: Path, installed: Path) -> tuple[float, float, list[str]]:
    """A lesson's seconds on the clock and in the processor, and what went wrong."""
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(WHERE))
    start, before = time.perf_counter(), os.times()
    NotebookClient(notebook, allow_errors=True).execute(cwd=path.parent)
    clock, after = time.perf_counter() - start, os.times()
    wanted = "Right." if "solutions" in path.name else "Your turn."
    faults = [] if str(installed) in str(notebook.cells[-1].outputs) else ["not from the wheel"]
    for cell in notebook.cells:
        outputs = cell.get("outputs", [])
        faults += [f"{out.ename}: {out.evalue}" for out in outputs if out.output_type == "error"]
        faults += [out.text for out in outputs if out.get("name") == "stderr"]
        if "course.check(" in cell.source and wanted not in str(outputs):
            faults.append(f"no {wanted!r} from {cell.source.splitlines()[-1]}")
    return clock, sum(after[2:4]) - sum(before[2:4]), faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--settings", type=Path, default=ROOT / "settings.ini")
    parser.add_argument("--solutions-only", action="store_true")
    arguments, failed = parser.parse_args(), False
    with TemporaryDirectory() as scratch:
        installed, folder = install(Path(scratch)), Path(scratch) / "course"
        os.environ.update(PYTHONPATH=str(installed), OMP_NUM_THREADS="2", PYTHONSAFEPATH="1")
        for flags in [["--solutions"]] if arguments.solutions_only else [[], ["--solutions"]]:
            command = [sys.executable, "-c", COMMAND, "lessons", str(folder), *flags]
            subprocess.run(command, cwd=arguments.settings.parent, check=True, capture_output=True)
        print(f"{'lesson':<36}{'clock s':>8}{'CPU s':>8}")
        for path in sorted(folder.glob("*.ipynb")):
            clock, cpu, faults = run(path, installed)
            print(f"{path.stem:<36}{clock:>8.1f}{cpu:>8.1f}", *faults, sep="\n    ", flush=True)
            failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
