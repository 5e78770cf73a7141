"""A wrong scenario gets every problem at once, each with its place and what was expected."""

import random
from contextlib import suppress

import pytest
import yaml

from fusion_sim.core import extensions
from fusion_sim.scenario import ScenarioError, load_scenario, with_values


def test_all_problems_come_in_one_go_with_their_lines(write, problems):
    write("x1,x2,label\n" + "1,2,tank\n3,4,car\n" * 5, "table.csv")
    path = write("""\
        duration: 10
        classes: [tank, car]
        data: {file: table.csv}
        targets: [{name: t, class: tnak}]
        sensors:
          - name: radar
            period: -1
            link: {loss: 1.5}
            features:
              mean:
                tank: [.nan, 1]
                car: [1, 2, 3]
          - name: radar
            colums: [x1]
          - name: ear
            period: 0
            columns: ["y*"]
        fusion: {rsik: 0.1}
        """)
    found = problems(path)
    assert {problem.file for problem in found} == {str(path)}
    expected = [
        (4, "targets.t.class", "did you mean 'tank'?"),
        (7, "sensors.radar.period", "found '-1'"),
        (8, "sensors.radar.link.loss", "at most 1, found '1.5'"),
        (11, "sensors.radar.features.mean.tank.0", "expected a number"),
        (12, "sensors.radar.features.mean.car", "a list of 2; found a list of 3"),
        (13, "sensors.radar.name", "'radar' is repeated"),
        (14, "sensors.radar.colums", "did you mean 'columns'?"),
        (16, "sensors.ear.period", "found '0'"),
        (17, "sensors.ear.columns.0", "'y*' matches no column"),
        (18, "fusion.rsik", "did you mean 'risk'?"),
    ]
    assert [(p.line, p.key) for p in found] == [(line, key) for line, key, _ in expected]
    for problem, (*_, words) in zip(found, expected, strict=True):
        assert words in problem.message


RADAR, IR = "sensors.radar.", "sensors.ir.v2."


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("duration", "null", "duration: missing"),
        ("duration", "0.5", "before its first estimate"),
        ("classes", "[jet]", "at least two classes"),
        ("classes", "[jet, rotor, drone, jet]", "'jet' is repeated"),
        ("unknown_classes", "[balloon, random]", "no class may be called 'random'"),
        ("unknown_classes", "[balloon, kite]", "there is none for 'kite'"),
        ("targets.second.name", "first", "'first' is repeated"),
        ("targets.first.changes.1.time", "5", "after the one before"),
        ("targets.first.changes.0.class", "dron", "did you mean 'drone'?"),
        ("targets.first.position", "null", "velocity: has no effect without"),
        ("targets.first.position", "[1, 2, 3]", "a pair of numbers"),
        ("targets.first.appears", "21", "not there for any estimate"),
        ("targets.second.leaves", "1", "after it appears"),
        ("targets.second.position", "[0, 0]", "together with 'waypoints'"),
        ("targets.second.waypoints.1.time", "0", "after the one before"),
        ("targets", "[alone]", "needs at least two targets"),
        ("targets", "[a, b]", "range: has no effect unless a target"),
        ("sensors", "{name: radar}", "start each item with '- '"),
        (RADAR + "period", "21", "after a run has ended"),
        (RADAR + "bias", "[1]", "a list of 2; found a list of 1"),
        (RADAR + "features", "null", "found none"),
        (RADAR + "columns", "x", "found 'features', 'columns'"),
        (RADAR + "features.model", "gausian", "did you mean 'gaussian'?"),
        (RADAR + "features.names", "[a]", "a list of 2"),
        (RADAR + "features.names", "[a, a]", "'a' is repeated"),
        (RADAR + "features.std", "[1, 2, 3]", "a list of 2"),
        (RADAR + "features.std", "{jet: 1}", "none for 'rotor', 'drone', 'balloon'"),
        (RADAR + "features.mean.jett", "[1, 2]", "did you mean 'jet'?"),
        (RADAR + "features.mean.jet", "[1e200, 2]", "limit of 1e+30"),
        (RADAR + "library", "{jet: 5, rotor: 5}", "none for 'drone'"),
        (RADAR + "node", "pooled", "did you mean 'pooled_knn'?"),
        (RADAR + "node", "oracle", "cannot be one sensor's node"),
        (RADAR + "faults.0.kind", "drfit", "did you mean 'drift'?"),
        (RADAR + "faults.0.end", "2", "after the start"),
        (RADAR + "faults.0.rate", "null", "rate: missing"),
        (RADAR + "faults.0.rate", "[1, 2, 3]", "a list of 2"),
        (RADAR + "faults.0.as", "jet", "as: has no effect for a fault of kind 'drift'"),
        (RADAR + "faults.1.as", "roter", "did you mean 'rotor'?"),
        (RADAR + "faults.1.classes", "[jet, roter]", "did you mean 'rotor'?"),
        (RADAR + "features.spread", "[1, 2, 3]", "a list of 2"),
        (RADAR + "features.spread", "-1", "at least 0"),
        (RADAR + "features.spread", "{jet: 1}", "none for 'rotor'"),
        (RADAR + "range", "{jet: 5, rotor: 5, drone: 5}", "none for 'balloon'"),
        (
            RADAR + "waypoints",
            "[{time: 2, position: [0, 0]}, {time: 1, position: [0, 0]}]",
            "after",
        ),
        (RADAR + "link.bandwidth", "null", "queue: has no effect"),
        (RADAR + "link.burst", "{every: 1e-9, length: 1e-9}", "more spells than the limit"),
        (IR + "features.std", "1", "either 'std' or 'covariance'"),
        (IR + "features.covariance", "[[1, 2], [2, 1]]", "eigenvalue of -1"),
        (IR + "features.covariance", "[[1, 0.5], [0, 1]]", "symmetric"),
        (IR + "features.covariance", "[[1, 0], [0]]", "2 rows of 2 numbers"),
        (IR + "groups.cold", "[rotor]", "none holds 'drone'"),
        (IR + "groups.hot", "[jet, rotor]", "'rotor' is already in 'hot'"),
        (IR + "groups", "{all: [jet, rotor, drone]}", "at least two groups"),
        (IR + "library", "{hot: 9, cold: 1}", "one sample for each class"),
        ("sensors.ear.features.modes.rotor.0.mean", "[1, 2]", "a list of 1"),
        ("data", "{file: absent.csv}", "no sensor has 'columns'"),
        ("strategies", "[dempstr]", "did you mean 'dempster'?"),
        ("strategies.mine.name", "dempster", "'dempster' is repeated"),
        ("strategies.mine.over_sensors", "pcr", "did you mean 'pcr"),
        ("strategies.mine.over_time", "yager", "needs `order: sensors_first`"),
        ("strategies.mine.over_time", "vote", "or neither"),
        ("strategies.mine.order", "time-first", "did you mean 'time_first'?"),
        ("strategies.mine.reliability", "{rader: 1}", "did you mean 'radar'?"),
        ("strategies.mine.sensors", "era", "did you mean 'ear'?"),
        ("strategies", "[{preset: resilient, order: sensors_first}]", "`reliability: conflict`"),
        ("strategies", "[{preset: bayes, order: sensors_first}]", "needs `order: time_first`"),
        ("strategies", "[{name: a, order: sensors_first, forgetting: {window: 3}}]", "'window'"),
    ],
)
def test_a_mistake_is_named(everything, key, value, words):
    with pytest.raises(ScenarioError) as caught:
        with_values(everything, {key: value})
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("classes:", "clases:"), ("{jet: [3", "{jte: [3"), ("sensors:\n", "sensor:\n")],
)
def test_one_misspelling_is_one_problem(everything, write, problems, right, wrong):
    (problem,) = problems(write(everything.read_text().replace(right, wrong, 1)))
    assert "did you mean" in problem.message


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("speed", "{jet: 1, rotor: 1}", "speed: expected a value for every class"),
        ("speed", "{jet: 1, rotor: 1, dron: 1}", "speed.dron: unknown class or category"),
        ("speed", "{between: [3, 1]}", "speed.between: expected two numbers"),
        ("speed.jet", "-1", "speed.jet: expected a number above 0"),
        ("speed.jet", "{between: [0, 1]}", "speed.jet: expected speeds above 0"),
        ("speed.drone.between", "[3, 1]", "speed.drone.between: expected two numbers"),
    ],
)
def test_a_mistake_in_speeds_by_class_is_one_problem(everything, key, value, words):
    speed = {"jet": 9, "rotor": 3, "drone": {"between": [1, 2]}}
    target = {"name": "second", "route": {"from": [0, 9], "to": [0, 0], "speed": speed}}
    scenario = with_values(everything, {"targets.second": target})
    with pytest.raises(ScenarioError) as caught:
        with_values(scenario, {f"targets.second.route.{key}": value})
    assert len(caught.value.problems) == 1 and words in str(caught.value)


