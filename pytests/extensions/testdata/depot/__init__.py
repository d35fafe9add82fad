"""Stock on shelves, and its shipping."""

from ._native import Bin, Crate, Dock, Label, Shelf, Ticket, Total, Truck, Yard

__all__ = ["Bin", "Crate", "Dock", "Label", "Shelf", "Ticket", "Total", "Truck", "Yard"]
