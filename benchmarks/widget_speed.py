"""How long each control takes to answer on Adult, and what each static page weighs.

    python benchmarks/widget_speed.py

Times are CPU seconds in the kernel, from a new value to the finished picture. Each control is
moved to each of its values once, so nothing has been kept from an earlier visit.
"""

import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from fairsynth_edu import FairVAE, load_dataset, widgets


def seconds(action: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = action()
    return time.process_time() - start, result


def moves(widget: Any) -> list[Callable[[], None]]:
    """A move to each of the control's other values; boxes are ticked one after another."""
    if hasattr(widget, "boxes"):
        return [partial(setattr, box, "value", True) for box in widget.boxes]
    others = [value for _, value in widget.options if value != widget.value]
    return [partial(setattr, widget, "value", value) for value in others]


def main() -> None:
    train, holdout = (load_dataset("adult", split=split) for split in ("train", "test"))
    roles: dict[str, Any] = {"target": "income", "sensitive": ["sex", "race"]}
    model = FairVAE(**roles, random_state=0).fit(train)
    tables = {f"weight {w}": model.retune(fairness_weight=w).sample(len(train)) for w in (0, 1)}
    extras: dict[str, dict[str, Any]] = {
        "explore_bias": {},
        "explore_proxies": {"holdout": holdout},
        "explore_gerrymandering": {"model": model},
        "explore_downstream": {"holdout": holdout, "synthetic": tables},
        "explore_tradeoff": {"holdout": holdout, "model": model},
    }
    for name, extra in extras.items():
        make = partial(getattr(widgets, name), train, pos_label=">50K", **roles, **extra)
        os.environ["FAIRSYNTH_STATIC"] = "1"
        static, page = seconds(make)
        del os.environ["FAIRSYNTH_STATIC"]
        live, panel = seconds(make)
        print(
            f"{name}: opens in {live:.1f} s; static, {page.data.count('<figure')} frames, "
            f"{len(page.data) / 1000:.0f} kB, {static:.1f} s"
        )
        for control, widget in zip(panel.controls, panel.widgets, strict=True):
            start = widget.value
            times = [seconds(move)[0] for move in moves(widget)]
            if panel.status.value:
                raise RuntimeError(panel.status.value)
            if times:
                median = statistics.median(times)
                print(f"  {control.label:28} median {median:.2f} s, slowest {max(times):.2f} s")
            widget.value = start


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
