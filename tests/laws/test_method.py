"""What must hold for the default strategy in any scenario. Run with `pytest -m statistical`."""

import math
from copy import deepcopy
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import betabinom, binom
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from fusion_sim import Strategy, calibrate, compare, load_scenario, run, with_values
from fusion_sim.experiment.training import train
from fusion_sim.fusion import Health
from fusion_sim.fusion.evidence import at_label, leaders
from fusion_sim.fusion.health import Looks
from fusion_sim.parallel.workers import Workers
from fusion_sim.recogniser import play
from fusion_sim.scenario import filled_in
from fusion_sim.world import build_world

pytestmark = pytest.mark.statistical


def trained(scenario, strategies=("dempster",)):
    with Workers(1) as workers:
        world = build_world(load_scenario(scenario))
        return train(world, list(map(filled_in, strategies)), 0, workers).fits


def outcomes(scenario, fits, runs):
    """By strategy, a row for each target, counted here and not by the product's own metrics."""
    world, rows = build_world(load_scenario(scenario)), {name: [] for name in fits}
    recognisers = {name: fit.recogniser for name, fit in fits.items()}
    for block in world.blocks(range(runs)):
        steps = list(play(partial(world.start, block, "evaluation"), recognisers))
        for name in fits:
            own = [step for step in steps if step.key == name]
            labels = np.hstack([step.scene.truth.labels for step in own])
            in_set = np.hstack([step.findings.in_set for step in own])
            gap = own[-1].findings.estimates.gap[:, -1]
            single = in_set.sum(axis=-1) == 1
            generous = math.log(len(world.classes) / world.scenario.fusion.risk) + 1
            found = {
                "label": labels[:, -1],
                "lost": ~at_label(in_set, labels).all(axis=1),
                "lost_at": list(~at_label(in_set, labels)),
                "size": in_set[:, -1].sum(axis=-1),
                "generous_size": (gap <= generous).sum(axis=-1),
                "steps": np.where(single.any(axis=1), single.argmax(axis=1) + 1, single.shape[1]),
                "right": at_label(leaders(-gap), labels[:, -1]),
            }
            rows[name].append(pd.DataFrame(found))
    return {name: pd.concat(parts) for name, parts in rows.items()}


def assert_risk_holds(rows, risk, calibrated_on):
    """For each class, within what the luck of one calibration and of these runs allows."""
    passing = max(math.floor((calibrated_on + 1) * risk), 1)
    for label, own in rows.groupby("label"):
        allowed = betabinom.ppf(0.9995, len(own), passing, calibrated_on + 1 - passing)
        assert own["lost"].sum() <= allowed, label
    assert rows["lost"].sum() <= binom.ppf(0.999, len(rows), 1.3 * risk)
    # A union bound on true likelihoods needs no calibration, and no set may be wider than its.
    assert rows["size"].mean() <= rows["generous_size"].mean() + 0.05


def test_the_risk_holds_for_each_class_also_with_a_sensor_silent(random_scenario, law_seed):
    scenario, rng = random_scenario(law_seed), np.random.default_rng(law_seed)
    fits, fusion = trained(scenario), scenario["fusion"]
    per_class = fusion["calibration_runs"] // len(scenario["classes"])
    runs = max(60 * len(scenario["classes"]), 600)
    assert_risk_holds(outcomes(scenario, fits, runs)["dempster"], fusion["risk"], per_class)

    worth = fits["dempster"].recogniser.centre.reliability
    overlaps = fits["dempster"].recogniser.overlaps
    best = min(worth, key=lambda sensor: overlaps[sensor].mean())
    for sensor, start, end in [(best, 0, 13), (best, *sorted(rng.uniform(0, 12, 2)))]:
        outage = [{"kind": "outage", "start": float(start), "end": float(end)}]
        silent = with_values(scenario, {f"sensors.{sensor}.faults": outage})
        assert_risk_holds(outcomes(silent, fits, runs)["dempster"], fusion["risk"], per_class)


def test_a_further_sensor_never_hurts(random_scenario, law_seeds):
    ratios = []
    for seed in law_seeds(5):
        scenario = random_scenario(seed, fewest_sensors=2)
        fewer = Strategy(name="fewer", sensors=[each["name"] for each in scenario["sensors"][1:]])
        found = outcomes(scenario, trained(scenario, ["dempster", fewer]), 500)
        ratios.append(found["dempster"]["steps"].mean() / found["fewer"]["steps"].mean())
    assert np.mean(ratios) <= 1.05 and max(ratios) <= 1.15


def test_the_default_never_loses_to_the_textbook(random_scenario, law_seed):
    scenario = random_scenario(law_seed)
    found = outcomes(scenario, trained(scenario, ["dempster", "textbook"]), 500)
    lead = (found["dempster"]["right"] - found["textbook"]["right"]).to_numpy()
    assert lead.mean() >= -3 * lead.std() / len(lead) ** 0.5 - 0.005


