"""Every value of rules.json, which was computed in rational arithmetic from the definitions."""

import json
from pathlib import Path

import numpy as np
import pytest

from fusion_sim.belief import Frame, Mass, TotalConflictError, combine, conflict, jousselme_distance

CASES = json.loads(Path(__file__).with_name("rules.json").read_text())["cases"]
each_case = pytest.mark.parametrize("case", CASES, ids=[case["kind"] for case in CASES])


def sources(case):
    frame = Frame(range(case["classes"]))
    return [Mass.from_dense(frame, source) for source in case["sources"]]


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-9)


@each_case
def test_rules(case):
    masses = sources(case)
    for rule, expected in case["combined"].items():
        assert_close(combine(masses, rule).to_dense(), expected)
        assert_close(Mass.stack(masses).combine_along(0, rule).to_dense(), expected)
        assert_close(Mass.stack(masses).accumulate(0, rule)[-1].to_dense(), expected)
    assert_close(conflict(masses), case["combined"]["conjunctive"][0])
    if "dempster" not in case["combined"]:
        with pytest.raises(TotalConflictError):
            combine(masses)
    if "cautious" not in case["combined"]:
        with pytest.raises(ValueError, match="dogmatic"):
            combine(masses, "cautious")


@each_case
def test_set_functions(case):
    first, second, *_ = sources(case)
    expected = case["first_source"]
    sets = [first.frame.from_bitmask(i) for i in range(2 ** case["classes"])]
    assert_close([first.belief(s) for s in sets], expected["bel"])
    assert_close([first.plausibility(s) for s in sets], expected["pl"])
    assert_close([first.commonality(s) for s in sets], expected["q"])
    singletons = [1 << i for i in range(case["classes"])]
    assert_close(first.belief(), np.take(expected["bel"], singletons))
    assert_close(first.plausibility(), np.take(expected["pl"], singletons))
    assert_close(np.exp(first.log_plausibility()), np.take(expected["pl"], singletons))
    assert_close(first.probability(), expected["betp"])
    assert_close(first.discount(0.8).to_dense(), expected["discounted_0.8"])
    assert_close(jousselme_distance(first, second), case["jousselme_0_1"])
