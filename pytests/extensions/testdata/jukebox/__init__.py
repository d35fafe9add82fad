"""Playlists, and a player for them."""

from ._native import Cover, Player, Playlist, Progress, Track

__all__ = ["Cover", "Player", "Playlist", "Progress", "Track"]