def on_new_cases(scenario, new, strategy="dempster"):
    """For each case: whether its class leads, whether it is in the set, and the set's size."""
    live = calibrate(scenario, strategy, jobs=1)
    for sensor in live.sensors:
        live.observe_many(sensor, new["case"], new["time"], new)
    rows = []
    for case, label in new.groupby("case")["label"].first().items():
        estimate = live.estimate(case)
        leader = live.centre.frame.classes[estimate.mass.log_plausibility().argmax()]
        spare = (len(estimate.hypotheses) - 1) / (len(live.centre.frame) - 1)
        rows.append((label, leader == label, label not in estimate.hypotheses, spare))
    return pd.DataFrame(rows, columns=["label", "right", "lost", "spare"])


def by_discriminants(scenario, new):
    table, columns = scenario["data"]["file"], [c for c in new if c.startswith("x")]
    classes = table["label"].nunique()
    model = LinearDiscriminantAnalysis(priors=np.full(classes, 1 / classes))
    scores = pd.DataFrame(model.fit(table[columns], table["label"]).predict_log_proba(new[columns]))
    named = model.classes_[scores.groupby(new["case"]).sum().to_numpy().argmax(axis=1)]
    return np.mean(named == new.groupby("case")["label"].first())


def test_small_tables_keep_the_risk_and_match_linear_discriminants(random_table, shape, law_seeds):
    found, leads = [], []
    for seed in law_seeds(6):
        scenario, new = random_table(seed, shape)
        found.append(on_new_cases(scenario, new).assign(table=seed))
        leads.append(found[-1]["right"].mean() - by_discriminants(scenario, new))
    rows = pd.concat(found)
    # The first class is the common one, where one is.
    lost = rows.groupby([rows["label"] == "c0", "table"])["lost"].mean().groupby(level=0)
    assert (lost.mean() <= 0.1 + 2 * lost.sem()).all()
    assert rows["spare"].mean() <= 0.7
    assert np.mean(leads) >= -0.01 - 2 * np.std(leads, ddof=1) / len(leads) ** 0.5


@pytest.mark.parametrize("seed", range(3))
def test_informed_tasking_never_loses_to_taking_turns(seed):
    rng, classes = np.random.default_rng(seed), ["bad", "twin", "a", "b", "c"]
    means = dict(zip(classes, rng.normal(0, 1.3, (5, 2)).tolist(), strict=True))
    camera = {"name": "camera", "capacity": 1, "slew": 0.4, "library": 40}
    camera |= {
        "correlation": 0.7 * (seed % 2),
        "features": {"mean": means | {"twin": means["bad"]}},
    }
    scenario = {
        "duration": 40,
        "classes": classes,
        "categories": {"hostile": ["bad", "twin"]},
        "targets": [{"name": "boat", "count": 4}],
        "sensors": [camera],
        "requirements": [{"name": "soon", "declare": "hostile", "within": 40, "probability": 0.5}],
        "fusion": {"calibration_runs": 300, "field_looks": 2000},
    }
    in_turn = Strategy(name="in_turn", tasking="round_robin")
    informed, plain = compare(scenario, ["dempster", in_turn], 250, jobs=1).requirements["mean"]
    assert informed >= plain - 0.07


def test_the_unit_of_time_and_defaults_written_out_do_not_matter(random_scenario, law_seed):
    scenario = random_scenario(law_seed)
    scenario["fusion"] = {"risk": 0.1, "calibration_runs": 200}
    quick = deepcopy(scenario) | {"duration": 0.12}
    quick["fusion"] |= {"period": 0.01}
    for sensor in quick["sensors"]:
        sensor["period"] /= 100
        sensor.get("link", {}).update({"delay": 0.003, "jitter": 0.02} if "link" in sensor else {})
        if "features" in sensor:
            sensor["node"] = {"classifier": "evidential_knn", "parameters": {"power": 2}}
    (slow,), (fast,) = (run(each, jobs=1).timelines for each in (scenario, quick))
    assert fast.probability == pytest.approx(slow.probability, abs=1e-4)
    assert (fast.in_set == slow.in_set).all()


def replayed(scenario):
    rows = compare(scenario, ["dempster"], jobs=1, timelines=True).timelines
    return rows.sort_values(["run", "time"], kind="stable")


def test_names_order_units_and_files_do_not_matter(random_table, law_seed, tmp_path):
    scenario, _ = random_table(law_seed, "few episodes")
    table, other = scenario["data"]["file"], deepcopy(scenario)
    expected = replayed(scenario)
    other["fusion"] |= {"field_looks": 20_000}
    del other["data"]["file"]
    other["data"]["time_unit"] = "ms"
    for number, sensor in enumerate(other["sensors"]):
        own = table[sensor["columns"]] * 1000 + 7
        own = own.assign(case=table["case"], time=table["time"] * 1000, label=table["label"] + "!")
        own.to_csv(tmp_path / f"{number}.csv", index=False)
        sensor |= {"name": f"z{9 - number}", "file": str(tmp_path / f"{number}.csv")}
        sensor["columns"].reverse()
    other["sensors"].reverse()
    found = replayed(other)
    assert found["probability"].to_numpy() == pytest.approx(expected["probability"], abs=0.002)
    assert np.mean(found["in_set"].to_numpy() != expected["in_set"]) <= 0.02


