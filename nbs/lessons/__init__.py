"""The source of the lessons, which the wheel ships as ``fairsynth_edu._lessons``."""
