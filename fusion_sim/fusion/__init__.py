"""The fusion centre: from reports to estimates and a calibrated hypothesis set.

Its stages are worth (`reliability`), health, time (`changes`) and the set (`thresholds`).
"""

from fusion_sim.fusion.accumulation import Fading
from fusion_sim.fusion.centre import Centre
from fusion_sim.fusion.changes import Changes
from fusion_sim.fusion.estimates import TOTAL_CONFLICT, Estimates
from fusion_sim.fusion.evidence import Evidence
from fusion_sim.fusion.fuser import Findings, Fuser
from fusion_sim.fusion.health import Health, Status
from fusion_sim.fusion.live import Estimate
from fusion_sim.fusion.memory import Memory
from fusion_sim.fusion.reliability import Reliability

__all__ = [
    "TOTAL_CONFLICT",
    "Centre",
    "Changes",
    "Estimate",
    "Estimates",
    "Evidence",
    "Fading",
    "Findings",
    "Fuser",
    "Health",
    "Memory",
    "Reliability",
    "Status",
]