@pytest.mark.parametrize("kind", ["few episodes", "small"])
def test_the_names_of_classes_and_the_order_of_rows_do_not_matter(random_table, law_seed, kind):
    """Without episodes, calibration draws other rows, so only nearly the same is learned."""
    scenario, new = random_table(law_seed, kind)
    table, other = scenario["data"]["file"], deepcopy(scenario)
    backwards = {f"c{n}": f"k{9 - n}" for n in range(9)}
    other["data"]["file"] = table.sample(frac=1, random_state=0).replace({"label": backwards})
    found = []
    for each in scenario, other:
        live = calibrate(each, jobs=1)
        for sensor in live.sensors:
            live.observe_many(sensor, new["case"], new["time"], new)
        found.append(np.array([live.estimate(case).mass.probability() for case in range(40)]))
    assert found[1][:, ::-1] == pytest.approx(found[0], abs=0.05 if kind == "small" else 0.002)


def test_compare_reports_what_train_delivers(law_seed):
    """A continuous recording, with pauses that have no label and look like no class."""
    rng, stretch = np.random.default_rng(law_seed), np.arange(6000) // 25
    label = rng.permutation(np.arange(240) % 4)[stretch]
    samples = rng.normal(size=(6000, 2)) * np.array([[1, 1], [2, 1], [1, 2], [4, 4]])[label]
    table = pd.DataFrame(samples, columns=["u", "v"]).assign(person=stretch // 30)
    table = table.assign(time=np.arange(6000) % 750 / 4, label=np.array(["a", "b", "c", ""])[label])
    scenario = {
        "data": {"file": table, "episode": "person", "time": "time", "folds": 2},
        "sensors": [{"name": name, "columns": name, "window": 1} for name in "uv"],
        "fusion": {"period": 1, "grace": 3, "risk": 0.1},
    }
    result = compare(scenario, ["dempster"], jobs=1, timelines=True)
    number, person = result.runs.query("fold == 0")[["run", "episode"]].iloc[0]
    reported = result.timelines[result.timelines["run"] == number]
    live = calibrate(scenario, fold=0, jobs=1)
    delivered = live.recognise(table[table["person"] == int(person)].drop(columns="label"))
    for column in ("time", "probability", "in_set", "unknown"):
        assert delivered[column].to_numpy(float) == pytest.approx(reported[column].to_numpy(float))


@pytest.mark.parametrize("tracks", [20, 150, 400])
def test_a_health_limit_is_reached_by_at_most_one_sound_track_in_a_hundred(tracks):
    rng, track, tripped = np.random.default_rng(tracks), np.repeat(np.arange(tracks), 20), []
    for _ in range(150):
        misfit = rng.normal(size=(len(track), 2))
        health = Health(slack=0.5).fitted(Looks(track, misfit, misfit[:, 0]), 0.01)
        level, peak = np.zeros(200), 0
        for looks in rng.normal(size=(20, 200, 2)):
            level = np.maximum(level + health.surprise(looks), 0)
            peak = np.maximum(peak, level)
        tripped.append(np.mean(peak >= health.limit))
    assert 0.004 * (tracks > 99) <= np.mean(tripped) <= 0.012


def test_a_track_far_longer_than_training_keeps_the_risk_and_follows_a_change(
    random_scenario, law_seed
):
    """The risk is for each span as long as a training run, away from the change."""
    scenario = random_scenario(law_seed)
    scenario["sensors"] = [each for each in scenario["sensors"] if "spread" not in str(each)][:2]
    scenario["sensors"].append({"name": "sharp", "confusion": 0.5 + 0.5 / len(scenario["classes"])})
    longer = scenario | {"duration": 360, "targets": [{"name": "t", "changes": [{"time": 180}]}]}
    rows = outcomes(longer, trained(scenario), 150)["dempster"]
    by_span = np.array(rows["lost_at"].tolist()).reshape(150, -1, 12).any(axis=2).sum(axis=0)
    assert np.delete(by_span, range(14, 22)).max() <= binom.ppf(
        0.9999, 150, scenario["fusion"]["risk"]
    )
    assert rows["right"].mean() > 0.95 and rows["size"].mean() < 1.2


def test_allowing_for_unseen_changes_costs_next_to_no_time(random_scenario, law_seed):
    scenario, steady = random_scenario(law_seed), Strategy(name="steady", changes="none")
    found = outcomes(scenario, trained(scenario, ["dempster", steady]), 400)
    assert found["dempster"]["steps"].mean() <= 1.03 * found["steady"]["steps"].mean()
