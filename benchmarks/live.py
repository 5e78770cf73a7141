"""The processor time of live use, over that of one scikit-learn K-NN query of a like library.

OMP_NUM_THREADS=1 uv run python benchmarks/live.py

The looks are those of the bundled `clean` scenario, whose three sensors look each second. An
estimate follows every look. Queries and looks take turns, so that both meet the same machine.
"""

import time
from dataclasses import fields
from functools import partial
from operator import attrgetter

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from fusion_sim import calibrate, load_scenario, with_values
from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.fusion import Estimate
from fusion_sim.world import build_world

TRACKS = 20
CLEAN = with_values(load_scenario("clean"), {"fusion.calibration_runs": 200})
RNG = np.random.default_rng(0)
PEER = KNeighborsClassifier(60).fit(RNG.normal(size=(1800, 4)), np.arange(1800) % 6)


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def query(count):
    for look in RNG.normal(size=(count, 1, 4)):
        PEER.predict_proba(look)


def looks_of(reports, track):
    """A track's (time, sensor, features), in order of time."""
    return sorted(
        (tick / TICKS_PER_SECOND, sensor, features)
        for sensor, each in reports.items()
        for own in [each[each.track == track]]
        for tick, features in zip(own.measured.tolist(), own.features, strict=True)
    )


def follow(live, looks, read):
    for moment, sensor, features in looks:
        live.observe(sensor, "target", moment, features)
        read(live.estimate("target", moment))
    live.drop("target")


def over_a_query(live, tracks, *names):
    ours = theirs = 0.0
    for looks in tracks:
        ours += seconds(partial(follow, live, looks, attrgetter(*names)))
        theirs += seconds(partial(query, len(looks)))
    return ours / theirs


def main():
    reports = build_world(CLEAN).observe(range(TRACKS), "evaluation").observations.reports
    tracks = [looks_of(reports, track) for track in range(TRACKS)]
    radar = [[look for look in looks if look[1] == "radar"] for looks in tracks]
    broken = [[(t, s, x + 9 * (s == "radar")) for t, s, x in looks] for looks in tracks]
    live = calibrate(CLEAN, jobs=1)
    fading = calibrate(with_values(CLEAN, {"fusion.forgetting": {"half_life": 20}}), jobs=1)
    cases = {
        "three sensors": (live, tracks),
        "one of them alone": (live, radar),
        "three, one of them erratic": (live, broken),
        "three, with a half-life": (fading, tracks),
    }
    readings = {
        "hypotheses": ["hypotheses"],
        "and mass": ["hypotheses", "mass"],
        "every field": [each.name for each in fields(Estimate)],
    }
    print(f"{'a look and an estimate, reading':<32}", *(f"{name:>12}" for name in readings))
    for what, case in cases.items():
        ratios = (over_a_query(*case, *names) for names in readings.values())
        print(f"{what:<32}", *(f"{ratio:12.2f}" for ratio in ratios))

    looks = reports["radar"]
    batch = "radar", looks.track, looks.measured / TICKS_PER_SECOND, looks.features
    ours = seconds(lambda: live.observe_many(*batch))
    fusing = seconds(lambda: [live.estimate(track) for track in range(TRACKS)])
    theirs = seconds(partial(query, len(looks.track)))
    print(f"a look in observe_many: 1/{theirs / ours:.1f}")
    print(f"the same, with an estimate of each target: 1/{theirs / (ours + fusing):.1f}")


if __name__ == "__main__":
    main()
