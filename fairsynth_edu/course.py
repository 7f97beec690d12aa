"""What the lessons load: the course's data, the checks of its exercises, and a classifier."""

from ._course.course import Course
from ._course.model_exercises import make_classifier

__all__ = ["Course", "make_classifier"]
