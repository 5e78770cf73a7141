from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import fusion_sim
from fusion_sim import InputError, Strategy, calibrate, compare, load_scenario
from fusion_sim.core import extensions
from fusion_sim.scenario import NODES, PRESETS
from fusion_sim.world import build_world
from fusion_sim.world.runs import Runs


def run(*arguments, **options):
    return fusion_sim.run(*arguments, jobs=1, **options)


def test_the_order_of_sensors_and_targets_changes_nothing(small):
    scenario = small(targets=[{"name": "x"}, {"name": "y"}])
    turned = scenario | {key: scenario[key][::-1] for key in ("sensors", "targets")}
    for one, other in zip(run(scenario).timelines, run(turned).timelines, strict=True):
        assert (one.target, one.truth) == (other.target, other.truth)
        assert np.array_equal(one.belief, other.belief) and np.array_equal(one.in_set, other.in_set)


def test_periods_of_a_tenth_and_three_tenths_meet_in_one_estimate(small):
    scenario = small(duration=0.6, fusion={"period": 0.3})
    scenario["sensors"][0]["period"], scenario["sensors"][1]["period"] = 0.1, 0.3
    (timeline,) = run(scenario, "bayes").timelines
    assert timeline.times.tolist() == [0.3, 0.6]
    product = timeline.looks["radar"].support[:3].prod(axis=0) * timeline.looks["sonar"].support[0]
    assert timeline.probability[0] == pytest.approx(product / product.sum())


def test_scrambling_evaluation_labels_changes_no_estimate(small, monkeypatch):
    honest, advance = run(small()), Runs.advance

    def scrambled(self, *arguments):
        scene = advance(self, *arguments)
        if "evaluation" not in self.streams.names:
            return scene
        wrong = {sensor: (each + 1) % 3 for sensor, each in scene.truth.report_labels.items()}
        truth = replace(scene.truth, labels=(scene.truth.labels + 1) % 3, report_labels=wrong)
        return replace(scene, truth=truth)

    monkeypatch.setattr(Runs, "advance", scrambled)
    (before,), (after,) = honest.timelines, run(small()).timelines
    assert before.truth != after.truth
    for part in ("belief", "plausibility", "probability", "in_set", "conflict", "unknown"):
        assert np.array_equal(getattr(before, part), getattr(after, part))


def test_a_run_replays_its_row_of_a_comparison(small):
    rows = compare(small(), ["vote", "dempster"], 30, jobs=1).runs
    row = rows[(rows["strategy"] == "dempster") & (rows["run"] == 17)].iloc[0]
    again = run(small(), number=17)
    (timeline,), metrics = again.timelines, again.metrics.iloc[0]
    assert metrics.tolist() == pytest.approx(row[metrics.index].tolist())

    truth = again.classes.index(timeline.truth[0])
    sizes = timeline.in_set.sum(axis=1)
    assert row["step_accuracy"] == np.mean(timeline.probability.argmax(axis=1) == truth)
    assert row["true_class_lost"] == (not timeline.in_set[:, truth].all())
    assert row["time_to_single"] == [*timeline.times[sizes == 1], 8][0]
    assert row["final_set_size"] == sizes[-1]
    errors = timeline.probability - np.eye(3)[truth]
    assert row["brier"] == pytest.approx((errors**2).sum(axis=1).mean())


def test_with_no_reports_ties_share_the_credit_and_nothing_is_ruled_out(small):
    result = run(small({"link": {"loss": 1}}))
    metrics = result.metrics.iloc[0]
    assert metrics[["accuracy", "final_set_size", "time_to_single"]].tolist() == [1 / 3, 3, 8]
    assert result.reports["lost"].tolist() == [8, 8]


def test_too_few_calibration_runs_keep_the_set_whole_and_say_why(small):
    result = run(small(fusion={"calibration_runs": 18}))
    assert result.timelines[0].in_set.all()
    assert "needs at least 19" in result.notes[0]


