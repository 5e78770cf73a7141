"""Every number, verdict and action means what its reader takes it to mean, on seeded cases."""

import io
import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from scipy import stats

from fusion_sim import (
    Frame,
    InputError,
    Mass,
    Strategy,
    compare,
    design,
    load_scenario,
    run,
    save,
    show,
    sweep_result,
)
from fusion_sim.core import extensions
from fusion_sim.experiment import METRICS
from fusion_sim.experiment.designing.designs import _two_sets_of_runs
from fusion_sim.experiment.evaluation.plan import Plan
from fusion_sim.experiment.scoring import samples
from fusion_sim.experiment.scoring.intervals import excludes_zero, interval, paired
from fusion_sim.experiment.scoring.samples import Origins, Sample
from fusion_sim.fusion.set_rules import Calibrated
from fusion_sim.recogniser.ablation import CASES
from fusion_sim.recogniser.decision import UNDECIDED, Decider
from fusion_sim.report import story
from fusion_sim.report.descriptions.design import recommendation
from fusion_sim.world import build_world
from fusion_sim.world.duplicates import originals

ACCURACY = METRICS["accuracy"]
FIXED_NODE = {"parameters": {"n_neighbors": 5, "alpha": 0.5, "gamma": 1.0}}
PLAIN = {"name": "plain", "preset": "bayes", "correction": "none"}


def shown(result):
    console = Console(file=io.StringIO(), width=500)
    show(result, console)
    return console.file.getvalue()


def on_table(folder, table, data=None, **keys):
    """A scenario with a sensor for each of the table's columns x and y."""
    table.to_csv(folder / "table.csv", index=False)
    sensors = [{"name": name, "columns": [name], "node": FIXED_NODE} for name in "xy"]
    fusion = {"calibration_runs": 50}
    data = {"file": str(folder / "table.csv")} | (data or {})
    return {"data": data, "sensors": sensors, "fusion": fusion} | keys


def rows_of_two_classes(rng, rows, apart=1.0):
    label = np.arange(rows) % 2
    x, y = apart * label + rng.normal(size=(2, rows))
    return pd.DataFrame({"x": x, "y": y, "label": np.array(["a", "b"])[label]})


def declaring(rng, **keys):
    """Three classes, and two sensors that declare them with a random skill."""
    sensors = [{"name": name, "confusion": rng.uniform(0.55, 0.85)} for name in ("eye", "ear")]
    return {
        "seed": int(rng.integers(1000)),
        "duration": 8,
        "classes": ["a", "b", "c"],
        "sensors": sensors,
        "fusion": {"calibration_runs": 300},
        "strategies": [PLAIN],
    } | keys


class TestCopiesOfRows:
    @pytest.mark.parametrize("seed", range(4))
    def test_no_copy_of_a_held_out_row_is_learned(self, tmp_path, seed):
        rng = np.random.default_rng(seed)
        rows = rows_of_two_classes(rng, 120).round(int(rng.integers(3, 7)))
        table = pd.concat([rows, rows.sample(300, replace=True, random_state=seed)])
        folds = build_world(load_scenario(on_table(tmp_path, table, duration=1))).folds
        assert folds.copies == 300
        assert (table.assign(fold=folds.of_row).groupby(["x", "y"])["fold"].nunique() == 1).all()

    @pytest.mark.parametrize("seed", range(4))
    def test_rows_that_are_equal_by_chance_or_at_rest_all_count(self, tmp_path, seed):
        rng = np.random.default_rng(seed)
        coarse = rows_of_two_classes(rng, 2000)
        coarse["y"] = coarse["x"] + 0.3 * coarse["y"]
        coarse = coarse.round(seed % 2)
        at_rest = rows_of_two_classes(rng, 200)
        at_rest.loc[:120:2, ["x", "y"]] = -9.0
        for table, most in ((coarse, 10), (at_rest, 0)):
            world = build_world(load_scenario(on_table(tmp_path, table, duration=1)))
            assert world.folds.copies <= most

    @pytest.mark.parametrize(("columns", "levels"), [(10, 2), (4, 5), (2, 40)])
    @pytest.mark.parametrize("oversampled", ["thrice", "one class at random", "not"])
    def test_coarse_rows_are_copies_only_if_chance_cannot_explain_so_many(
        self, columns, levels, oversampled
    ):
        rng = np.random.default_rng(0)
        features, labels = 1.0 * rng.integers(levels, size=(200, columns)), np.arange(200) % 2
        more = {
            "thrice": np.tile(np.arange(200), 2),
            "one class at random": 2 * rng.integers(100, size=300),
            "not": np.arange(0),
        }[oversampled]
        rows = np.r_[np.arange(200), more]
        found = originals(SimpleNamespace(features={"s": features[rows]}, labels=labels[rows]), 5)
        assert (found[200:] == found[more]).all()
        assert len(set(found)) >= (198 if oversampled == "not" else 175)

    @pytest.mark.parametrize("rows", [200, 5000])
    def test_coarse_columns_that_go_together_are_not_taken_for_oversampling(self, rows):
        rng = np.random.default_rng(0)
        features = (2 * rng.normal(size=(rows, 1)) + 0.3 * rng.normal(size=(rows, 3))).round()
        found = originals(SimpleNamespace(features={"s": features}, labels=np.arange(rows) % 2), 5)
        assert len(set(found)) >= 0.98 * rows

    def test_oversampled_noise_scores_as_chance(self, tmp_path):
        noise = rows_of_two_classes(np.random.default_rng(0), 200, apart=0)
        scenario = on_table(tmp_path, pd.concat([noise] * 3), {"folds": 2}, duration=1)
        scenario["sensors"] = [{"name": "s", "columns": ["x", "y"], "node": FIXED_NODE}]
        result = compare(scenario, ["textbook"], 600, jobs=1)
        accuracy = result.metrics.set_index("metric").loc["accuracy"]
        assert accuracy["low"] < 0.5 < accuracy["high"] < 0.65 and result.n_units <= 200


