import io
import json
import pickle
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
import skops.io
import yaml
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from fusion_sim import InputError, LiveRecogniser, calibrate, combine, load_recogniser
from fusion_sim.classify.corrected import CORRECTIONS
from fusion_sim.core import extensions
from fusion_sim.fusion.tasking import round_robin
from fusion_sim.nodes import Node
from fusion_sim.recogniser.saving import estimators
from fusion_sim.recogniser.saving.forms import FORMS
from fusion_sim.scenario.strategy import PRESETS, Strategy

QUICK = {"calibration_runs": 40, "risk": 0.2}
SMALL = {"random_forest": {"n_estimators": 3}, "enn": {"max_iter": 5}}
STRATEGIES = {
    **{name: {"preset": name} for name in PRESETS if name not in ("oracle", "joint")},
    **{f"correction {name}": {"correction": name} for name in CORRECTIONS},
    **{
        f"node {name}": {"node": {"classifier": name, "parameters": SMALL.get(name, {})}}
        for name in extensions.BUILT_IN["node"]
    },
    "another rule": {"preset": "dubois_prade"},
    "forgetting": {"forgetting": {"window": 3}},
}


def answers(live):
    rng, found = np.random.default_rng(0), []
    for time in range(1, 7):
        for sensor in live.sensors:
            live.observe(sensor, "p", time, [rng.normal(1.5)])
        each = live.estimate("p")
        found.append((each.mass.to_dense().tolist(), each.hypotheses, each.unknown, each.trust))
    return found


def rewritten(path, change):
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    index = json.loads(members["recogniser.json"])
    del index["sha256"]
    change(index, members)
    with ZipFile(path, "w") as archive:
        for name, data in (members | {"recogniser.json": json.dumps(index)}).items():
            archive.writestr(name, data)
    return path


def centre_of(index):
    return index["parts"]["recogniser"]["recogniser"]["centre"]["centre"]


@pytest.fixture(scope="module")
def trained(recorded):
    return calibrate(recorded(), jobs=1)


@pytest.fixture
def file(trained, tmp_path):
    return trained.save(tmp_path / "small.fsim")


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_loaded_recogniser_answers_as_the_saved_one(recorded, name, tmp_path, monkeypatch):
    mine = {"name": "mine", **STRATEGIES[name]}
    live = calibrate(recorded(), Strategy(**mine), jobs=1)
    path = live.save(tmp_path / "first.fsim")
    for reader in ("load", "loads", "Unpickler"):
        monkeypatch.setattr(pickle, reader, None)
    loaded = load_recogniser(path)
    assert answers(loaded) == answers(live)
    assert loaded.notes == live.notes
    assert loaded.provenance.scenario.model_dump() == live.provenance.scenario.model_dump()
    assert loaded.save(tmp_path / "second.fsim").read_bytes() == path.read_bytes()


@pytest.mark.parametrize("preset", ["dempster", "textbook"])
def test_a_sensor_that_declares_classes_is_saved_and_takes_their_names(small, preset, tmp_path):
    live = calibrate(
        small(fusion=QUICK, sensors=[{"name": "iff", "confusion": 0.7}]), preset, jobs=1
    )
    loaded = load_recogniser(live.save(tmp_path / "iff.fsim"))
    live.observe("iff", "p", 1, "kite"), live.observe("iff", "p", 2, {"declared": "jet"})
    loaded.observe_many("iff", ["p", "p"], [1, 2], ["kite", "jet"])
    found, expected = (each.estimate("p").mass.probability() for each in (loaded, live))
    assert found == pytest.approx(expected) and found.argmin() == 1


def test_a_tasking_policy_is_saved_by_name(small, tmp_path):
    sensors = [{"name": "iff", "confusion": 0.7, "capacity": 1}]
    scenario = small(fusion=QUICK, sensors=sensors, targets=["one", "two"])
    live = calibrate(scenario, Strategy(name="mine", tasking="round_robin"), jobs=1)
    assert load_recogniser(live.save(tmp_path / "iff.fsim")).centre.tasking.policy is round_robin


def test_a_sensor_that_gives_masses_is_saved(recorded, tmp_path):
    scenario = recorded()
    frame = scenario["data"]["file"]
    frame["p"] = (0.9 / (1 + np.exp(0.9 - frame["echo"]))).round(2)
    frame["q"], frame["rest"] = 0.9 - frame["p"], 0.1
    scenario["categories"] = {"quiet": ["buoy", "seal"]}
    scenario["sensors"][0] = {"name": "sonar", "masses": {"boat": "p", "quiet": "q", "any": "rest"}}
    live = calibrate(scenario, jobs=1)
    loaded = load_recogniser(live.save(tmp_path / "masses.fsim"))
    assert loaded.recognise(frame[:120]).equals(live.recognise(frame[:120]))


