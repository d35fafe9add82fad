"""All that knows a particular binding. Each profile is a folder; see docs/profiles.md."""
