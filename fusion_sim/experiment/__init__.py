"""Experiments: train and calibrate, then make one run, a comparison or a sweep."""

from fusion_sim.experiment.deployment import Recogniser, calibrate
from fusion_sim.experiment.grid import sweep, sweep_result
from fusion_sim.experiment.metrics import METRICS, Metric
from fusion_sim.experiment.plan import check
from fusion_sim.experiment.results import Comparison, Looks, Run, Sweep, Timeline
from fusion_sim.experiment.single import run
from fusion_sim.experiment.study import compare

__all__ = [
    "METRICS",
    "Comparison",
    "Looks",
    "Metric",
    "Recogniser",
    "Run",
    "Sweep",
    "Timeline",
    "calibrate",
    "check",
    "compare",
    "run",
    "sweep",
    "sweep_result",
]
