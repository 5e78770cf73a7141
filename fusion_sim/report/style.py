"""Moved to `figures.style`."""

from fusion_sim.report.figures.style import (
    FAINT,
    MUTED,
    SMALL,
    colour,
    default_settings,
    finish,
    legend,
    literal,
    marker,
)

__all__ = [
    "FAINT",
    "MUTED",
    "SMALL",
    "colour",
    "default_settings",
    "finish",
    "legend",
    "literal",
    "marker",
]
