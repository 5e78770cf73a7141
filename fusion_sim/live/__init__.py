"""Live use: reports or looks come one by one, and estimates are read at any time."""

from fusion_sim.live.centre import LiveCentre
from fusion_sim.live.recogniser import LiveRecogniser, load_recogniser

__all__ = ["LiveCentre", "LiveRecogniser", "load_recogniser"]
