"""Speed, scaling and memory of whole studies, as ratios within one run of this script.

    uv run --group benchmark python benchmarks/study.py [SECTION ...]

Every study is of the bundled `clean` scenario under the default strategy, unless said otherwise.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pyds
import simpy
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from fusion_sim import compare, load_scenario, with_values
from fusion_sim.experiment.evaluation.blocks import Evaluator
from fusion_sim.experiment.scoring.curves import curve_times
from fusion_sim.experiment.training import train
from fusion_sim.parallel.workers import Workers
from fusion_sim.scenario import PRESETS, dump_scenario, filled_in
from fusion_sim.world import build_world

CLEAN = load_scenario("clean")
RUNS = 5000


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def show(what, ratio, detail=""):
    print(f"{what:<58}{ratio:8.2f}  {detail}", flush=True)


def handmade_run(libraries, rng):
    """One run as a user would write it: a SimPy event, a query and K combinations per report."""
    env, everything = simpy.Environment(), frozenset(range(len(CLEAN.classes)))
    truth, fused = rng.choice(CLEAN.classes), [pyds.MassFunction({everything: 1.0})]

    def sensor(mean, search, labels):
        while True:
            yield env.timeout(1)
            distances, rows = search.kneighbors([rng.normal(mean)])
            support = 0.05 * np.exp(-(distances[0] ** 2) / 2)
            masses = (
                pyds.MassFunction({(label,): s, everything: 1 - s})
                for label, s in zip(labels[rows[0]].tolist(), support.tolist(), strict=True)
            )
            fused[0] = fused[0] & reduce(lambda a, b: a & b, masses)

    for each in CLEAN.sensors:
        env.process(sensor(each.features.mean[truth], *libraries[each.name]))
    env.run(until=CLEAN.duration + 0.5)


def throughput():
    world, start = build_world(CLEAN), time.perf_counter()
    result = compare(CLEAN, ["dempster"], RUNS, jobs=1)
    ours = (time.perf_counter() - start) / (RUNS * world.reports_per_run)
    k = {s: each["n_neighbors"] for s, each in result.calibration["dempster"]["sensors"].items()}

    libraries, searches = {}, {"SciPy": 0.0, "scikit-learn": 0.0}
    looks = world.observe(range(200), "evaluation").observations.reports
    for sensor in world.sensors:
        library, queries = world.library(sensor), looks[sensor].features
        search = NearestNeighbors(n_neighbors=k[sensor]).fit(library.features)
        libraries[sensor] = search, library.labels
        brute = NearestNeighbors(n_neighbors=k[sensor], algorithm="brute").fit(library.features)
        searches["SciPy"] += seconds(cKDTree(library.features).query, queries, k[sensor])
        searches["scikit-learn"] += min(seconds(s.kneighbors, queries) for s in (search, brute))
    peer = min(searches, key=searches.get)
    bare = searches[peer] / (200 * world.reports_per_run)
    handmade = seconds(handmade_run, libraries, np.random.default_rng(0)) / world.reports_per_run
    print(f"{1e6 * ours:.1f} µs a report, training and calibration included; K = {k}")
    show("reports per second, over the handmade pipeline's", handmade / ours)
    for fewer in (300, 10):  # the handmade cost grows with K, which users keep small
        for search, _ in libraries.values():
            search.set_params(n_neighbors=fewer)
        few = seconds(handmade_run, libraries, np.random.default_rng(0)) / world.reports_per_run
        show(f"the same, with K = {fewer} in the handmade pipeline", few / ours)
    show("time per report, over the bare neighbour search", ours / bare, peer)


def strategies():
    """Evaluation only, where a large study spends its time; the fastest of three tries."""
    world = build_world(CLEAN)
    own_nodes = ("dempster", "textbook", "oracle", "joint")
    others = [name for name in PRESETS if name not in own_nodes]
    with Workers(1) as workers:
        fits = train(world, list(map(filled_in, ["dempster", *others])), 0, workers).fits
    work, times = world.blocks(range(330)), {}
    for names in [["dempster"], *(["dempster", other] for other in others)] * 3:
        some = {name: fits[name].recogniser for name in names}
        spent = seconds(Evaluator(world, some, "dempster", {}, curve_times(world)).chunk, work)
        times[names[-1]] = min(spent, times.get(names[-1], np.inf))
    for other in others:
        show(f"with {other} too, over the default alone", times[other] / times["dempster"])


def command(scenario, runs):
    """Seconds and peak memory of the whole command, from start-up to the report."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "study.yaml")
        file.write_text(dump_scenario(scenario))
        line = [sys.executable, "-m", "fusion_sim", "compare", file, "--out", Path(folder, "out")]
        line += [f"--runs={runs}", "--jobs=1", "--strategies=dempster"]
        start = time.perf_counter()
        process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"{line} failed")
        return time.perf_counter() - start, usage.ru_maxrss


def cores():
    compare(CLEAN, ["dempster"], 10, jobs=2)  # starts the workers
    one, two = (seconds(compare, CLEAN, ["dempster"], RUNS, jobs=jobs) for jobs in (1, 2))
    show("two workers over one, already started", one / two, f"{two:.1f} s against {one:.1f} s")


def scaling():
    sensors = [
        s.model_copy(update={"name": f"{s.name}{i}"}) for s in CLEAN.sensors for i in range(10)
    ]
    larger = {
        "runs": (CLEAN, 10_000),
        "duration": (with_values(CLEAN, {"duration": 600}), 1000),
        "sensors": (with_values(CLEAN, {"sensors": sensors}), 1000),
        "targets": (with_values(CLEAN, {"targets": [{"name": f"t{i}"} for i in range(10)]}), 1000),
    }
    base_time, base_memory = command(CLEAN, 1000)
    for what, study in larger.items():
        spent, memory = command(*study)
        show(f"time for ten times the {what}", spent / base_time)
        if what == "runs":
            show("peak memory for ten times the runs", memory / base_memory)


def streaming():
    """With few runs, since each is long."""
    long = [with_values(CLEAN, {"duration": d, "fusion.calibration_runs": 4}) for d in (5e3, 5e4)]
    short, ten_times = (command(each, 2)[1] for each in long)
    show("peak memory for ten times the duration, from 5,000 s", ten_times / short)
    even, ragged = (replay(lengths) for lengths in ([40] * 200, [20] * 199 + [4000]))
    show("peak memory with one long episode, over even ones", ragged / even)


def replay(lengths):
    rng, episode = np.random.default_rng(0), np.repeat(np.arange(len(lengths)), lengths)
    table = pd.DataFrame({"episode": episode, "label": episode % 3})
    table["time"] = table.groupby("episode").cumcount()
    table["u"], table["v"] = episode % 3 + rng.normal(size=(2, len(episode)))
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(file := Path(folder, "rows.csv"), index=False)
        data = {"file": str(file), "episode": "episode", "time": "time"}
        sensors = [{"name": name, "columns": name} for name in "uv"]
        return command(load_scenario({"data": data, "sensors": sensors}), len(lengths))[1]


if __name__ == "__main__":
    sections = {each.__name__: each for each in (throughput, strategies, cores, scaling, streaming)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or sections:
            sections[name]()
