"""Teach, make and audit fair synthetic tables."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

__version__ = "0.1.0"

__all__ = [
    "AuditReport",
    "FairVAE",
    "add_proxy",
    "audit",
    "audit_decisions",
    "load_dataset",
    "make_biased_table",
    "plot_tradeoff",
    "read_table",
    "tradeoff",
]

# Each name is imported on first use, so that an audit never waits for torch.
_HOMES = {
    "AuditReport": "_report.report",
    "FairVAE": "_model.estimator",
    "add_proxy": "_files.datasets",
    "audit": "_report.report",
    "audit_decisions": "_report.report",
    "load_dataset": "_files.datasets",
    "make_biased_table": "_files.datasets",
    "plot_tradeoff": "_tradeoff.frontier",
    "read_table": "_files.reading",
    "tradeoff": "_tradeoff.sweep",
}

if _TYPE_CHECKING:
    from ._files.datasets import add_proxy, load_dataset, make_biased_table
    from ._files.reading import read_table
    from ._model.estimator import FairVAE
    from ._report.report import AuditReport, audit, audit_decisions
    from ._tradeoff.frontier import plot_tradeoff
    from ._tradeoff.sweep import tradeoff
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_import_module(f".{_HOMES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
