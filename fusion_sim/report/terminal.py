"""Moved to `text.terminal`."""

from fusion_sim.report.text.terminal import print_notes, print_table

__all__ = ["print_notes", "print_table"]