def test_every_node_that_can_run_live_has_a_form():
    def kinds(cls):
        return {each for sub in cls.__subclasses__() for each in kinds(sub)} or {cls}

    unsaved = kinds(Node) - {form.cls for form in FORMS.values()}
    assert {each.__name__ for each in unsaved} == {"ExactNode", "HeldOutNode"}


def test_a_field_that_a_file_lacks_takes_its_default(file):
    loaded = load_recogniser(
        rewritten(file, lambda index, _: centre_of(index).pop("worth.by_trust"))
    )
    assert loaded.centre.judges is False


@pytest.mark.parametrize(
    "change",
    [
        lambda index, _: index.update(format=3),
        lambda index, _: centre_of(index).update(crystal_ball=True),
        lambda index, _: centre_of(index).update(combiner={"os.system": "true"}),
    ],
)
def test_a_newer_file_is_refused(file, change):
    with pytest.raises(InputError, match=r"from a newer release.*upgrade"):
        load_recogniser(rewritten(file, change))


def test_a_damaged_file_is_refused(file, tmp_path):
    whole = file.read_bytes()
    for data, cause in [
        (whole[:-30], "is damaged"),
        (whole[:200] + bytes([whole[200] ^ 1]) + whole[201:], "is damaged"),
        (b"", "is not a recogniser"),
        (pickle.dumps({"a": 1}), "is not a recogniser"),
    ]:
        file.write_bytes(data)
        with pytest.raises(InputError, match=cause):
            load_recogniser(file)
    with pytest.raises(InputError, match="cannot read"):
        load_recogniser(tmp_path / "absent.fsim")


def test_a_pickled_array_is_not_read(file):
    np.save(buffer := io.BytesIO(), np.array([{}], object))
    with pytest.raises(InputError, match=r"damaged.*allow_pickle"):
        load_recogniser(
            rewritten(file, lambda _, files: files.update({"1.npy": buffer.getvalue()}))
        )


class Homemade(GaussianNB):
    pass


def test_an_estimator_outside_the_allow_list_is_neither_saved_nor_loaded(
    recorded, tmp_path, request
):
    extensions.register("node", "homemade", Homemade)
    request.addfinalizer(lambda: extensions.unregister("node", "homemade"))
    live = calibrate(recorded({"node": "homemade"}), jobs=1)
    with pytest.raises(InputError, match=r"cannot be saved.*Homemade"):
        live.save(tmp_path / "own.fsim")
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="Homemade, which is not known to load safely"):
        estimators.loads(skops.io.dumps(Homemade()))


@pytest.mark.parametrize("part", ["children_left", "feature"])
def test_a_tree_that_points_outside_itself_is_not_loaded(part):
    tree = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    getattr(tree.tree_, part)[0] = 3
    with pytest.raises(ValueError, match="points outside"):
        estimators.loads(skops.io.dumps([tree]))


def test_a_rule_of_the_users_is_saved_by_name(recorded, trained, tmp_path):
    def sceptical(masses):
        return combine([mass.discount(0.9) for mass in masses])

    extensions.register("rule", "sceptical", sceptical)
    try:
        mine = {"name": "mine", "over_sensors": "sceptical"}
        live = calibrate(recorded(), Strategy(**mine), jobs=1)
        path = live.save(tmp_path / "own.fsim")
        assert answers(load_recogniser(path)) == answers(live)
    finally:
        extensions.unregister("rule", "sceptical")
    with pytest.raises(InputError, match="needs the rule 'sceptical'"):
        load_recogniser(path)
    nameless = replace(trained.recogniser, centre=replace(trained.centre, combiner=sceptical))
    with pytest.raises(InputError, match="cannot be saved: it holds 'sceptical'"):
        LiveRecogniser(nameless, 1).save(path)


def test_train_needs_nothing_afterwards_and_replaces_nothing_unasked(
    recorded, new, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    scenario = recorded()
    scenario["data"]["file"].to_csv("sea.csv", index=False)
    scenario["data"]["file"] = "sea.csv"
    Path("sea.yaml").write_text(yaml.safe_dump(scenario))
    for options, code, said in [
        ("sea.fsim", 0, "tells 3 classes apart with 2 sensors"),
        ("sea.fsim", 2, "earlier recogniser"),
        ("sea.fsim --overwrite", 0, ""),
        ("sea.csv --overwrite", 2, "is no recogniser"),
        ("nowhere/sea.fsim", 2, "no folder"),
    ]:
        status, *texts = cli(f"train sea.yaml --jobs 1 --out {options}")
        assert status == code and said in "".join(texts)
    Path("sea.csv").unlink(), Path("sea.yaml").unlink()
    assert tmp_path.name not in ZipFile("sea.fsim").read("recogniser.json").decode()
    live = load_recogniser("sea.fsim")
    assert live.provenance.calibration["runs"] == 18  # every episode, and not one fold's
    last = live.recognise(new).query("time == 7.8 and in_set")
    assert last["class"].tolist() == ["boat", "buoy", "seal"]
