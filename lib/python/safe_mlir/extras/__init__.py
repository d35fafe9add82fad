"""Conveniences for building IR."""
