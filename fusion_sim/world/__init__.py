"""The simulated or recorded world, which hands out libraries and runs."""

from fusion_sim.scenario import Scenario, load_table
from fusion_sim.scenes.scene import FATES
from fusion_sim.world.one_look import OneLook
from fusion_sim.world.replay import Replay
from fusion_sim.world.simulation import Simulation
from fusion_sim.world.world import Purpose, World

__all__ = ["FATES", "OneLook", "Purpose", "Replay", "Simulation", "World", "build_world"]


def build_world(scenario: Scenario) -> World:
    """The world of a checked scenario, with its table read if it has one."""
    table = None if scenario.data is None else load_table(scenario)
    timed = Replay if scenario.is_replay else Simulation
    world = (OneLook if scenario.is_one_look else timed)(scenario, table)
    _ = world.variants  # so that a faulty condition is refused at once
    return world
