"""Scenarios: their schema, and reading and checking their files and tables."""

from fusion_sim.problems import Problem, ScenarioError
from fusion_sim.recordings import Table
from fusion_sim.scenario.load import bundled_scenarios, dump_scenario, load_scenario
from fusion_sim.scenario.manual import json_schema
from fusion_sim.scenario.overrides import with_values
from fusion_sim.scenario.schema import RANDOM, Change, Data, Scenario, Target, Waypoint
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

__all__ = [
    "NODES",
    "ORDER_FREE_RULES",
    "PRESETS",
    "RANDOM",
    "Burst",
    "Change",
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
    "Scenario",
    "ScenarioError",
    "Sensor",
    "Strategy",
    "Student",
    "Table",
    "Target",
    "Waypoint",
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
