"""Moved to `export.spreadsheets`."""

from fusion_sim.report.export.spreadsheets import table_csv

__all__ = ["table_csv"]
