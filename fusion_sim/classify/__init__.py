"""Node classifiers: from features to masses on the singletons and the frame."""

from fusion_sim.classify.adapter import ProbabilityAdapter
from fusion_sim.classify.base import EvidentialClassifier
from fusion_sim.classify.corrected import CorrectedEvidentialKNN
from fusion_sim.classify.correction import Correction
from fusion_sim.classify.enn import EvidentialNeuralNetwork
from fusion_sim.classify.ensemble import EvidentialEnsemble
from fusion_sim.classify.held_out import balanced_groups, dealt, held_out_folds
from fusion_sim.classify.knn import EvidentialKNN
from fusion_sim.classify.linear_correction import LinearCorrection
from fusion_sim.classify.log_correction import LogCorrection
from fusion_sim.classify.pooled import PooledEvidentialKNN
from fusion_sim.classify.scales import reference_distances

__all__ = [
    "CorrectedEvidentialKNN",
    "Correction",
    "EvidentialClassifier",
    "EvidentialEnsemble",
    "EvidentialKNN",
    "EvidentialNeuralNetwork",
    "LinearCorrection",
    "LogCorrection",
    "PooledEvidentialKNN",
    "ProbabilityAdapter",
    "balanced_groups",
    "dealt",
    "held_out_folds",
    "reference_distances",
]
