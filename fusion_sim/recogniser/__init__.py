"""The recogniser: nodes and a centre as one fitted object, which knows nothing of any world."""

from fusion_sim.recogniser.fitting import Fit, fit
from fusion_sim.recogniser.loop import Recogniser, Step, play
from fusion_sim.recogniser.node_training import NodeCache
from fusion_sim.recogniser.parts import Blueprint, resolve

__all__ = [
    "Blueprint",
    "Fit",
    "NodeCache",
    "Recogniser",
    "Step",
    "fit",
    "play",
    "resolve",
]
