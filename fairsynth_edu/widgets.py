"""Interactive views for Jupyter. With ``FAIRSYNTH_STATIC`` set, they are HTML for a web page."""

from ._widgets.explore_bias import explore_bias
from ._widgets.explore_changes import explore_changes
from ._widgets.explore_gerrymandering import explore_gerrymandering
from ._widgets.explore_models import explore_downstream, explore_proxies
from ._widgets.explore_tradeoff import explore_tradeoff
from ._widgets.panels import slider
from ._widgets.workbench import workbench

__all__ = [
    "explore_bias",
    "explore_changes",
    "explore_downstream",
    "explore_gerrymandering",
    "explore_proxies",
    "explore_tradeoff",
    "slider",
    "workbench",
]
