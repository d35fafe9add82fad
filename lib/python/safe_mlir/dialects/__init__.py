"""The operations, types and attributes of single dialects."""
