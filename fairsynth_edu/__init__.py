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
    "FairVAE": "_synth.model",
    "add_proxy": "_data.simulate",
    "audit": "_report.audit",
    "audit_decisions": "_report.audit",
    "load_dataset": "_data.datasets",
    "make_biased_table": "_data.simulate",
    "plot_tradeoff": "_report.frontier",
    "read_table": "_data.reading",
    "tradeoff": "_apps.tradeoff",
}

if _TYPE_CHECKING:
    from ._apps.tradeoff import tradeoff
    from ._data.datasets import load_dataset
    from ._data.reading import read_table
    from ._data.simulate import add_proxy, make_biased_table
    from ._report.audit import audit, audit_decisions
    from ._report.frontier import plot_tradeoff
    from ._report.report import AuditReport
    from ._synth.model import FairVAE
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_import_module(f".{_HOMES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
