"""Live use: reports or looks come one by one, and estimates are read at any time."""

from fusion_sim.live.centre import LiveCentre
from fusion_sim.live.loading import load_recogniser
from fusion_sim.live.recogniser import LiveRecogniser

__all__ = ["LiveCentre", "LiveRecogniser", "load_recogniser"]
