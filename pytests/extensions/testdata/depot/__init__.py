"""Stock on shelves, and its shipping."""

from ._native import *  # noqa: F403
