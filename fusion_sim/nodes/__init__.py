"""Nodes: what turns a sensor's looks into evidence."""

from fusion_sim.nodes.declared import DeclaredNode
from fusion_sim.nodes.fitting import FieldLooks, Recipe, Trained, fit_node
from fusion_sim.nodes.given import GivenNode, MuteNode
from fusion_sim.nodes.masses import MassesNode
from fusion_sim.nodes.node import Classified, ClassifierNode, ExactNode, Node, SummedNode

__all__ = [
    "Classified",
    "ClassifierNode",
    "DeclaredNode",
    "ExactNode",
    "FieldLooks",
    "GivenNode",
    "MassesNode",
    "MuteNode",
    "Node",
    "Recipe",
    "SummedNode",
    "Trained",
    "fit_node",
]
