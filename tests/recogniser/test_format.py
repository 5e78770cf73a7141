"""Files of format 1, which every release must open, and answer with as the first did.

Never make these files again. If a test here fails, users' files fail too: mend `saving/forms.py`.
"""

import json
from pathlib import Path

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
