"""However a tone's samples are stamped, its windows are right, in a file and one at a time."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fusion_sim.core.errors import InputError
from fusion_sim.recordings import Feed, Layout
from fusion_sim.recordings.layout import Sampling
from fusion_sim.recordings.open_windows import OpenWindows
from fusion_sim.recordings.unlabelled import read_unlabelled

EVEN = np.arange(500) / 50
JITTER = np.random.default_rng(0).uniform(0, 0.016, 500)


def layout_of(**keys):
    trained = {"feature_set": "full", "sampling": Sampling(rate=50, slowest=50), "window": 1}
    return Layout(sensors=(Feed(name="s", columns=("x",), **trained | keys),), time="t")


def tone(taken, stamps=None):
    x = np.sin(2 * np.pi * 7 * taken)
    return pd.DataFrame({"t": taken if stamps is None else stamps, "x": x})


def one_at_a_time(layout, frame):
    windows = OpenWindows(layout.sensors[0], None)
    ticks = np.rint(frame["t"].to_numpy() * 1e6).astype(int)
    looks = [
        look
        for tick, x in zip((ticks - ticks[0]).tolist(), frame["x"], strict=True)
        for look in windows.add(tick, (x,))
    ]
    return looks + windows.finish()


@pytest.mark.parametrize(
    "frame",
    [
        tone(EVEN),
        tone(EVEN, EVEN + JITTER),
        tone(EVEN, np.floor(EVEN)),
        tone(EVEN, np.arange(500) // 10 / 5 + np.arange(500) % 10 / 1000),
        tone(np.r_[EVEN[:100], 2 + np.arange(75) / 75, EVEN[150:]]),
        tone(np.arange(2500) / 250),
        tone(np.delete(EVEN, range(120, 128))),
        tone(EVEN.repeat(2)),
    ],
    ids=["even", "jitter", "shared", "packets", "burst", "faster", "gap", "twice"],
)
@pytest.mark.parametrize("window", [1, 0.5])
def test_a_tone_is_the_same_however_it_is_stamped(frame, window):
    table = read_unlabelled(layout_of(window=window), frame)
    looks = pd.DataFrame(table.features["s"], columns=table.columns["s"])
    assert 10 / window - 1 <= len(looks) <= 10 / window
    assert_allclose(looks["x.frequency"], 7, atol=0.5 / window)
    assert_allclose(looks["x.std"], 0.5**0.5, atol=0.05)
    assert_allclose(looks["x.roughness"], 4 / np.pi * np.sin(np.pi * 7 / 50), atol=0.06)


@pytest.mark.parametrize(
    ("rate", "named"), [(10, "10 Hz"), (0.05, "0.05 Hz"), (50_000, "5e+04 Hz")]
)
@pytest.mark.parametrize("read", [read_unlabelled, one_at_a_time])
@pytest.mark.filterwarnings("ignore:a window")
def test_a_rate_that_cannot_be_matched_is_refused(read, rate, named):
    with pytest.raises(InputError) as caught:
        read(layout_of(), tone(np.arange(600) / rate))
    assert f"at {named} here, but at 50 Hz in training" in str(caught.value)


def test_single_looks_in_another_unit_are_refused():
    with pytest.raises(InputError, match=r"0\.05 Hz here, but at 50 Hz"):
        read_unlabelled(layout_of(window=None), tone(EVEN, 1000 * EVEN))


def test_a_window_that_is_left_out_is_mentioned():
    frame = tone(np.delete(EVEN, range(110, 140)))
    (note,) = read_unlabelled(layout_of(), frame).notes
    assert "leaves out 1 window(s) with too few samples, as at 2 s" in note
    with pytest.warns(match="only 20 sample"):
        assert len(one_at_a_time(layout_of(), frame)) == 9


def test_windows_overlap_by_their_step():
    table = read_unlabelled(layout_of(step=0.25), pd.DataFrame({"t": EVEN, "x": EVEN}))
    expected = [EVEN[(k / 4 <= EVEN) & (k / 4 + 1 > EVEN)] for k in range(37)]
    assert_allclose(table.times, [each[-1] for each in expected])
    assert_allclose(table.features["s"][:, 0], [each.mean() for each in expected])


def test_training_keeps_episodes_of_each_rate_and_short_snapshots(scenario_of, table_of):
    rates = [20, 50, 50, 50]
    takes = [
        tone(np.arange(3 * rate) / rate).assign(take=i, label=i % 2).eval("x = x + take")
        for i, rate in enumerate(rates)
    ]
    table = table_of(scenario_of(pd.concat(takes), {"window": 1}))
    sampling = table.layout.sensors[0].sampling
    assert (len(table.times), sampling.rate, sampling.slowest) == (12, 50, 20)
    snapshots = tone(np.add.outer(600 * np.arange(3), EVEN[:15]).ravel())
    takes = [snapshots.assign(take=i, label=i % 2).eval("x = x + take") for i in range(4)]
    assert len(table_of(scenario_of(pd.concat(takes), {"window": 1})).times) == 12


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.filterwarnings("ignore:a window")
def test_any_samples_give_the_same_looks_one_at_a_time(seed):
    rng = np.random.default_rng(seed)
    # Stretches of even samples, packets, shared stamps, bursts, gaps and pauses.
    kinds = [[0.02], [0.02], [0.001] * 9 + [0.191], [0] * 24 + [0.5], [0.011], [0.02] * 60 + [0.3]]
    steps = [np.resize(kinds[rng.integers(len(kinds))], rng.integers(20, 150)) for _ in range(8)]
    steps = np.concatenate([*steps[:4], [rng.choice([0.02, 7.3, 1e6])], *steps[4:]])
    stamps = np.cumsum(steps * rng.uniform(0.8, 1.2, len(steps))).round(4)
    frame = pd.DataFrame({"t": stamps, "x": rng.integers(0, 9, len(stamps)).astype(float)})
    layout = layout_of(window=rng.choice([0.3, 1]), step=rng.choice([None, 0.1, 0.7, 1.5]))
    table = read_unlabelled(layout, frame)
    ticks, features = zip(*one_at_a_time(layout, frame), strict=True)
    assert_allclose(np.divide(ticks, 1e6), table.times, rtol=0, atol=1e-7)
    assert_allclose(features, table.features["s"], atol=1e-9)
