"""Interactive views for Jupyter. With ``FAIRSYNTH_STATIC`` set, they are HTML for a web page."""

from ._apps.explore_bias import explore_bias
from ._apps.explore_downstream import explore_downstream
from ._apps.explore_gerrymandering import explore_gerrymandering
from ._apps.explore_proxies import explore_proxies
from ._apps.explore_tradeoff import explore_tradeoff
from ._apps.slider import slider
from ._apps.workbench import workbench

__all__ = [
    "explore_bias",
    "explore_downstream",
    "explore_gerrymandering",
    "explore_proxies",
    "explore_tradeoff",
    "slider",
    "workbench",
]
