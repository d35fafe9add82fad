"""Land surveys: stations, their heights, and maps of them."""

from ._native import Level, Relief, Station, Survey, ToleranceError

__all__ = ["Level", "Relief", "Station", "Survey", "ToleranceError"]