def test_every_preset_and_node_recognises_an_easy_target(small, monkeypatch):
    nodes = [Strategy(name=f"{n} node", node={"classifier": n}) for n in NODES if n != "oracle"]
    others = [
        Strategy(name="paper", correction="linear", reliability={"radar": 0.9}),
        Strategy(name="judged", reliability="conflict", forgetting={"window": 6}),
        Strategy(name="folded", order="sensors_first", over_time="pcr6", over_sensors="deng"),
    ]
    scenario = small(duration=60, fusion={"calibration_runs": 20, "period": 20})
    for sensor in scenario["sensors"]:
        sensor["features"]["std"] = 0.3
        sensor["period"] = 4
    table = compare(scenario, [*PRESETS, *others], 40, jobs=1).runs
    monkeypatch.setattr("fusion_sim.world.simulation.QUICK_REPORTS", 20_000)  # some nodes are slow
    table = pd.concat([table, compare(scenario, nodes, 40, jobs=1).runs])
    accuracy = table.groupby("strategy")["accuracy"].mean()
    assert accuracy.pop("best_sensor") < 0.9  # neither sensor is enough alone
    assert accuracy.pop("cautious") < 0.9  # a maximum cannot intersect two sensors' pairs
    assert accuracy.min() > 0.9 and len(accuracy) == len(PRESETS) + len(nodes) + 1


def test_a_group_sensor_adds_just_what_it_knows(small):
    scenario = small()
    scenario["sensors"][0]["groups"] = {"fast": ["jet"], "slow": ["kite", "drone"]}
    (timeline,) = run(scenario).timelines
    support = timeline.looks["radar"].support
    assert np.array_equal(support[:, 1], support[:, 2]) and np.ptp(support[:, 0]) > 0
    assert compare(scenario, ["dempster"], 100, jobs=1).runs["accuracy"].mean() > 0.9


def test_a_change_of_class_is_followed_and_the_set_reopens(small):
    target = {"name": "t", "class": "jet", "changes": [{"time": 20, "class": "kite"}]}
    scenario = small(duration=40, targets=[target], fusion={"grace": 8, "calibration_runs": 900})
    for sensor in scenario["sensors"]:
        sensor["features"]["std"] = 0.6
    result = run(scenario)
    assert result.calibration["changes"] == {"dwell": pytest.approx(40, rel=0.05), "expected": True}
    assert result.timelines[0].in_set[[18, -1]].tolist() == [[1, 0, 0], [0, 0, 1]]
    assert result.metrics["change_delay"][0] <= 8
    unforgetting = run(scenario, Strategy(name="elephant", forgetting={}))
    assert unforgetting.metrics["change_delay"][0] > 12


def test_a_target_from_no_library_is_none_of_these(small):
    targets = [{"name": "known"}, {"name": "stranger", "class": "bird"}]
    scenario = small(targets=targets, unknown_classes=["bird"])
    for sensor in scenario["sensors"]:
        sensor["features"]["mean"]["bird"] = [-4]
    result = compare(scenario, ["dempster"], 100, jobs=1)
    means = result.metrics.set_index("metric")["mean"]
    assert means["unknown_detected"] > 0.95 and means["false_alarm"] < 0.05
    assert result.confusion["dempster"].loc["bird", "(none of these)"] > 95


@pytest.fixture
def recording(tmp_path):
    """Sixty episodes of four looks by six people, with some empty cells."""
    rng = np.random.default_rng(0)
    episode = np.repeat(np.arange(60), 4)
    table = pd.DataFrame({"episode": episode, "time": np.tile([0, 5, 10, 15], 60)})
    table["person"], table["label"] = episode // 10, np.where(episode % 2, "walk", "sit")
    table["arm"], table["leg"] = 3 * (episode % 2) + rng.normal(size=(2, 240))
    table.loc[::7, "arm"] = np.nan
    table.to_csv(tmp_path / "people.csv", index=False)
    data = {"episode": "episode", "time": "time", "group": "person", "folds": 3}
    return {
        "data": data | {"file": str(tmp_path / "people.csv")},
        "sensors": [{"name": name, "columns": [name]} for name in ("arm", "leg")],
    }


