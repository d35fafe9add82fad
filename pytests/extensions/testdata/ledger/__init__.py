"""Accounts and budgets, in cents."""

from ._native import Account, Budget, Posting

__all__ = ["Account", "Budget", "Posting"]
