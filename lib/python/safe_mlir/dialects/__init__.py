"""Classes for the types and attributes of single dialects."""
