"""Finds object-lifetime bugs in Python bindings of native code."""
