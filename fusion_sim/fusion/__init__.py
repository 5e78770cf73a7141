"""The fusion centre: from reports to estimates and a calibrated hypothesis set."""

from fusion_sim.fusion.centre import TOTAL_CONFLICT, Centre, Estimates
from fusion_sim.fusion.evidence import Evidence, Labelled, SensorEvidence
from fusion_sim.fusion.live import Estimate, LiveCentre
from fusion_sim.fusion.reliability import Reliability

__all__ = [
    "TOTAL_CONFLICT",
    "Centre",
    "Estimate",
    "Estimates",
    "Evidence",
    "Labelled",
    "LiveCentre",
    "Reliability",
    "SensorEvidence",
]
