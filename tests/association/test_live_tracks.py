"""Scans from Python, a stream and a file give what a simulated run does."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from fusion_sim import InputError, load_recogniser, load_scenario, recognise
from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.live.scan_stream import ScanFollower
from fusion_sim.recogniser import play
from fusion_sim.world import build_world


@pytest.fixture
def live(trained, tmp_path):
    return load_recogniser(trained.save(tmp_path / "boats.fsim"))


@pytest.fixture(scope="module")
def simulated(meeting, trained):
    start = partial(build_world(load_scenario(meeting)).start, [3], "evaluation")
    (step,) = play(start, {"": trained.recogniser})
    return step


@pytest.fixture(scope="module")
def table(simulated):
    parts = [
        pd.DataFrame(each.measurement[:, 2:], columns=["range", "bearing"]).assign(
            time=each.measured / TICKS_PER_SECOND, sensor=sensor, declared=each.features[:, 0]
        )
        for sensor, each in simulated.tracks.reports.items()
    ]
    return pd.concat(parts).sample(frac=1, random_state=0).sort_values(["time", "sensor"])


def expected(step, second):
    """By track: the probabilities and the set of the targets' tracks."""
    found, at = step.findings, second - 1
    return {
        number: (found.estimates.probability[target, at], found.in_set[target, at].tolist())
        for target, number in enumerate(step.tracks.of_targets[:, at].tolist())
        if number
    }


def scanned(live, table):
    for (time, sensor), rows in table.groupby(["time", "sensor"]):
        live.scan(sensor, time, rows)


def test_scans_give_the_estimates_of_a_run_across_a_restart(live, simulated, table, tmp_path):
    classes, sizes = live.centre.frame.classes, []
    for second in range(1, 37):
        scanned(live, table[table["time"] == second])
        tracks = live.tracks(second)
        for number, (probability, in_set) in expected(simulated, second).items():
            estimate = tracks[number].estimate
            assert estimate.mass.probability() == pytest.approx(probability, abs=1e-4)
            assert [name in estimate.hypotheses for name in classes] == in_set
        sizes.append(sum(len(each.estimate.hypotheses) for each in tracks.values()))
        if second == 13:
            state, live = (
                live.save_state(tmp_path / "state"),
                load_recogniser(tmp_path / "boats.fsim"),
            )
            live.load_state(state)
    assert sizes[14] >= 4 and sizes[-1] == 2
    north, south = sorted(tracks.values(), key=lambda track: -track.position[1])
    assert (north.estimate.hypotheses, south.estimate.hypotheses) == (("tug",), ("ketch",))
    assert north.position == pytest.approx((200, 160), abs=15)


@pytest.mark.parametrize("whole", [False, True])
def test_a_stream_answers_by_track(live, simulated, table, whole):
    records = table.to_dict("records")
    if whole:
        records = [
            {"time": time, "sensor": sensor, "reports": rows.to_dict("records")}
            for (time, sensor), rows in table.groupby(["time", "sensor"])
        ]
    follower = ScanFollower(live)
    answers = [answer for record in records for answer in follower.take(record)]
    last = {a["target"]: a for a in [*answers, *follower.finish()] if a["time"] == 36}
    assert last.keys() == expected(simulated, 36).keys()
    for number, (probability, _) in expected(simulated, 36).items():
        assert list(last[number]["probability"].values()) == pytest.approx(probability, abs=1e-4)


@pytest.mark.parametrize("by_sensor", [False, True])
def test_a_file_answers_by_track(live, simulated, table, tmp_path, by_sensor):
    files = dict(tuple(table.groupby("sensor"))) if by_sensor else {"scans": table}
    for name, rows in files.items():
        rows = rows.drop(columns="sensor").dropna(axis=1) if by_sensor else rows
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    timeline = live.recognise(tmp_path / "*.csv")
    assert set(timeline["target"]) == {"track 1", "track 2"}
    for second in (10, 15, 36):
        for number, (probability, in_set) in expected(simulated, second).items():
            # Times count from the first row, which is at 1 s.
            own = timeline.query(f"time == {second - 1} and target == 'track {number}'")
            assert own["probability"].to_numpy() == pytest.approx(probability, abs=1e-4)
            assert own["in_set"].tolist() == in_set
    for each in recognise(live, tmp_path / "*.csv").timelines:
        for step in (3, -1):  # whether or not they swapped, the boat to the north is the tug
            is_north = each.positions[step, 1] > 0
            assert each.hindsight[step].argmax() == (0 if is_north else 2)


