"""Tracks from reports that do not say which target they are of."""
