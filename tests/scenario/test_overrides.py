"""Dotted keys, as sweeps use them."""

import pytest

from fusion_sim.scenario import ScenarioError, load_scenario, with_values


@pytest.fixture(params=["file", "loaded"])
def source(request, everything):
    return everything if request.param == "file" else load_scenario(everything)


def test_nothing_else_changes(source):
    assert with_values(source, {"seed": 9}) == load_scenario(source).model_copy(update={"seed": 9})


@pytest.mark.parametrize(
    ("key", "losses"),
    [
        ("sensors.*.link.loss", [0.5, 0.5, 0.5]),
        ("sensors.link.loss", [0.5, 0.5, 0.5]),
        ("sensors.ir.v2.link.loss", [0.1, 0.5, 0]),
        ("sensors.2.link.loss", [0.1, 0, 0.5]),
    ],
)
def test_sensors_by_name_by_index_or_all(source, key, losses):
    assert [s.link.loss for s in with_values(source, {key: "5e-1"}).sensors] == losses


def test_text_is_read_as_yaml_and_data_as_it_is(source):
    scenario = with_values(
        source,
        {
            "sensors.*.node.parameters.n_neighbors": "7",
            "sensors.radar.features.std": "[2, 3]",
            "sensors.radar.features.mean.*.1": 8,
            "strategies.dempster.forgetting.window": 4,
            "fusion.forgetting": "null",
            "name": "010",
        },
    )
    radar = scenario.sensors[0].features
    assert [s.node.parameters for s in scenario.sensors] == [{"n_neighbors": 7}] * 3
    assert (radar.std, radar.mean["jet"], radar.mean["drone"]) == ([2, 3], [3, 8], [1, 8])
    assert scenario.strategies[0].forgetting.window == 4
    assert (scenario.fusion.forgetting, scenario.name) == (None, "010")


def test_all_means_all_that_have_it(source):
    scenario = with_values(source, {"sensors.*.faults.0.start": 1, "sensors.*.features.dof": 9})
    assert [[f.start for f in s.faults] for s in scenario.sensors] == [[1, 0, 0], [], []]
    assert scenario.sensors[1].features.dof == 9


def test_a_model_and_its_keys_can_be_set_in_any_order(source):
    values = {"sensors.radar.features.dof": 9, "sensors.radar.features.model": "student"}
    assert with_values(source, values).sensors[0].features.dof == 9


def test_shorthands_defaults_and_anchors(write):
    path = write("""\
        duration: 5
        classes: [a, b]
        sensors:
          - {name: one, node: pooled_knn, features: &shared {mean: {a: 0, b: 1}}}
          - {name: two, features: *shared}
        """)
    values = {"sensors.one.features.std": 2, "sensors.one.node.parameters.n_neighbors": 1}
    scenario = with_values(path, values | {"targets.target.class": "b"})
    assert [sensor.features.std for sensor in scenario.sensors] == [2, 1]
    assert scenario.sensors[0].node.classifier == "pooled_knn"
    assert scenario.targets[0].label == "b"


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("fusion.rsk", 0.1, "did you mean 'risk'?"),
        ("sensors.rader.period", 1, "did you mean 'radar'?"),
        ("sensors.*.features.sdt", 1, "did you mean 'std'?"),
        ("sensors.lnk.loss", 1, "did you mean 'link'?"),
        ("sensors.7.period", 1, "expected one of 'radar'"),
        ("sensors.ear.faults.0.start", 1, "'faults' lists nothing"),
        ("seed.x", 1, "has no part 'x'"),
        ("", 1, "unknown key"),
        ("seed", "[1", "not valid YAML"),
        ("duration", "1:30", "plain seconds"),
    ],
)
def test_wrong_keys_and_values(source, key, value, words):
    with pytest.raises(ScenarioError) as caught:
        with_values(source, {key: value})
    (problem,) = caught.value.problems
    assert words in problem.message


def test_a_new_value_is_not_blamed_on_a_line_of_the_file(everything):
    with pytest.raises(ScenarioError) as caught:
        with_values(everything, {"fusion.risk": 2, "sensors.ear.link.loss": 2})
    assert [problem.line for problem in caught.value.problems] == [None, None]