def test_a_repeated_scan_counts_once_and_an_ended_track_is_freed(live):
    for second in range(5):
        taken = live.scan("radar", second, [[500, 0, "tug"]])
    assert taken == [1] and live.scan("radar", 4, [[500, 0, "tug"]]) == [None]
    assert live.scan("radar", 5, []) == [] and list(live.tracks(5)) == [1]
    live.scan("radar", 20, [[100, 90, "tug"]])
    assert live.tracks() == {} and not live._tracks


def test_tracking_goes_on_after_a_stray_time(live):
    live.scan("radar", 1e6, [[500, 0, "tug"]])
    with pytest.warns(UserWarning, match="dropped|afresh") as caught:
        for second in range(8):
            live.scan("radar", second, [[500, 0, "tug"]])
    assert len(caught) == 3 and len(live.tracks()) == 1


@pytest.mark.parametrize(
    ("reports", "message"),
    [
        ([[500, 0]], "range, bearing and then its features"),
        ([[np.nan, 0, "tug"]], "must be finite"),
        ([{"range": 1, "declared": "tug"}], "lack 'bearing'"),
        ([[500, 0, "submarine"]], "submarine"),
        (7, "sensor 'radar'"),
    ],
)
def test_a_faulty_scan_is_refused(live, reports, message):
    with pytest.raises(InputError, match=message):
        live.scan("radar", 0, reports)


def test_scans_without_reports_move_the_clock_and_end_tracks(live):
    for second in range(5):
        live.scan("radar", second, [[500, 0, "tug"]])
    live.scan("radar", 6, [])
    assert live.tracks()[1].estimate.time == 6
    live.scan("radar", 60, [])
    assert live.tracks() == {} and not live._tracks


def swept(delay):
    """Two boats 9 m apart, of which a turning beam comes to the second a little later."""
    boats = [(0, 0, 0), (delay, 1, 2)]
    return [
        {"time": second + late, "sensor": "radar", "range": 500, "bearing": at, "declared": label}
        for second in range(12)
        for late, at, label in boats
    ]


@pytest.mark.filterwarnings("ignore:Sensor .ear. has no look")
def test_reports_with_times_of_their_own_are_one_scan_in_a_file(live):
    timeline = live.recognise(pd.DataFrame(swept(0.003)))
    leading = timeline.query("time == 12 and probability > 0.5")
    assert leading["class"].tolist() == ["tug", "ketch"]
    assert leading["x"].tolist() == pytest.approx([0, 8.7], abs=0.1)


def streamed(live, records):
    follower = ScanFollower(live)
    return [answer for record in records for answer in follower.take(record)]


def test_reports_with_times_of_their_own_are_one_scan_in_a_stream(live):
    last = [each for each in streamed(live, swept(0.003)) if each["time"] == 10.003]
    assert [each["position"][0] for each in last] == pytest.approx([0, 8.7], abs=0.1)


def test_a_whole_scan_between_the_lines_of_another_loses_none(live):
    records = []
    for first, second in zip(swept(0)[::2], swept(0)[1::2], strict=True):
        records += [first, {"time": first["time"], "sensor": "ear", "reports": []}, second]
    assert {each["target"] for each in streamed(live, records)} == {1, 2}


def test_a_file_without_tracks_says_which_rows_were_left_out(live):
    rows = pd.DataFrame(swept(0))
    rows.loc[2:, "declared"] = None
    with pytest.raises(InputError, match=r"no track is confirmed.*leaves out 22 row"):
        live.recognise(rows)
