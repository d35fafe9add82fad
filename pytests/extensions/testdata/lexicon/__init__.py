"""Word lists, and a spelling checker."""

from ._native import Entry, Lexicon, Speller

__all__ = ["Entry", "Lexicon", "Speller"]
