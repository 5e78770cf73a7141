"""Every worked example of published.json.

`exact` is a brute-force calculation from the definition. `printed` is a table's value, which `seen`
says was read in the paper, quoted by a library, or only recalled.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from fusion_sim.belief import (
    Frame,
    Mass,
    combine,
    dsmp,
    evidential_reasoning,
    learn_contextual_discount,
)

CASES = json.loads(Path(__file__).with_name("published.json").read_text("utf-8"))


def computed(case, rule):
    frame = Frame(case["frame"])
    masses = [
        Mass(frame, {tuple(filter(None, key.split(","))): value for key, value in source.items()})
        for source in case["sources"]
    ]
    if "discount" in case:
        masses = [m.discount(r) for m, r in zip(masses, case["discount"], strict=True)]
    if rule == "dsmp":
        return dict(zip(frame, dsmp(masses[0], case["epsilon"]), strict=True))
    if rule == "learn_contextual":
        batch = Mass.stack(masses)
        learned = learn_contextual_discount(batch, case["truth"])
        truth = np.equal.outer(case["truth"], case["frame"])
        errors = batch.discount_by_context(learned).plausibility() - truth
        return {**learned, "loss": (errors**2).sum()}
    if rule == "discount_by_context":
        result = masses[0].discount_by_context(case["contexts"])
    elif rule == "evidential_reasoning":
        result = evidential_reasoning(masses, case["weights"], case["reliabilities"])
    else:
        result = combine(masses, rule)
    return {",".join(labels): value for labels, value in result.to_dict().items()}


@pytest.mark.parametrize(
    ("case", "rule"),
    [pytest.param(c, rule, id=f"{c['name']}-{rule}") for c in CASES for rule in c["rules"]],
)
def test_worked_example(case, rule):
    found, expected = computed(case, rule), case["rules"][rule]
    for key in found.keys() | expected["exact"].keys():
        assert found.get(key, 0) == pytest.approx(expected["exact"].get(key, 0), abs=1e-8)
    worst = max(abs(found.get(key, 0) - value) for key, value in expected["printed"].items())
    assert (worst <= case["tolerance"]) == expected["print_agrees"]
