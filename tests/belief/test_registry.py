"""One registry: a rule added in any way is seen everywhere."""

import pickle
import subprocess
import sys

import pytest

from fusion_sim.belief import RULES, Mass, combine, register_rule
from fusion_sim.core import extensions
from fusion_sim.scenario.strategy import rule_names


def latest(masses):
    return masses[-1]


@pytest.fixture(params=["register", "register_rule", "RULES", "entry point"])
def added(request, monkeypatch, tmp_path):
    if request.param == "entry point":
        (tmp_path / "own_rules.py").write_text("def latest(masses): return masses[-1]")
        (info := tmp_path / "own_rules-1.dist-info").mkdir()
        (info / "METADATA").write_text("Name: own_rules\nVersion: 1")
        (info / "entry_points.txt").write_text("[fusion_sim.rule]\nlatest = own_rules:latest")
        monkeypatch.syspath_prepend(tmp_path)
        yield
        return
    {
        "register": lambda: extensions.register("rule", "latest", latest),
        "register_rule": lambda: register_rule("latest", latest),
        "RULES": lambda: RULES.update(latest=latest),
    }[request.param]()
    yield
    del RULES["latest"]


def test_a_rule_of_ones_own_is_seen_everywhere(added, frame):
    batch = Mass(frame, {"tank": [0.1, 0.2, 0.3], frame.all: [0.9, 0.8, 0.7]})
    assert combine(batch, "latest").mass("tank") == pytest.approx(0.3)
    assert RULES["latest"](list(batch)).mass("tank") == pytest.approx(0.3)
    assert batch.combine_along(0, "latest").mass("tank") == pytest.approx(0.3)
    assert batch.accumulate(0, "latest").mass("tank") == pytest.approx([0.1, 0.2, 0.3])
    assert rule_names().count("latest") == 1


def test_built_in_names_are_kept_and_unknown_ones_refused(m):
    with pytest.raises(ValueError, match="built-in"):
        register_rule("dempster", latest)
    with pytest.raises(ValueError, match="unknown rule 'latest'; the rules are dempster, "):
        combine([m], "latest")
    assert RULES.get("latest") is None


@pytest.mark.parametrize("name", extensions.BUILT_IN["rule"])
def test_built_in_rules_pickle(name):
    assert pickle.loads(pickle.dumps(extensions.load("rule", name))) is RULES[name]


def test_listing_rules_imports_none():
    program = (
        "import sys; from fusion_sim import extensions;"
        "assert 'pcr6' in extensions.names('rule') and 'fusion_sim.belief' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
