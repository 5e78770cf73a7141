import numpy as np

from fusion_sim import load_scenario
from fusion_sim.world import build_world


def test_training_has_runs_of_different_classes_and_of_random_ones_as_separate_situations():
    truth = build_world(load_scenario("crossing")).observe(range(160), "calibration").truth
    labels, situations = (each[:, -1].reshape(160, 3) for each in (truth.labels, truth.situation))
    repeats = np.array([len(set(run)) < 3 for run in labels.tolist()])
    by_situation = [
        repeats[situations[:, 0] == each].mean() for each in np.unique(situations[:, 0])
    ]
    # Three draws from four classes all differ with the chance 3/8.
    assert len(by_situation) == 2 and by_situation[0] == 0 and 0.5 < by_situation[1] < 0.75
    assert (np.bincount(labels.ravel()) == 120).all()
