"""Scenario files as people type them."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

from fusion_sim.core import extensions
from fusion_sim.core.errors import InputError
from fusion_sim.scenario import (
    Gaussian,
    Mixture,
    ScenarioError,
    bundled_scenarios,
    dump_scenario,
    load_scenario,
)

SMALL = """\
duration: 10
classes: [a, b]
sensors:
  - name: radar
    features: {mean: {a: 0, b: 1}}
"""


def test_defaults_are_filled_in(write):
    scenario = load_scenario(write(SMALL, "my study.yaml"))
    assert scenario.name == "my study"
    assert (scenario.sensors[0].period, scenario.fusion.period) == (1, 1)
    assert scenario.sensors[0].features == Gaussian(mean={"a": [0], "b": [1]})
    assert [target.label for target in scenario.targets] == ["random"]


@pytest.mark.parametrize(
    ("text", "number"), [("1e-3", 0.001), ("010", 10), (".5", 0.5), ("+2.", 2), ("'3'", 3)]
)
def test_numbers(write, text, number):
    assert load_scenario(write(f"{SMALL}    period: {text}")).sensors[0].period == number


@pytest.mark.parametrize("text", ["1:30", "0,5", "5%", ".nan", "nan", ".inf", "true", "0x10", ""])
def test_what_is_not_a_number_is_refused(write, problems, text):
    (problem,) = problems(write(f"{SMALL}    phase: {text}"))
    assert (problem.line, problem.key) == (6, "sensors.radar.phase")
    assert "expected a number of at least 0" in problem.message


NAMES = ["no", "on", "010", "1", "1.0", "1e3", "null", "true", "1:30", "2024-01-01", "战斗机"]


def test_names_stay_as_typed_and_survive_a_dump(write):
    means = "".join(f"\n        {name}: {i}" for i, name in enumerate(NAMES))
    text = f"duration: 5\nclasses: [{', '.join(NAMES)}]\ntargets: [{{name: 007, class: null}}]\n"
    scenario = load_scenario(
        write(f"{text}sensors:\n  - name: off\n    features:\n      mean:{means}")
    )
    assert scenario.classes == NAMES == list(scenario.sensors[0].features.mean)
    assert (scenario.targets[0].name, scenario.targets[0].label) == ("007", "null")
    assert load_scenario(write(dump_scenario(scenario), "again.yaml")) == scenario


def test_parameters_keep_the_types_that_were_typed(write, monkeypatch):
    monkeypatch.setitem(extensions._registered, "node", {"mine": lambda **_: DummyClassifier()})
    typed = "{a: 5, b: 1e-3, c: false, d: null, e: '5', f: [1, 2.5], g: no, h: '1e3', i: 1e-7}"
    text = f"{SMALL}    node: {{classifier: mine, parameters: {typed}}}"
    expected = {"a": 5, "b": 0.001, "c": False, "d": None, "e": "5", "f": [1, 2.5], "g": "no"}
    expected |= {"h": "1e3", "i": 1e-7}
    scenario = load_scenario(write(text))
    for loaded in (scenario, load_scenario(write(dump_scenario(scenario)))):
        parameters = loaded.sensors[0].node.parameters
        assert repr(parameters) == repr(expected)
        assert type(parameters["g"]) is str


def test_a_dump_holds_every_default_and_loads_back(everything, write):
    scenario = load_scenario(everything)
    text = dump_scenario(scenario)
    assert "false_alarm: 0.01" in text
    assert load_scenario(write(text)) == scenario
    assert dump_scenario(load_scenario(write(text))) == text
    assert isinstance(scenario.sensors[2].features, Mixture)
    assert type(scenario).model_validate(scenario.model_dump()) == scenario


def test_shorthands(write):
    text = f"{SMALL}    node: pooled_knn\n    faults: outage\n    link:\ntargets: [x, y]\n"
    scenario = load_scenario(write(text + "strategies: [{name: pcr6}, {preset: vote}]"))
    assert scenario.sensors[0].node.classifier == "pooled_knn"
    assert scenario.sensors[0].faults[0].kind == "outage"
    assert [target.name for target in scenario.targets] == ["x", "y"]
    assert [(s.name, s.preset) for s in scenario.strategies] == [("pcr6",) * 2, ("vote",) * 2]


def test_anchors_and_merge_keys(write):
    scenario = load_scenario(
        write("""\
        x-slow: &slow {period: 5, phase: 1}
        duration: 10
        classes: [a, b]
        sensors:
          - &radar {name: radar, period: 2, features: {mean: {a: 0, b: 1}}}
          - {name: spare, <<: [*slow, *radar], phase: 3}
        """)
    )
    spare = scenario.sensors[1]
    assert (spare.name, spare.period, spare.phase) == ("spare", 5, 3)
    assert spare.features == scenario.sensors[0].features


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_byte_order_mark_and_crlf(write, encoding):
    saved = SMALL.replace("\n", "\r\n").encode(encoding)
    assert load_scenario(write(saved)) == load_scenario(write(SMALL))


def test_a_repeated_key_gives_both_lines(write, problems):
    (problem,) = problems(write(SMALL + "duration: 20"))
    assert "on line 1 and on line 6" in problem.message


def aliases(opening, closing):
    lines = ["x-0: &x0 {a: 1}"]
    lines += [f"x-{i}: &x{i} {opening}{f'*x{i - 1},' * 9}{closing}" for i in range(1, 10)]
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (SMALL.replace("    features", "\tfeatures"), "line 5: indented with a tab"),
        (SMALL + "    columns: [*_mean]", "needs quotes"),
        (SMALL + "seed: [1", "not valid YAML"),
        (SMALL + "seed: !!python/name:os.getcwd", "is not allowed"),
        (SMALL.replace("10", "1e12"), "limit of 1e+10 seconds"),
        (SMALL.replace("10", "1e9"), "estimates, more than the limit of 2,000,000"),
        (SMALL.replace("10", "100") + "    period: 1e-6", "reports, more than the limit"),
        (SMALL + "    library: 1e9", "limit of 1,000,000 per sensor"),
        (aliases("[", "]"), "limit of 200,000 values"),
        (aliases("{<<: [", "]}"), "limit of 200,000 values"),
        ("a: &a [*a]", "limit of 20 levels"),
        ("a: &a {<<: *a}", "limit of 20 levels"),
        ("a: " + "[" * 100_000, "limit of 20 levels"),
        ("#" * 2_000_001, "limit of 2,000,000 bytes"),
        ("name: caf\xe9".encode("cp1252"), "save it as UTF-8"),
        (SMALL.replace(": 10", ":\xa010"), "no-break space"),
        ("", "not a scenario"),
        ("a,b\n1,2", "not a scenario"),
    ],
    ids=lambda value: value[-24:],
)
def test_refusals_name_the_cause(write, problems, text, words):
    assert words in str(problems(write(text))[0])


def test_a_missing_file_suggests_its_neighbour(everything, problems):
    assert "did you mean" in problems(everything.with_name("everthing.yaml"))[0].message
    assert "cannot be read" in problems(everything.parent)[0].message


def test_python_data():
    means = dict(enumerate(np.eye(2)))
    sensors = ({"name": "radar", "features": {"mean": means}, "library": np.int64(9)},)
    scenario = load_scenario({"duration": 3, "classes": range(2), "sensors": sensors})
    assert scenario.classes == ["0", "1"]
    assert scenario.sensors[0].features.mean == {"0": [1, 0], "1": [0, 1]}


def test_errors_cross_processes_and_hold_no_control_characters(write):
    with pytest.raises(InputError) as caught:
        load_scenario(write(SMALL + '"\\e[2J": 1'))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, ScenarioError)
    assert str(copy) == str(caught.value)
    assert "\x1b" not in str(copy)


@pytest.mark.parametrize("name", bundled_scenarios())
def test_bundled_scenarios_load_by_name(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).mkdir()  # such as a folder of results
    assert load_scenario(name).name == name


def test_a_scenario_without_a_table_needs_no_heavy_library(write):
    code = "import sys, fusion_sim.scenario as s; s.load_scenario(sys.argv[1]); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code, write(SMALL)], text=True)
    assert not {"pandas", "sklearn", "openpyxl"} & set(output.split())
