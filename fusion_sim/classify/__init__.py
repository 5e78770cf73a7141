"""Node classifiers: from features to masses on the singletons and the frame."""

from fusion_sim.classify.base import EvidentialClassifier

__all__ = [
    "EvidentialClassifier",
]
