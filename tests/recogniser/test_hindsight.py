"""`recognise` in hindsight: the probabilities, the segments, the story and the scores."""

import io
import json
import re
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from scipy.linalg import expm

from fusion_sim import calibrate, compare, recognise
from fusion_sim.experiment.runs.segments import segments
from fusion_sim.live import LiveRecogniser
from fusion_sim.report import save, show
from fusion_sim.scenario import Strategy

CLASSES = np.array(["boat", "buoy", "seal"])
PUMP = Path(__file__).parents[3] / "shared" / "cases" / "changes" / "pump_changes_late.csv"


def recording(labels, take=0, seed=3):
    """At 5 Hz, like the takes of `recorded`."""
    noise = np.random.default_rng(seed).normal(size=(2, len(labels)))
    echo, hum = 1.8 * np.array([labels == 0, labels == 2]) + noise
    columns = {"take": take, "ms": 200 * np.arange(len(labels)), "echo": echo, "hum": hum}
    return pd.DataFrame(columns | {"label": CLASSES[labels]})


def printed(result):
    show(result, Console(file=(text := io.StringIO()), width=120))
    return text.getvalue()


@pytest.fixture(scope="module")
def live(recorded):
    return calibrate(recorded(), jobs=1)


def test_hindsight_is_the_sum_over_all_paths(recorded):
    live = calibrate(recorded(dwell=4), "bayes", jobs=1)
    rows = recording(np.array([0, 0, 2, 1, 1])).assign(ms=[0, 1000, 1500, 5000, 6000])
    rates = live.centre.changes.rates
    moves = [expm((rates - np.diag(rates.sum(axis=1))) * wait) for wait in (1, 0.5, 3.5, 1)]
    (timeline,) = recognise(live, rows).timelines
    worth = live.centre.reliability
    likelihoods = np.prod([timeline.looks[s].support ** worth[s].per_look for s in worth], axis=0)
    expected = np.zeros_like(likelihoods)
    for path in product(range(3), repeat=5):
        chances = [move[a, b] for move, a, b in zip(moves, path, path[1:], strict=False)]
        expected[range(5), path] += np.prod(chances) * likelihoods[range(5), path].prod()
    assert timeline.hindsight == pytest.approx(expected / expected.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    "strategy",
    [
        *({"preset": name} for name in ("dempster", "yager", "cautious", "resilient", "joint")),
        {"over_time": "yager", "order": "sensors_first"},
    ],
    ids=str,
)
def test_changes_are_placed_better_than_they_are_followed(recorded, strategy):
    live = calibrate(recorded(), Strategy(name="mine", **strategy), jobs=1)
    result = recognise(live, recording(np.repeat([0, 2, 1], 300)))
    found = result.timelines[0].segments
    assert [each.label for each in found] == ["boat", "seal", "buoy"]
    assert [each.start for each in found] == pytest.approx([0, 60, 120], abs=1)
    assert [each.end for each in found] == [found[1].start, found[2].start, 179.8]
    assert result.scores["hindsight_accuracy"] > result.scores["step_accuracy"]
    assert "seal for" in printed(result)


@pytest.mark.parametrize("forgetting", [{"half_life": 4}, {"window": 8}], ids=str)
def test_hindsight_takes_away_the_lag_of_forgetting(recorded, forgetting):
    live = calibrate(recorded(forgetting=forgetting), jobs=1)
    scores = recognise(live, recording(np.repeat([0, 1, 2, 1], 200))).scores
    assert 1 - scores["hindsight_accuracy"] < (1 - scores["step_accuracy"]) / 2


def test_a_sensor_that_the_centre_overrules_has_no_say_in_hindsight(recorded, takes):
    def heard_thrice(rows):
        noise = np.random.default_rng(0).normal(size=(len(rows), 3))
        means = (rows[["label"]].to_numpy() == "boat") * [1.0, 1.0, 4.0]
        return rows.assign(**dict(zip("abc", (means + noise).T, strict=True)))

    scenario, rows = recorded(), heard_thrice(takes(18, 0).query("label != 'seal'"))
    scenario["data"]["file"] = rows
    scenario["sensors"] = [{"name": name, "columns": name} for name in "abc"]
    spoofed = heard_thrice(recording(np.zeros(300, int))).eval("c = c - 4")
    (timeline,) = recognise(calibrate(scenario, "resilient", jobs=1), spoofed).timelines
    assert timeline.probability[-1].argmax() == 0
    assert np.mean(timeline.hindsight.argmax(axis=1) == 0) > 0.9


def test_only_hindsight_uses_the_future_and_nothing_uses_the_labels(live):
    rows = recording(np.repeat([0, 2], 100))
    whole, part = live.recognise(rows), live.recognise(rows[:102].drop(columns="label"))
    past = whole.columns.drop(["hindsight", "truth"])
    pd.testing.assert_frame_equal(whole[past][: len(part)], part[past])
    assert whole["hindsight"][len(part) - 1] > 0.5 > part["hindsight"].iloc[-1]
    assert whole["truth"].unique().tolist() == ["boat", "seal"]


