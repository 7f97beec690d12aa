"""Run every notebook once, in a copy under _proc/ that keeps the outputs for the site.

Each notebook gets a process of its own, forked from one that has imported the slow libraries. So
it starts at once, and no plot theme or seed is left over from the notebook before.
"""

import multiprocessing
import os
import shutil
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXECUTED = ROOT / "_proc" / "executed"


def run(notebook: Path) -> tuple[bool, float]:
    """Whether the notebook ran to its end, and the CPU seconds that it took."""
    from nbdev.test import test_nb  # type: ignore[import-untyped]

    passed, _ = test_nb(notebook, basepath=ROOT, save=True, profile=False)
    return passed, time.process_time()


def run_each(notebooks: list[Path]) -> list[tuple[bool, float]]:
    # Static widgets draw every view at once, so a callback that raises fails its notebook.
    os.environ.update(FAIRSYNTH_STATIC="1", OMP_NUM_THREADS="1")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tools.preload"])
    workers = min(os.cpu_count() or 1, 4)
    with ProcessPoolExecutor(workers, context, max_tasks_per_child=1) as pool:
        return list(pool.map(run, notebooks))


def main() -> None:
    shutil.rmtree(EXECUTED, ignore_errors=True)
    shutil.copytree(ROOT / "nbs", EXECUTED, ignore=shutil.ignore_patterns(".*", "__*"))
    # The source notebooks are short, so they go last and fill the gaps.
    notebooks = sorted(EXECUTED.rglob("*.ipynb"), key=lambda n: ("source" in n.parts, n))
    names = [notebook.relative_to(EXECUTED) for notebook in notebooks]
    passed, seconds = zip(*run_each(notebooks), strict=True)
    print(f"{sum(passed)} of {len(names)} notebooks passed, in {sum(seconds):.0f} CPU seconds.")
    for cost, name in sorted(zip(seconds, names, strict=True), reverse=True)[:10]:
        print(f"{cost:6.1f} {name}")
    if failed := [str(name) for name, ok in zip(names, passed, strict=True) if not ok]:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
