"""Interactive views for Jupyter. With ``FAIRSYNTH_STATIC`` set, they are HTML for a web page."""

from ._apps.slider import slider

__all__ = ["slider"]