def test_with_no_model_of_change_the_final_belief_holds_throughout(recorded, new):
    timeline = recognise(calibrate(recorded(), "textbook", jobs=1), new[:3]).timelines[0]
    final = timeline.plausibility[-1] / timeline.plausibility[-1].sum()
    assert timeline.hindsight == pytest.approx(np.tile(final, (3, 1)))


@pytest.mark.parametrize("fusion", [{}, {"period": 0.2, "dwell": 5}], ids=str)
def test_a_long_pause_belongs_to_no_stretch(recorded, fusion):
    rows = recording(np.zeros(100, int)).assign(echo=lambda rows: 1.8 + rows["echo"] / 10)
    rows.loc[50:, "ms"] += 86_400_000
    (timeline,) = recognise(calibrate(recorded(**fusion), jobs=1), rows).timelines
    found = [(each.label, each.end) for each in timeline.segments]
    assert found == [("boat", 9.8), ("boat", 86419.8)] and timeline.segments[1].start == 86410


def test_one_look_is_one_stretch(live, new):
    assert "for 0 s" in printed(recognise(live, new[:1]))


@pytest.mark.parametrize("changes", [False, True])
def test_the_scores_are_those_of_a_comparison(recorded, changes):
    scenario = recorded(grace=1)
    labels = [(take + changes * (np.arange(30 + take) > 12)) % 3 for take in range(12)]
    rows = pd.concat([recording(own, take, seed=take) for take, own in enumerate(labels)])
    scenario["data"]["file"] = rows
    runs = compare(scenario, strategies=["dempster"], jobs=1).runs.query("fold == 0")
    held_out = rows[rows["take"].astype(str).isin(runs["episode"])]
    result = recognise(calibrate(scenario, fold=0, jobs=1), held_out)
    names = sorted(result.scores.keys() - {"hindsight_accuracy"})
    assert ("change_delay" in names) == changes and "brier" in names
    found = result.metrics.sort_values(["target", "start"])[names].to_numpy()
    expected = runs.sort_values(["episode", "start"])[names].to_numpy()
    assert found == pytest.approx(expected, nan_ok=True)
    weights = runs["estimates"] if changes else None
    accuracy = np.average(runs["step_accuracy"], weights=weights)
    assert result.scores["step_accuracy"] == pytest.approx(accuracy)


def test_hundreds_of_stretches_fit_a_screen_and_are_all_in_the_file(live, tmp_path):
    rows = recording(np.repeat([0, 2] * 50 + [1] + [0, 2] * 50, 30))
    means = 1.8 * (rows[["label"]].to_numpy() == ["boat", "seal"])
    rows[["echo", "hum"]] = (rows[["echo", "hum"]] + means) / 2  # with half the noise
    unlabelled = recording(np.zeros(20, int), take=1).assign(label="")
    result = recognise(live, pd.concat([rows, unlabelled]))
    text = printed(result)
    assert "of 201 stretches" in text and "buoy for" in text and "settles" not in text
    assert len(text.splitlines()) < 40
    save(result, tmp_path)
    written = pd.read_csv(tmp_path / "segments.csv")
    assert list(written) == ["target", "start", "end", "class"]
    assert written["class"].tolist() == [*rows["label"][::30], "boat"]
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["scores"]["hindsight_accuracy"] > 0.9
    assert summary["targets"]["1"]["metrics"]["accuracy"] is None


def test_a_stranger_gets_no_class(live):
    rows = recording(np.zeros(200, int))
    result = recognise(live, rows)
    assert [each.label for each in result.timelines[0].segments] == ["boat"]
    strange = replace(result.timelines[0], unknown=np.arange(200) >= 150)
    found = [(each.label, each.start) for each in segments(strange, result.classes)]
    assert found == [("boat", 0), ("(none of these)", 30)]


def test_a_stranger_that_was_missed_does_not_pass_as_right(live):
    scenario = live.provenance.scenario.model_copy(update={"unknown_classes": ["whale"]})
    provenance = replace(live.provenance, scenario=scenario)
    rows = recording(np.zeros(100, int))
    rows.loc[60:, "label"] = "whale"
    text = printed(recognise(LiveRecogniser(live.recogniser, live.period, (), provenance), rows))
    assert re.search(r"right for [56]\d% of it", text)
    assert re.search(r"Unknown detected +0\.0%", text)


def test_notes_on_training_are_not_repeated(live, new, monkeypatch):
    monkeypatch.setattr(live, "notes", ("Few episodes.",))
    result = recognise(live, new)
    assert not result.notes and not result.scores


@pytest.mark.skipif(not PUMP.exists(), reason="the shared cases are not here")
def test_a_pump_that_fails_late_is_followed_and_its_failure_placed():
    (timeline,) = recognise(calibrate("replay", jobs=1), PUMP).timelines
    healthy, failed = timeline.segments
    assert (healthy.label, failed.label) == ("healthy", "cavitation")
    assert failed.start == pytest.approx(1000, abs=5)
    assert timeline.in_set[timeline.times >= 1060, 0].all()
