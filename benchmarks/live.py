"""The processor time of live use, over that of one scikit-learn K-NN query of a like library.

OMP_NUM_THREADS=1 uv run python benchmarks/live.py
"""

import time

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from fusion_sim import calibrate, load_scenario, with_values

LOOKS, TRACK = 600, 60


def seconds_each(work):
    start = time.process_time()
    work()
    return (time.process_time() - start) / LOOKS


def main():
    live = calibrate(with_values(load_scenario("clean"), {"fusion.calibration_runs": 200}), jobs=1)
    rng = np.random.default_rng(0)
    peer = KNeighborsClassifier(60).fit(rng.normal(size=(1800, 4)), np.arange(1800) % 6)
    looks, (targets, times) = rng.normal(size=(LOOKS, 4)), np.divmod(np.arange(LOOKS), TRACK)

    def one_by_one():
        for target, moment, look in zip(targets.tolist(), times.tolist(), looks, strict=True):
            live.observe("radar", target, moment, look)
            live.estimate(target, moment)

    query = seconds_each(lambda: [peer.predict_proba(look[None]) for look in looks])
    batch = seconds_each(lambda: live.observe_many("radar", targets + LOOKS, times, looks))
    print(f"a look and an estimate: {seconds_each(one_by_one) / query:.2f}")
    print(f"a look in observe_many: 1/{query / batch:.1f}")


if __name__ == "__main__":
    main()
