"""Compares dangle with Atheris and Hypothesis; docs/benchmarks.md has the method."""
