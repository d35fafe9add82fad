"""Faults for lib/ as patches, and the command that measures how soon each is found."""
