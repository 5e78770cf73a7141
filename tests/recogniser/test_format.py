"""Files of format 1, which every release must open, and answer with as the first did.

Never make these files again. If a test here fails, users' files fail too: mend `saving/forms.py`.
"""

import json
import sys
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest

from fusion_sim import load_recogniser, recognise

FOLDER = Path(__file__).parent / "format_1"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_every_classifier_on_a_recording():
    live = load_recogniser(FOLDER / "recorded.fsim")
    expected = pd.read_csv(FOLDER / "timeline.csv")
    found = live.recognise(FOLDER / "new.csv")[expected.columns]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-6)
    assert recognise(live, FOLDER / "new.csv").scenario.name == "recorded"


def test_declared_classes_tasking_and_costs_under_another_rule():
    live = load_recogniser(FOLDER / "simulated.fsim")
    for step in json.loads((FOLDER / "looks.json").read_text()):
        for sensor, features in step["looks"].items():
            live.observe(sensor, "one", step["time"], features)
        estimate = live.estimate("one")
        assert list(estimate.hypotheses) == step["hypotheses"]
        assert estimate.mass.belief() == pytest.approx(step["belief"], abs=1e-6)
        assert live.decide("one") == step["decision"]
    assert len(live.next_look("eye", ["one", "two"], 6)) == 1  # its capacity


@pytest.mark.parametrize(
    ("name", "holds"),
    [("scikit_learn", {"scikit_learn": 6}), ("views", {"pooled_knn": 2, "centre_matrix": 2})],
)
def test_migrated_parts_give_the_old_probabilities(name, holds, monkeypatch, tmp_path):
    """One has a forest, a logistic and a Gaussian node; the other default nodes on many takes."""
    index = ZipFile(FOLDER / f"{name}.fsim").read("recogniser.json").decode()
    assert {kind: index.count(f'"{kind}": ') for kind in holds} == holds
    monkeypatch.setitem(sys.modules, "skops.io", None)  # no estimator can be rebuilt
    live, expected = load_recogniser(FOLDER / f"{name}.fsim"), pd.read_csv(FOLDER / f"{name}.csv")
    found = live.recognise(FOLDER / "takes.csv")
    assert found["probability"].to_numpy() == pytest.approx(expected["probability"], abs=0.002)
    again = load_recogniser(live.save(tmp_path / "again.fsim"))
    assert again.recognise(FOLDER / "takes.csv").equals(found)
