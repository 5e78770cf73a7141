"""Experiments: train and calibrate, then make one run, a comparison or a sweep."""

from fusion_sim.experiment.designing.designs import Design, design
from fusion_sim.experiment.results import (
    ClassChange,
    Comparison,
    Lead,
    Run,
    Segment,
    Sweep,
    Testimony,
    Timeline,
)
from fusion_sim.experiment.runs.one_run import run, run_many
from fusion_sim.experiment.runs.recognition import recognise
from fusion_sim.experiment.scoring.metrics import METRICS, Metric
from fusion_sim.experiment.studies.classification import Classification
from fusion_sim.experiment.studies.comparison import compare
from fusion_sim.experiment.studies.league import League
from fusion_sim.experiment.studies.sweeps import sweep, sweep_result
from fusion_sim.experiment.training import calibrate
from fusion_sim.world.choices import check

__all__ = [
    "METRICS",
    "ClassChange",
    "Classification",
    "Comparison",
    "Design",
    "Lead",
    "League",
    "Metric",
    "Run",
    "Segment",
    "Sweep",
    "Testimony",
    "Timeline",
    "calibrate",
    "check",
    "compare",
    "design",
    "recognise",
    "run",
    "run_many",
    "sweep",
    "sweep_result",
]
