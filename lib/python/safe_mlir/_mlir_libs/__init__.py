"""The native extension modules."""
