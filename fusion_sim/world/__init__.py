"""The simulated or recorded world: SimPy decides when things happen, and NumPy what is measured."""

from fusion_sim.world.scene import FATES, Library, Observations, Reports, Scene, Truth
from fusion_sim.world.world import Purpose, World, build_world

__all__ = [
    "FATES",
    "Library",
    "Observations",
    "Purpose",
    "Reports",
    "Scene",
    "Truth",
    "World",
    "build_world",
]