def test_extensions_are_known_by_name(everything, monkeypatch):
    for kind in extensions._registered:
        monkeypatch.setitem(extensions._registered, kind, {f"my_{kind}": print})
    values = {
        "sensors.ear.features": {"model": "my_feature_model", "parameters": {"n": 2}},
        "sensors.ear.faults": [{"kind": "my_fault", "parameters": {"gain": 2}}],
        "sensors.ear.node": "my_node",
        "strategies.mine.over_sensors": "my_rule",
    }
    assert with_values(everything, values).sensors[2].features.parameters == {"n": 2}
    with pytest.raises(ScenarioError, match="correlation: has no effect"):
        with_values(everything, values | {"sensors.ear.correlation": 0.5})


def places(data):
    for key in data if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


JUNK = [None, "", "junk", -1, 0, 1e300, 10**400, True, [], {}, [[]], [None], {"a": None}, object()]


def test_junk_anywhere_is_an_error_or_a_valid_scenario(everything, write, monkeypatch):
    monkeypatch.setattr(
        extensions, "names", lambda kind: [*extensions.BUILT_IN.get(kind, ())]
    )  # for speed
    table = write("e,t,g,x,label\n" + "".join(f"{i},1,{i},0,{i % 2}\n" for i in range(9)), "t.csv")
    replay = {
        "data": {"file": str(table), "episode": "e", "time": "t", "group": "g", "folds": 2},
        "duration": 5,
        "classes": ["0", "1"],
        "sensors": [{"name": "s", "columns": ["x"], "bias": [0]}],
    }
    rng = random.Random(0)
    for data, tries in ((yaml.safe_load(everything.read_text()), 2), (replay, len(JUNK))):
        load_scenario(data)
        for holder, key in list(places(data)):
            sound = holder[key]
            for holder[key] in rng.sample(JUNK, tries):
                with suppress(ScenarioError):
                    scenario = load_scenario(data)
                    assert type(scenario).model_validate(scenario.model_dump()) == scenario
            holder[key] = sound
