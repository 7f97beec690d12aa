"""What the lessons load: the course's data, the checks of its exercises, and a classifier."""

from ._apps.classifier import make_classifier
from ._apps.course import Course

__all__ = ["Course", "make_classifier"]
