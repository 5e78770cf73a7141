"""The recogniser's file: a zip archive of JSON and arrays, from which no code is ever run."""

from fusion_sim.recogniser.saving.archive import digest, read, require_replaceable, write

__all__ = ["digest", "read", "require_replaceable", "write"]
