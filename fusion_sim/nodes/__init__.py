"""Nodes: what turns a sensor's looks into evidence."""

from fusion_sim.nodes.fitting import FieldLooks, Recipe, Trained, fit_node
from fusion_sim.nodes.node import Classified, ClassifierNode, ExactNode, Node

__all__ = [
    "Classified",
    "ClassifierNode",
    "ExactNode",
    "FieldLooks",
    "Node",
    "Recipe",
    "Trained",
    "fit_node",
]
