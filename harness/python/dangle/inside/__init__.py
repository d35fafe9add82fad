"""What runs inside the target's own interpreter: CPython 3.9, and the standard library alone."""
