"""Moved to `text.typesetting`."""

from fusion_sim.report.text.typesetting import files, latex

__all__ = ["files", "latex"]
