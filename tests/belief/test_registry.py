"""One registry: a rule added in any way is seen everywhere."""

import pickle
import subprocess
import sys

import pytest

from fusion_sim import InputError
from fusion_sim.belief import RULES, Mass, combine, register_rule, weighted_average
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
        "import sys; from fusion_sim.core import extensions;"
        "assert 'pcr6' in extensions.names('rule') and 'fusion_sim.belief' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def blend(masses, share, *, swap=False):
    first, second = masses[::-1] if swap else masses
    float(first.ignorance())  # so it takes no batch
    return weighted_average([first, second], [share, 1 - share])


@pytest.fixture
def with_blend():
    register_rule("blend", blend)
    yield
    del RULES["blend"]


def test_parameters_are_written_after_the_name_or_given_by_keyword(with_blend, frame):
    pair = [Mass(frame, {"tank": [1, 1]}), Mass(frame, {"car": [1, 1]})]
    written = "blend (share=0.2, swap=True)"
    sent = pickle.loads(pickle.dumps(extensions.load("rule", written)))
    assert sent.name == written
    for fused in (
        sent(pair),
        combine(pair, "blend", share=0.8),
        combine(pair, "blend(swap=True)", share=0.2),
        Mass.stack(pair).combine_along(0, written),
    ):
        assert fused.mass("tank") == pytest.approx([0.8, 0.8])


def test_a_built_in_rule_takes_parameters(frame):
    pair = [Mass(frame, {"tank": 1}), Mass(frame, {"car": 1})]
    written = combine(pair, "evidential_reasoning(weights=[0.75, 0.25])")
    assert written.mass("tank") == pytest.approx(0.9)
    batch = combine(pair, "evidential_reasoning", weights=[[0.75, 0.25], [0.25, 0.75]])
    assert batch.mass("tank") == pytest.approx([0.9, 0.1])


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("blend", "missing a required argument: 'share'"),
        ("blend(share=1, shore=1)", "unexpected keyword argument 'shore'"),
        ("dempster(share=1)", "'dempster': wrong parameters"),
        ("blond(share=1)", "unknown rule 'blond'"),
        ("blend(0.5)", "KEY=VALUE"),
        ("blend(share=1", "KEY=VALUE"),
        ("blend(share=1, share=0)", "KEY=VALUE"),
        ("blend(share=1)(swap=1)", "KEY=VALUE"),
        ("blend(share=abs(1))", "KEY=VALUE"),
        ("blend(**{'share': 1})", "KEY=VALUE"),
    ],
)
def test_wrong_parameters_are_refused(with_blend, written, message):
    with pytest.raises(InputError, match=message):
        extensions.require_rule(written)
