"""The fusion centre: from reports to estimates and a calibrated hypothesis set."""

from fusion_sim.fusion.accumulation import Forgetting
from fusion_sim.fusion.centre import TOTAL_CONFLICT, Centre, Estimates
from fusion_sim.fusion.evidence import Evidence
from fusion_sim.fusion.health import Health, Status
from fusion_sim.fusion.live import Estimate
from fusion_sim.fusion.memory import Memory
from fusion_sim.fusion.reliability import Reliability
from fusion_sim.fusion.tracker import Findings, Tracker

__all__ = [
    "TOTAL_CONFLICT",
    "Centre",
    "Estimate",
    "Estimates",
    "Evidence",
    "Findings",
    "Forgetting",
    "Health",
    "Memory",
    "Reliability",
    "Status",
    "Tracker",
]
