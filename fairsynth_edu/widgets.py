"""Interactive views for Jupyter. With ``FAIRSYNTH_STATIC`` set, they are HTML for a web page."""

from ._apps.explore_bias import explore_bias
from ._apps.explore_gerrymandering import explore_gerrymandering
from ._apps.slider import slider

__all__ = ["explore_bias", "explore_gerrymandering", "slider"]
