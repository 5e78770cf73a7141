"""Scenarios: their schema, and reading and checking their files and tables."""

from fusion_sim.core.problems import Problem, ScenarioError
from fusion_sim.recordings import Table
from fusion_sim.scenario.aims import Condition, Costs, Requirement, Zone
from fusion_sim.scenario.data import Data
from fusion_sim.scenario.faults import Fault
from fusion_sim.scenario.load import bundled_scenarios, dump_scenario, load_scenario
from fusion_sim.scenario.manual import json_schema
from fusion_sim.scenario.overrides import with_values
from fusion_sim.scenario.recorded_sensors import ColumnsSensor, MassesSensor, RecordedSensor
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.sensor import Burst, FeatureSensor, FieldOfView, Link, Sensor
from fusion_sim.scenario.simulated_sensors import (
    CustomFeatures,
    DeclaringSensor,
    Gaussian,
    Mixture,
    Mode,
    RangeNoise,
    SimulatedSensor,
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
from fusion_sim.scenario.tuning import Tuning

__all__ = [
    "NODES",
    "ORDER_FREE_RULES",
    "PRESETS",
    "RANDOM",
    "Between",
    "Burst",
    "Change",
    "Circle",
    "ColumnsSensor",
    "Condition",
    "Costs",
    "CustomFeatures",
    "Data",
    "DeclaringSensor",
    "Fault",
    "FeatureSensor",
    "FieldOfView",
    "Forgetting",
    "Fusion",
    "Gaussian",
    "Link",
    "MassesSensor",
    "Mixture",
    "Mode",
    "Node",
    "Problem",
    "RangeNoise",
    "RecordedSensor",
    "Requirement",
    "Route",
    "Scenario",
    "ScenarioError",
    "Sensor",
    "SimulatedSensor",
    "Strategy",
    "Student",
    "Table",
    "Target",
    "Tuning",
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
