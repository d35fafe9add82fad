"""What applies to every package."""