def drawn_runs(folder, rows, looks, runs, groups=0):
    """The sample of a real study's runs, and how often each drew each row of its table."""
    table = rows_of_two_classes(np.random.default_rng(0), rows)
    data = {"group": "person"} if groups else {}
    table["person"] = np.arange(rows) // 2 % max(groups, 1)
    world = build_world(load_scenario(on_table(folder, table, data, duration=looks)))
    numbers = np.arange(runs)
    sample = Origins(world, Plan(world, [], numbers).blocks).sample(numbers, numbers)
    return sample, sample.draws.counts, table["person"].to_numpy()


@pytest.fixture
def nothing_is_learned(monkeypatch):
    """For made-up scores, in which the data have only the role of being tested."""
    monkeypatch.setattr(samples, "ROLES", 1)


class TestIntervals:
    def test_the_rows_that_are_counted_are_those_that_the_runs_showed(self, tmp_path):
        table = rows_of_two_classes(np.random.default_rng(0), 60)
        targets = [{"name": "t", "changes": [{"time": 3}]}, {"name": "u", "appears": 2.5}]
        scenario = on_table(tmp_path, table, duration=6, targets=targets)
        scenario["sensors"] = scenario["sensors"][:1]
        world, runs = build_world(load_scenario(scenario)), np.array([1, 6, 11])
        reports = world.observe(runs, "evaluation", 1).observations.reports["x"]
        tracks = (2 * runs[:, None] + [0, 1]).ravel()
        counts = Origins(world, [runs]).sample(tracks // 2, tracks).draws.counts
        shown_sums = np.bincount(reports.track, reports.features[:, 0])
        assert counts @ table["x"].to_numpy() == pytest.approx(shown_sums)

    @pytest.mark.usefixtures("nothing_is_learned")
    def test_more_runs_bring_no_more_than_the_rows_allow(self, tmp_path):
        sample, counts, _ = drawn_runs(tmp_path, rows=150, looks=1, runs=10_000)
        equal = np.ones(10_000)
        right = counts @ (np.arange(150) >= 15)
        _, low, high = interval(sample.mean(right, equal), ACCURACY)
        wilson = stats.binomtest(135, 150).proportion_ci(method="wilson")
        assert 0.9 < (high - low) / (wilson.high - wilson.low) < 1.3  # the folds differ a little
        assert interval(sample.mean(equal, equal), ACCURACY)[1] < 0.98
        for rows, differs in ((3, False), (12, True)):
            better_on_a_few = counts @ (np.arange(150) < rows)
            assert excludes_zero(paired(sample.mean(better_on_a_few, equal), ACCURACY)) == differs

    @pytest.mark.statistical
    @pytest.mark.usefixtures("nothing_is_learned")
    @pytest.mark.parametrize("runs", [100, 1000, 8000])
    @pytest.mark.parametrize(("looks", "groups"), [(1, 0), (5, 0), (20, 0), (1, 15), (10, 15)])
    def test_coverage_and_false_differences_at_any_number_of_runs(
        self, tmp_path, looks, groups, runs
    ):
        """Each study gives the rows new scores for two equally good rules. A run sums its looks."""
        sample, counts, person = drawn_runs(tmp_path, 300, looks, runs, groups)
        rng, equal, studies = np.random.default_rng(1), np.ones(runs), 300
        shift = 0.7 / looks**0.5
        found = []
        for _ in range(studies):
            scores = shift + rng.normal(size=(2, 300))
            if groups:
                scores += 0.5 * rng.normal(size=(2, groups))[:, person]
            one, other = (1.0 * (counts @ each > 0) for each in scores)
            difference = paired(sample.mean(one - other, equal), ACCURACY)
            found.append((*interval(sample.mean(one, equal), ACCURACY), excludes_zero(difference)))
        mean, low, high, called_different = np.transpose(found)
        assert np.mean((low <= mean.mean()) & (mean.mean() <= high)) >= 0.91
        assert 0.01 <= called_different.mean() <= 0.08
        assert np.mean(high - low) < 1.35 * 2 * 1.96 * mean.std()

    @pytest.mark.statistical
    @pytest.mark.usefixtures("nothing_is_learned")
    @pytest.mark.parametrize("people", [5, 12, 40])
    def test_episodes_of_one_person_count_as_one_person(self, people):
        rng, covered, called_different = np.random.default_rng(2), [], []
        for _ in range(1000):
            person = np.repeat(np.arange(people), rng.integers(10, 40, people))
            sample, equal = Sample(np.arange(len(person)), person), np.ones(len(person))
            one, other = 1.0 * (
                rng.random((2, len(person))) < rng.beta(4, 1, (2, people))[:, person]
            )
            _, low, high = interval(sample.mean(one, equal), ACCURACY)
            covered.append(low <= 0.8 <= high)
            called_different.append(
                excludes_zero(paired(sample.mean(one - other, equal), ACCURACY))
            )
        assert np.mean(covered) >= 0.92 and 0.02 <= np.mean(called_different) <= 0.07

    @pytest.mark.statistical
    @pytest.mark.parametrize("runs", ["drawn", "replayed"])
    def test_equally_good_sensors_are_seldom_called_different_once_trained(self, tmp_path, runs):
        strategies = [Strategy(name=name, preset="textbook", sensors=[name]) for name in "xy"]
        called_different = 0
        for seed in range(30):
            table = rows_of_two_classes(np.random.default_rng(seed), 240, apart=0.7)
            if runs == "drawn":
                scenario = on_table(tmp_path, table, {"folds": 3}, duration=4, runs=1500)
            else:
                table = table.assign(take=table.index % 60, time=table.index // 60)
                scenario = on_table(
                    tmp_path, table, {"folds": 3, "episode": "take", "time": "time"}
                )
            differences = compare(scenario, strategies, jobs=1).differences
            called_different += not differences.set_index("metric")["within_noise"]["accuracy"]
        assert called_different <= stats.binom.ppf(0.95, 30, 0.05)

    @pytest.mark.statistical
    @pytest.mark.parametrize("risk", [0.05, 0.2])
    def test_the_luck_of_calibration_is_not_called_a_difference_in_time(self, tmp_path, risk):
        """With no allowance for the margins, about 30% of these pairs are called different."""
        names, called_different = list("uvwxyz"), []
        for seed in range(100, 112):
            rng, take = np.random.default_rng(seed), np.arange(120).repeat(20)
            table = pd.DataFrame({name: take % 2 + rng.normal(size=2400) for name in names})
            table = table.assign(label=take % 2, take=take, time=np.arange(2400) % 20)
            scenario = on_table(tmp_path, table, {"episode": "take", "time": "time"}) | {
                "sensors": [{"name": n, "columns": [n], "node": "gaussian_bayes"} for n in names],
                "strategies": [{"name": name, "sensors": [name]} for name in names],
                "fusion": {"risk": risk},
            }
            times = compare(scenario, jobs=1).differences.query("metric == 'time_to_single'")
            called_different.extend(~times["within_noise"])
        assert np.mean(called_different) <= 0.12

    def test_only_differences_in_the_set_allow_for_the_margins(self, tmp_path):
        table = rows_of_two_classes(np.random.default_rng(0), 600)
        table = table.assign(take=table.index % 60, time=table.index // 60)
        scenario = on_table(tmp_path, table, {"episode": "take", "time": "time", "folds": 2})
        strategies = [PLAIN | {"name": name, "sensors": [name]} for name in "xy"]
        result = compare(scenario | {"strategies": strategies}, jobs=1)
        runs, found = result.runs.set_index(["strategy", "run"]), result.differences
        for metric, times in (("brier", 2), ("time_to_single", 9.76)):
            plain = stats.ttest_rel(runs[metric]["x"], runs[metric]["y"]).confidence_interval()
            (row,) = found[found["metric"] == metric].itertuples()
            assert row.high - row.low == pytest.approx(np.ptp(plain) * times**0.5, rel=1e-3)

    def test_a_replay_counts_its_people_and_names_them(self, tmp_path):
        rng = np.random.default_rng(3)
        table = rows_of_two_classes(rng, 6 * 20, apart=3)
        table = table.assign(take=table.index, person=[f"p{n}" for n in table.index // 20], time=0)
        odd = table["person"] == "p0"
        table.loc[odd, ["x", "y"]] = 3 - table.loc[odd, ["x", "y"]]
        data = {"episode": "take", "time": "time", "group": "person", "folds": 3}
        result = compare(on_table(tmp_path, table, data), ["textbook"], jobs=1)
        runs, accuracy = result.runs, result.metrics.set_index("metric").loc["accuracy"]
        assert runs["group"].tolist() == [f"p{int(take) // 20}" for take in runs["episode"]]
        assert runs.groupby("group")["fold"].nunique().max() == 1 and runs["fold"].nunique() == 3
        by_person = stats.ttest_1samp(runs.groupby("group")["accuracy"].mean(), 0)
        width = np.ptp(by_person.confidence_interval())
        assert 0.7 * width < accuracy["high"] - accuracy["low"] < 1.5 * width
        band = result.curves.query("metric == 'accuracy'").iloc[-1]
        assert band["high"] - band["low"] > 0.5 * width
        assert "120 runs on 6 groups" in shown(result)


class TestTheRanking:
    @pytest.mark.parametrize("seed", range(3))
    def test_promises_come_first_and_the_leader_is_paired_with_the_runner_up(self, seed):
        rng = np.random.default_rng(seed)
        twins = [PLAIN | {"name": name} for name in ("one", "twin")]
        slow = PLAIN | {"name": "slow", "sensors": ["ear"]}
        result = compare(declaring(rng, strategies=[slow, *twins, "textbook"]), runs=400, jobs=1)
        verdicts = result.promise.set_index("strategy")["verdict"][list(result.ranking)]
        assert verdicts.map(["kept", "unproven", "broken"].index).is_monotonic_increasing
        lead, times = result.lead, result.runs.pivot(index="run", columns="strategy")
        assert (lead.leader, lead.runner_up) == result.ranking[:2]
        gap = times["time_to_single"][lead.leader] - times["time_to_single"][lead.runner_up]
        assert lead.mean == pytest.approx(gap.mean())
        if lead.leader == "one":
            assert "ranks first, within the noise of twin" in shown(result)
        else:
            assert f"ahead of {lead.runner_up} only" in shown(result) or not lead.within_noise

    def test_where_few_groups_prove_nothing_a_reckless_strategy_does_not_win(self, tmp_path):
        table = rows_of_two_classes(np.random.default_rng(0), 600, apart=0.5)
        table = table.assign(take=table.index % 60, time=table.index // 60)
        table["person"] = table["take"] // 30
        data = {"episode": "take", "time": "time", "group": "person", "folds": 2}
        careful = Strategy(name="careful", preset="textbook", set_rule="calibrated")
        result = compare(on_table(tmp_path, table, data), ["textbook", careful], jobs=1)
        assert set(result.promise["verdict"]) == {"unproven"} and result.lead.mean > 0
        assert result.ranking == ("careful", "textbook")

    def test_the_worst_runs_begin_with_those_that_lost_the_true_class(self):
        result = compare(declaring(np.random.default_rng(0)), runs=200, jobs=1)
        lost = result.runs.query("true_class_lost == 1")["run"]
        assert 0 < len(lost) <= len(result.worst)
        assert set(result.worst["run"][: len(lost)]) == set(lost)

    def test_a_time_that_is_a_lower_bound_comes_with_the_share_that_never_had_one_class(self):
        result = compare(declaring(np.random.default_rng(0), duration=2), runs=100, jobs=1)
        never = result.runs["never_single"].mean()
        assert never > 0 and f"(never, for {never:.1%} of targets)" in shown(result)

    def test_a_sweep_marks_its_lower_bounds(self):
        scenario = declaring(np.random.default_rng(0))
        table = sweep_result(scenario, {"duration": [2, 60]}, runs=30, jobs=1).table
        marked = table[table["lower_bound"]]
        assert marked[["duration", "metric"]].to_numpy().tolist() == [[2, "time_to_single"]]

    def test_each_way_of_weighing_a_sensor_is_reported(self, tmp_path):
        result = compare(declaring(np.random.default_rng(0)), runs=30, jobs=1)
        save(result, tmp_path, figure_formats=())
        assert set(result.sensors["case"]) == set(CASES)
        assert (tmp_path / "comparison.md").read_text().count("sensor is worth") >= len(CASES)


class TestRequirements:
    @pytest.mark.parametrize("seed", [1, 2])
    def test_false_declarations_are_all_that_were_ever_made(self, seed):
        asked = [{"name": "k", "declare": "a", "within": 4, "probability": 0.3}]
        scenario = declaring(np.random.default_rng(seed), requirements=asked)
        result = compare(scenario, ["textbook"], 150, jobs=1, timelines=True)
        others = result.timelines[result.timelines["class"] != "a"]
        declared = others.groupby(["run", "time"])["in_set"].sum().eq(0).groupby("run").any()
        is_other = result.runs.set_index("run")["truth"] != "a"
        (row,) = result.requirements.to_dict("records")
        assert row["false_ever"] == pytest.approx(declared[is_other].mean())
        assert row["false_share"] == pytest.approx(is_other[declared].mean())
        assert row["false_ever"] > row["false_mean"]
        assert shown(result).split("\n\n")[1].startswith("textbook meets k")
        swept = sweep_result(scenario, {"duration": [8]}, ["textbook"], 150, jobs=1).table
        means = swept.set_index("metric")["mean"]
        assert (means["false_ever:k"], means["false_share:k"]) == (
            row["false_ever"],
            row["false_share"],
        )

    def test_a_suite_that_breaks_the_risk_does_not_pass(self):
        liar = {"name": "liar", "price": 1, "faults": [{"kind": "spoof", "as": "a"}]}
        sensors = [each | {"confusion": 0.9} for each in (liar, {"name": "good", "price": 10})]
        asked = [{"name": "k", "declare": "a", "within": 8, "probability": 0.8}]
        scenario = declaring(np.random.default_rng(0), sensors=sensors, requirements=asked)
        result = design(scenario, runs=200, jobs=1)
        cheapest = result.suites.iloc[0]
        assert (cheapest["k_verdict"], cheapest["promise"]) == ("met", "broken")
        assert result.best == ("good",) and "breaking the risk: liar" in shown(result)

    def test_a_suite_that_breaks_the_risk_for_a_rare_class_is_said_to(self):
        fault = {"kind": "spoof", "as": "a", "classes": ["c"]}
        sensors = [{"name": "liar", "price": 1, "faults": [fault]}, {"name": "good", "price": 10}]
        scenario = declaring(
            np.random.default_rng(0),
            sensors=[each | {"confusion": 0.97} for each in sensors],
            priors={"a": 25, "b": 25, "c": 1},
            requirements=[{"name": "k", "declare": "a", "within": 8, "probability": 0.8}],
        )
        scenario["fusion"] |= {"risk": 0.1}
        said = shown(design(scenario, runs=400, jobs=1))
        assert "lost overall, but too many of some class" in said

    def test_a_class_that_misses_the_requirement_is_in_the_verdict(self):
        blind = {"a": {"a": 1}, "b": {"c": 1}, "c": {"c": 1}}
        scenario = declaring(
            np.random.default_rng(0),
            sensors=[
                {"name": "blind", "price": 1, "confusion": blind},
                {"name": "good", "price": 10, "confusion": 0.9},
            ],
            categories={"hostile": ["a", "b"]},
            priors={"a": 15, "b": 1, "c": 5},
            requirements=[{"name": "k", "declare": "hostile", "within": 8, "probability": 0.8}],
        )
        said = recommendation(design(scenario, runs=300, jobs=1))
        assert "it misses k for b" in said and "choose good" in said

    def test_a_suite_is_confirmed_on_rows_that_did_not_choose_it(self, tmp_path):
        table = rows_of_two_classes(np.random.default_rng(0), 100)
        world = build_world(load_scenario(on_table(tmp_path, table, duration=4, runs=200)))
        drawn = []
        for runs in _two_sets_of_runs(world):
            sample = Origins(world, Plan(world, [], runs).blocks).sample(runs, runs)
            drawn.append(set(sample.draws.counts.indices))
            assert len(runs) == 200
        assert not drawn[0] & drawn[1] and len(drawn[0] | drawn[1]) == 100

    def test_the_story_tells_of_a_declaration_that_was_withdrawn(self):
        asked = [{"name": "k", "declare": "a", "within": 8, "probability": 0.5}]
        scenario = declaring(np.random.default_rng(1), requirements=asked)
        table = compare(scenario, ["textbook"], 200, jobs=1).declarations
        number = int(table[table["false"] & ~table["in_time"]]["run"].iloc[0])
        result = run(scenario, "textbook", number=number, jobs=1)
        lines, _ = story.story(result, result.timelines[0], limit=6)
        told = " / ".join(line.text for line in lines)
        assert "declared a, which is wrong" in told and "no longer declared a" in told
        assert "falsely declared target" in shown(result)


class TestActions:
    @pytest.mark.parametrize("seed", range(5))
    def test_only_stated_costs_overrule_the_set_and_then_they_say_so(self, seed):
        rng = np.random.default_rng(seed)
        priors = dict(zip("abc", rng.permutation([1.0, 10, 1000]).tolist(), strict=True))
        alone, costed = (
            Decider.of(load_scenario(declaring(rng, priors=priors, **keys)))
            for keys in ({}, {"costs": {"wrong": 2}})
        )
        overruled = 0
        for likelihoods in rng.dirichlet([0.5] * 3, 40):
            mass = Mass.from_singletons(Frame(list("abc")), np.append(likelihoods, 0))
            chances = dict(zip("abc", likelihoods * list(priors.values()), strict=True))
            kept = [name for name, own in zip("abc", likelihoods, strict=True) if own > 0.1]
            assert alone.decision(mass, kept, answerable=True) == max(kept, key=chances.get)
            decision = costed.decision(mass, kept, answerable=True)
            assert decision == max("abc", key=chances.get)
            assert decision.overrules == (decision not in kept) == ("costs" in decision.reason)
            overruled += decision.overrules
            for decider in (alone, costed):
                assert decider.decision(mass, kept, answerable=False) == UNDECIDED
        assert overruled

    def test_a_comparison_shows_costs_only_if_they_are_stated(self):
        scenario = declaring(np.random.default_rng(0), priors={"a": 1, "b": 1, "c": 3000})
        scenario["targets"] = [{"name": "t", "class": "a"}]
        alone = compare(scenario, runs=100, jobs=1, timelines=True)
        last = alone.timelines.query("time == 8").set_index(["run", "class"])["in_set"]

        def outside_the_set(runs):
            return last.reindex(zip(runs["run"], runs["action"], strict=True)).to_numpy() == 0

        assert not outside_the_set(alone.runs).any()
        assert "cost" not in alone.runs and "Cost" not in shown(alone)
        costed = compare(scenario | {"costs": {"wrong": 1}}, runs=100, jobs=1)
        assert (costed.runs["overruled"] == outside_the_set(costed.runs)).all()
        assert "names a class that the set has ruled out" in shown(costed)

    def test_an_unknown_or_unseen_target_gets_no_class(self):
        features = {"mean": {"bird": 3, "drone": 0, "missile": 12}}
        sensor = {"name": "s", "library": 60, "node": FIXED_NODE, "features": features}
        scenario = {
            "duration": 6,
            "classes": ["bird", "drone"],
            "unknown_classes": ["missile"],
            "targets": [
                {"name": "stranger", "class": "missile", "position": [1, 0]},
                {"name": "unseen", "position": [500, 0]},
            ],
            "sensors": [sensor | {"range": 10}],
            "costs": {"wrong": 1},
            "fusion": {"calibration_runs": 300},
            "requirements": [{"name": "k", "declare": "bird", "within": 5, "probability": 0.9}],
        }
        result = compare(scenario, ["dempster"], 40, jobs=1)
        assert set(result.runs["action"]) == {UNDECIDED}
        assert not result.declarations["in_time"].any()


class TestChangesOfClass:
    @pytest.fixture(scope="class")
    @staticmethod
    def comparison():
        targets = [{"name": "t", "changes": [{"time": 6.5}]}, {"name": "u"}]
        scenario = declaring(np.random.default_rng(0), duration=14, targets=targets)
        scenario["fusion"] |= {"grace": 3}
        return compare(scenario, ["textbook_pcr5", "textbook"], 60, jobs=1, timelines=True)

    def test_a_run_loses_a_class_only_outside_the_grace(self, comparison):
        runs = comparison.runs.groupby(["strategy", "run"]).max(numeric_only=True)
        assert runs["any_lost"].equals(runs["lost_after_grace"])
        assert runs["any_lost"].mean() < runs["true_class_lost"].mean()

    def test_false_switches_are_those_of_the_timeline(self, comparison):
        own = comparison.timelines.query("strategy == 'textbook'")
        counted = comparison.runs.query("strategy == 'textbook'").set_index(["run", "target"])
        for key, track in own.groupby(["run", "target"], observed=True):
            values = track["plausibility"].to_numpy().reshape(-1, 3)
            untied = np.isclose(values, values.max(axis=1, keepdims=True), 1e-9, 0).sum(axis=1) == 1
            leader, truth = values.argmax(axis=1)[untied], track["truth"].cat.codes[::3][untied]
            switches = (np.diff(leader) != 0) & (leader != truth.to_numpy())[1:]
            assert counted["false_switches"][key] == switches.sum()
        assert counted["false_switches"].sum() > 0

    def test_the_headline_is_accuracy_over_time(self, comparison):
        assert comparison.lead.metric == "step_accuracy"
        answer = shown(comparison).split("\n\n")[1]
        assert all(each in answer for each in ("of the time", "follows a change", "false switches"))

    @pytest.mark.parametrize("pause", [0, 5, 40])
    def test_an_unlabelled_pause_is_no_time_to_an_answer(self, tmp_path, pause):
        """The sensors hear nothing for three labelled seconds of each stretch, around a pause."""
        rng, stretch = np.random.default_rng(0), [1, 1] + [0] * pause + [1] * 6
        rows = [
            (day, "ab"[part % 2] if is_labelled else "", step >= 3 + pause)
            for day in range(4)
            for part in range(4)
            for step, is_labelled in enumerate(stretch + [0] * pause)
        ]
        table = pd.DataFrame(rows, columns=["day", "label", "heard"])
        table["time"] = table.groupby("day").cumcount()
        heard = table.pop("heard") & (table["label"] != "")
        for column in "xy":
            table[column] = (20 * (table["label"] == "b") + rng.normal(size=len(table))).where(
                heard
            )
        scenario = on_table(tmp_path, table, {"episode": "day", "time": "time", "folds": 2})
        scenario["fusion"] |= {"period": 1}
        forgetful = Strategy(name="quick", preset="textbook", forgetting={"window": 1})
        runs = compare(scenario, [forgetful], jobs=1).runs
        assert runs["time_to_single"].tolist() == [3] * 16
        assert runs["change_delay"].dropna().tolist() == [3] * 12


@pytest.mark.parametrize("name", ["report.html", "summary.json", "timeline.csv"])
def test_save_keeps_a_file_of_the_users_as_the_commands_do(tmp_path, name):
    result = run(declaring(np.random.default_rng(0)), jobs=1)
    (tmp_path / name).write_text('"mine"')
    with pytest.raises(InputError, match=name):
        save(result, tmp_path, figure_formats=())
    assert [json.loads(path.read_text()) for path in tmp_path.iterdir()] == ["mine"]


def test_a_run_shows_thresholds_only_if_its_gaps_are_judged_by_them(monkeypatch):
    class EachAlone(Calibrated):
        def views(self, sensors):
            return [(sensor,) for sensor in sensors]

    monkeypatch.setitem(extensions._registered, "set_rule", {"each_alone": EachAlone})
    scenario = declaring(np.random.default_rng(0))
    assert run(scenario, jobs=1).thresholds.shape == (3,)
    assert run(scenario, Strategy(**PLAIN, set_rule="each_alone"), jobs=1).thresholds is None
