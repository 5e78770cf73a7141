"""A new part is one class or function and one entry in the registry."""

from functools import cached_property

import numpy as np
import pandas as pd
import pytest

from fusion_sim import InputError, Strategy, calibrate, compare, run
from fusion_sim.core import extensions
from fusion_sim.fusion.combiners import Dempster
from fusion_sim.fusion.set_rules import Calibrated


class Strict(Calibrated):
    def margins(self, cases, classes, risk):
        return np.zeros((1, classes))


class Loudest(Dempster):
    @cached_property
    def score(self):
        return np.max([each.score for each in self.opinions], axis=0)


def test_a_set_rule_and_a_combiner_of_ones_own(small, monkeypatch):
    monkeypatch.setitem(extensions._registered, "set_rule", {"strict": Strict})
    monkeypatch.setitem(extensions._registered, "combiner", {"loudest": Loudest})
    mine = Strategy(name="mine", set_rule="strict", over_sensors="loudest", reliability="none")
    (timeline,) = run(small(), mine, jobs=1).timelines
    assert timeline.in_set[0].sum() == 1
    best = np.max(
        [np.log(each.support[0] / each.support[0].min()) for each in timeline.looks.values()],
        axis=0,
    )
    assert timeline.gap[0] == pytest.approx(best.max() - best)
    with pytest.raises(InputError, match="did you mean 'strict'"):
        run(small(), Strategy(name="mine", set_rule="strikt"))


def test_a_node_that_corrects_itself_gets_no_second_correction(small):
    scenario = small({"bias": 1.5, "node": "corrected_knn"}, {"field_looks": 900})
    assert {node.correction for node in calibrate(scenario, jobs=1).recogniser.nodes.values()} == {
        None
    }
    rows = compare(scenario, ["dempster", "uncorrected"], 100, jobs=1).runs
    accuracy = rows.groupby("strategy")["accuracy"].mean()
    assert accuracy["dempster"] > 0.85 > 0.6 > accuracy["uncorrected"]


@pytest.fixture(scope="module")
def named(small):
    features = {
        "names": ["Size", "speed"],
        "mean": {"jet": [0, 3], "drone": [3, 0], "kite": [0, 0]},
    }
    return calibrate(
        small(sensors=[{"name": "radar", "features": features, "library": 40}]), jobs=1
    )


@pytest.mark.parametrize("form", [dict, pd.Series, lambda row: pd.DataFrame([row])])
def test_features_given_by_name_are_matched_by_name(named, form):
    mass, _ = named.classify("radar", form({"other": 9, "speed": 0.1, "size": 2.9}))
    assert mass.to_dense().tolist() == named.classify("radar", [2.9, 0.1])[0].to_dense().tolist()
    with pytest.raises(InputError, match="lack 'speed'"):
        named.classify("radar", form({"size": 2.9, "sped": 0.1}))
