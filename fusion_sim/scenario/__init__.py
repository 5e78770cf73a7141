"""Scenarios: their schema, and reading and checking their files and tables."""

from fusion_sim.core.problems import Problem, ScenarioError
from fusion_sim.recordings import Table
from fusion_sim.scenario.aims import Costs, Requirement, Zone
from fusion_sim.scenario.data import Data
from fusion_sim.scenario.load import bundled_scenarios, dump_scenario, load_scenario
from fusion_sim.scenario.manual import json_schema
from fusion_sim.scenario.overrides import with_values
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.sensor import (
    Burst,
    CustomFeatures,
    Fault,
    FieldOfView,
    Gaussian,
    Link,
    Mixture,
    Mode,
    RangeNoise,
    Sensor,
    Student,
)
from fusion_sim.scenario.strategy import (
    NODES,
    ORDER_FREE_RULES,
    PRESETS,
    Forgetting,
    Fusion,
    Node,
    Strategy,
    filled_in,
    node_names,
    rule_names,
)
from fusion_sim.scenario.table import load_table, table_files
from fusion_sim.scenario.target import RANDOM, Between, Change, Circle, Route, Target, Waypoint

__all__ = [
    "NODES",
    "ORDER_FREE_RULES",
    "PRESETS",
    "RANDOM",
    "Between",
    "Burst",
    "Change",
    "Circle",
    "Costs",
    "CustomFeatures",
    "Data",
    "Fault",
    "FieldOfView",
    "Forgetting",
    "Fusion",
    "Gaussian",
    "Link",
    "Mixture",
    "Mode",
    "Node",
    "Problem",
    "RangeNoise",
    "Requirement",
    "Route",
    "Scenario",
    "ScenarioError",
    "Sensor",
    "Strategy",
    "Student",
    "Table",
    "Target",
    "Waypoint",
    "Zone",
    "bundled_scenarios",
    "dump_scenario",
    "filled_in",
    "json_schema",
    "load_scenario",
    "load_table",
    "node_names",
    "rule_names",
    "table_files",
    "with_values",
]
