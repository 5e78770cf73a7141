"""The cheapest suite, against closed forms and brute force."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml

from fusion_sim import InputError, compare, design, load_scenario
from fusion_sim.experiment.designing import designs
from fusion_sim.experiment.designing.search import Search, every_subset
from fusion_sim.experiment.designing.suites import Bench
from fusion_sim.report import RESULT_FILES
from fusion_sim.report.descriptions.design import reasons, recommendation
from fusion_sim.report.figures.rendering import Gallery
from fusion_sim.report.page.html import page

SENSORS = [{"detection": d, "price": p} for d, p in ((0.18, 1), (0.18, 2), (0.5, 4))]


def test_the_command_names_the_cheapest_and_keeps_names_as_text(spotters, cli, tmp_path):
    scenario = spotters(SENSORS[0] | {"name": "=<b>$x$"}, *SENSORS[1:])
    (tmp_path / "s.yaml").write_text(yaml.safe_dump(scenario))
    out = tmp_path / "out"
    code, said, _ = cli(f"design {tmp_path / 's.yaml'} --runs 300 --jobs 1 --out {out}")
    assert code == 0 and "PASS. Choose =<b>$x$ and s1, at a price of 3." in said
    assert {file.name for file in out.glob("[!.]*")} < RESULT_FILES
    summary = json.loads((out / "summary.json").read_text())
    assert summary["best"] == {"sensors": ["=<b>$x$", "s1"], "price": 3}
    suites = pd.read_csv(out / "suites.csv")
    silent = np.array([0.82, 0.82, 0.82**2, 0.5, 0.41, 0.41, 0.82 * 0.41])
    assert suites["price"].tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert suites["soon_mean"].to_numpy() == pytest.approx(1 - silent**3, abs=0.05)
    assert suites["sensors"][0].startswith("'=") and "<b>" not in (out / "report.html").read_text()
    assert pd.read_csv(out / "declarations.csv")["run"].min() == 300
    assert load_scenario(out / "scenario.yaml").requirements == load_scenario(scenario).requirements


def test_a_lucky_winner_gives_way_to_the_next(spotters, monkeypatch):
    honest = Bench.try_out

    def flattering(self, suites, runs):
        tried = honest(self, suites, runs)
        return [
            replace(t, requirements=t.requirements.assign(verdict="met")) if 0 in runs else t
            for t in tried
        ]

    monkeypatch.setattr(Bench, "try_out", flattering)
    result = design(spotters(SENSORS[0], SENSORS[2]), runs=100, jobs=1)
    assert result.best == ("s1",)
    assert result.suites["confirmation"].tolist() == ["missed", "met", ""]


def test_none_will_do_and_a_search_says_so(spotters, monkeypatch):
    monkeypatch.setattr(designs, "MOST_TO_TRY_ALL", 0)
    result = design(spotters({"detection": 0.05}, {"detection": 0.1, "price": 5}), runs=100, jobs=1)
    assert result.best is None and result.suites["sensors"].tolist() == [("s0",), ("s0", "s1")]
    assert recommendation(result).startswith("FAIL. No suite that was tried")
    assert "At least 60% is needed" in result._repr_html_()
    assert "A cheaper one may exist" in result.notes[-1]


def test_the_search_comes_close_to_brute_force_on_a_tenth_of_the_subsets():
    excess = []
    for rng in map(np.random.default_rng, range(20)):
        prices = dict(zip("abcdefghijkl", rng.uniform(1, 10, 12), strict=True))
        gains = dict(zip(prices, rng.exponential(size=(12, 2)), strict=True))

        def shortfall(subset, gains=gains):
            return np.maximum(4 - sum(gains[name] for name in sorted(subset)), 0).sum()

        def cheapest(subsets, prices=prices):
            return min(sum(map(prices.get, each)) for each in subsets if not shortfall(each))

        search = Search(prices, lambda some: list(map(shortfall, some)))
        search.run()
        assert len(search.known) < 410
        excess.append(cheapest(search.known) / cheapest(every_subset(prices)))
    assert np.mean(excess) < 1.03


def test_it_needs_prices_and_requirements_and_has_limits(spotters):
    for scenario, message in [
        (spotters({}), "give them a `price`"),
        (spotters(*SENSORS, requirements=[]), "needs `requirements`"),
        (spotters(*[{"price": 1}] * 31), "past the limit of 30"),
        (spotters(*SENSORS, runs=10**6), "past the limit of 500,000"),
    ]:
        with pytest.raises(InputError, match=message):
            design(scenario)


def test_a_broken_design_resumes_to_the_same_result(spotters, tmp_path):
    scenario, started = spotters(*SENSORS), []

    def stop_when_confirming(stage, done, total):
        started.append((stage, done))
        if started.count(("Running", 0)) == 2:
            raise KeyboardInterrupt

    options = {"runs": 100, "jobs": 1, "checkpoint": tmp_path}
    with pytest.raises(KeyboardInterrupt):
        design(scenario, progress=stop_when_confirming, **options)
    again, afresh = [], []
    resumed = design(scenario, progress=lambda *step: again.append(step[:2]), **options)
    whole = design(scenario, runs=100, jobs=1, progress=lambda *step: afresh.append(step[:2]))
    assert again.count(("Running", 0)) == afresh.count(("Running", 0)) - 1  # not the first runs
    assert resumed.suites.equals(whole.suites) and resumed.declarations.equals(whole.declarations)
    with pytest.raises(InputError, match="the command changed"):
        compare(scenario, **options)


def test_the_page_has_its_notes_after_the_charts(spotters):
    result = design(spotters(SENSORS[2]), runs=20, jobs=1)
    head, _, body = page(result, Gallery(result)).partition("</header>")
    assert "<code>measures</code>" not in head and 'href="#notes"' in head
    assert body.index("Price against performance") < body.index("<code>measures</code>")


def test_a_suite_that_passes_only_on_the_fresh_runs_is_said_to(spotters):
    passed = design(spotters(SENSORS[2]), runs=60, jobs=1)
    assert passed.best and "must pass twice" not in " ".join(reasons(passed))
    first = passed.suites.assign(verdict="undecided", confirmation="")
    once = replace(passed, best=None, suites=first)
    assert recommendation(once).startswith("NOT PROVEN")
    assert "but not on the first runs" in next(reasons(once))
    never = replace(once, requirements=once.requirements.assign(verdict="undecided"))
    assert "must pass twice" not in " ".join(reasons(never))
