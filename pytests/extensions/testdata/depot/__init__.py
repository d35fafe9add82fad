"""Stock on shelves."""

from ._native import Bin, Shelf, Ticket, Total

__all__ = ["Bin", "Shelf", "Ticket", "Total"]
