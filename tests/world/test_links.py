"""Links: their timing, their statistics and their books."""

import numpy as np
import pytest
from scipy import stats

from fusion_sim.core.clock import NEVER
from fusion_sim.world import FATES
from fusion_sim.world.links import departures

SECOND = 1_000_000


@pytest.fixture
def send(simulate):
    def send(link, runs=1, period=1, **keys):
        scene = simulate({"link": link, "period": period}, **keys).observe(
            range(runs), "evaluation"
        )
        fates = dict(zip(FATES, scene.truth.fates["eye"].sum(axis=0).tolist(), strict=True))
        return scene.observations.reports["eye"], fates

    return send


def test_a_report_due_at_the_last_estimate_is_fused_and_later_ones_are_in_transit(send):
    reports, fates = send({"delay": 2})
    assert (reports.arrived / SECOND).tolist() == [3, 4, 5, 6, 7, 8, 9, 10]
    assert fates == {"fused": 8, "lost": 0, "dropped": 0, "duplicate": 0, "in_transit": 2}
    _, fates = send({"delay": 2}, targets=[{"name": "t", "leaves": 5.5}])
    assert (fates["fused"], fates["in_transit"]) == (3, 2)


def test_jitter_is_uniform_and_lets_reports_overtake(send):
    reports, _ = send({"delay": 0.5, "jitter": 3}, duration=2000)
    early = reports.measured < 1990 * SECOND
    taken = (reports.arrived - reports.measured)[early] / SECOND
    assert stats.kstest(taken, stats.uniform(0.5, 3).cdf).pvalue > 0.001
    assert (np.diff(reports.arrived) < 0).any()


def test_a_report_and_its_copy_are_lost_independently(send):
    reports, fates = send({"loss": 0.3, "duplicate": 0.5}, runs=1000)
    assert stats.binomtest(fates["fused"], 10_000, 1 - 0.3 * (0.5 + 0.5 * 0.3)).pvalue > 0.001
    assert stats.binomtest(fates["duplicate"], 10_000, 0.5 * 0.7**2).pvalue > 0.001
    assert len(set(zip(reports.track, reports.measured, strict=True))) == fates["fused"]


def test_bursts_are_a_stationary_two_state_process(send):
    reports, _ = send({"burst": {"every": 6, "length": 2}}, runs=4000)
    down = np.ones((4000, 10), dtype=bool)
    down[reports.track, reports.measured // SECOND - 1] = False
    assert down.mean(axis=0) == pytest.approx(0.25, abs=0.025)
    still_down = 0.25 + 0.75 * np.exp(-(1 / 6 + 1 / 2))
    assert down[:, 1:][down[:, :-1]].mean() == pytest.approx(still_down, abs=0.02)


def test_a_full_queue_drops_reports(send):
    reports, fates = send({"bandwidth": 0.5, "queue": 1})
    assert (reports.measured / SECOND).tolist() == [1, 2, 3, 5]
    assert (reports.arrived / SECOND).tolist() == [3, 5, 7, 9]
    assert fates == {"fused": 4, "lost": 0, "dropped": 4, "duplicate": 0, "in_transit": 2}


@pytest.mark.parametrize("places", [0, 1, 4])
def test_the_queue_agrees_with_counting_those_that_wait(places):
    offered = np.sort(np.random.default_rng(places).integers(0, 500, 300)).tolist()
    accepted, expected = [], []
    for tick in offered:
        if sum(left > tick for left in accepted) > places:
            expected.append(NEVER)
        else:
            accepted.append(max([tick, *accepted]) + 2)
            expected.append(accepted[-1])
    assert departures(tuple(offered), 2, places).tolist() == expected


@pytest.mark.parametrize("seconds_each", [1, 2, 3])
def test_targets_share_a_congested_link_fairly(send, seconds_each):
    targets = [{"name": name} for name in "pqr"]
    reports, _ = send({"bandwidth": 1 / seconds_each, "queue": 0}, 100, targets=targets)
    assert stats.chisquare(np.bincount(reports.track % 3, minlength=3)).pvalue > 0.001


def test_every_copy_is_counted_once(send):
    link = {"delay": 0.3, "jitter": 2, "loss": 0.2, "duplicate": 1, "bandwidth": 6, "queue": 3}
    link["burst"] = {"every": 4, "length": 1}
    reports, fates = send(link, runs=20, period=0.5, targets=[{"name": "p"}, {"name": "q"}])
    assert min(fates.values()) > 0
    assert sum(fates.values()) == 20 * 2 * 20 * 2  # runs, targets, looks and copies
    assert fates["fused"] == len(reports.track)