def test_a_replay_holds_each_episode_out_once(recording):
    result = compare(recording, ["dempster", "oracle"], jobs=1)
    assert result.runs["run"].tolist() == list(range(60))
    assert result.runs["accuracy"].mean() > 0.95
    assert "oracle is left out" in result.notes[0]
    one = run(recording, episode="7")
    assert one.timelines[0].times.tolist() == [0, 5, 10, 15] and one.timelines[0].truth[0] == "walk"
    with pytest.raises(InputError, match="no episode '77'"):
        run(recording, episode="77")


def test_the_correction_learns_the_bias_of_a_table_sensor(recording):
    recording["sensors"] = [{"name": "leg", "columns": ["leg"], "bias": 2}]
    rows = compare(recording, ["dempster", "uncorrected"], jobs=1).runs
    accuracy = rows.groupby("strategy")["accuracy"].mean()
    assert accuracy["dempster"] > accuracy["uncorrected"] + 0.15


def test_a_live_recogniser_repeats_the_simulated_run(small):
    scenario = load_scenario(small({"link": {"jitter": 2.5}}))
    (timeline,), live = run(scenario).timelines, calibrate(scenario, jobs=1)
    for sensor, each in (
        build_world(scenario).observe([0], "evaluation").observations.reports.items()
    ):
        for row in np.argsort(each.arrived):
            live.observe(sensor, "t", each.measured[row] / 1e6, each.features[row])
    estimate = live.estimate("t", 8)
    assert estimate.mass.belief() == pytest.approx(timeline.belief[-1], abs=1e-6)
    assert estimate.hypotheses == tuple(np.array(scenario.classes)[timeline.in_set[-1]])


def test_users_nodes_and_rules_are_used(small, monkeypatch):
    monkeypatch.setitem(extensions._registered, "node", {"lda": LinearDiscriminantAnalysis})
    monkeypatch.setitem(extensions._registered, "rule", {"first": lambda masses: masses[0]})
    mine = Strategy(name="mine", node={"classifier": "lda"}, over_sensors="first", changes="none")
    (timeline,) = run(small(), mine).timelines
    assert timeline.gap == pytest.approx(timeline.sensor_gap[:, 0])


@pytest.mark.parametrize(
    ("parameters", "cause"), [({"n_neighbours": 3}, "n_neighbors"), ({"alpha": 7}, "alpha")]
)
def test_wrong_node_parameters_are_refused_on_loading(small, parameters, cause):
    with pytest.raises(InputError, match=f"parameters.*{cause}"):
        load_scenario(small({"node": {"parameters": parameters}}))


@pytest.mark.parametrize("saved", ["unix time", "running clock", "every row twice"])
def test_a_recording_as_loggers_save_it_gives_the_same_run(recording, saved):
    (clean,), file = run(recording).timelines, recording["data"]["file"]
    table = pd.read_csv(file, dtype=str).astype({"time": int, "episode": int})
    table["time"] += {"unix time": 1_700_000_000, "running clock": 60 * table["episode"]}.get(
        saved, 0
    )
    (pd.concat([table, table]) if saved == "every row twice" else table).to_csv(file, index=False)
    (same,) = run(recording).timelines
    assert np.array_equal(same.times, clean.times) and np.array_equal(same.belief, clean.belief)


def test_rows_of_other_labels_are_counted_in_a_note(recording):
    table = pd.read_csv(recording["data"]["file"])
    table.loc[:7, "label"] = "walk."
    table.to_csv(recording["data"]["file"], index=False)
    (note,) = run(recording | {"classes": ["sit", "walk"]}).notes
    assert note.startswith("8 rows are left out") and "'walk.'" in note


def test_a_misspelt_parameter_of_an_extension_is_refused(small, monkeypatch):
    faults = {"clip": lambda rng, features, seconds, limit=1: features}
    monkeypatch.setitem(extensions._registered, "fault", faults)
    with pytest.raises(InputError, match=r"fault 'clip'.*limt"):
        run(small({"faults": [{"kind": "clip", "parameters": {"limt": 2}}]}))
