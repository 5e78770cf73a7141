"""The cheapest suite of sensors that meets the requirements: `design`."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from decimal import ROUND_DOWN, Context
from os import PathLike

import numpy as np
import pandas as pd

from fusion_sim.core import limits
from fusion_sim.core.arrays import Integers
from fusion_sim.core.errors import InputError
from fusion_sim.experiment.designing.search import Search, Subset, every_subset
from fusion_sim.experiment.designing.suites import Bench, Suite, Tried
from fusion_sim.experiment.display import Pictured
from fusion_sim.experiment.evaluation.checkpoint import identity_of, open_checkpoint
from fusion_sim.experiment.scoring.conditions import WORST
from fusion_sim.experiment.scoring.promise import Promise
from fusion_sim.experiment.scoring.requirements import PER_DAY, on_limit, on_requirements, on_time
from fusion_sim.experiment.scoring.traffic import others_a_day
from fusion_sim.experiment.training import runnable
from fusion_sim.parallel.workers import Progress, Workers
from fusion_sim.scenario import Scenario, load_scenario
from fusion_sim.scenario.load import Source
from fusion_sim.world import World, build_world, choices
from fusion_sim.world.simulation import RUNS

MOST_TO_TRY_ALL = 10  # priced sensors
AT_ONCE = 32  # the most suites that share one pass over the runs
ROWS_AT_ONCE = 4_000_000  # suites times conditions times targets, whose counts are held in memory
CONFIRMED_AT_ONCE = 3
_OF_EACH = (
    "mean",
    "low",
    "high",
    "verdict",
    "false_mean",
    "false_ever",
    "false_share",
    "missed_for",
    *PER_DAY,
    *WORST,
)


@dataclass(frozen=True, repr=False)
class Design(Pictured):
    """Suites against the requirements. Tables of requirements are as `Comparison.requirements`."""

    scenario: Scenario
    strategy: str
    n_runs: int  # to choose on
    n_fresh: int  # to confirm on
    best: Suite | None
    shown: Suite  # the best; or if there is none, the one that came closest
    searched: bool  # so that some suites were not tried
    # By price: sensors (a tuple), price, verdict, confirmation (its verdict on any fresh
    # runs), a few metrics, promise, and for each requirement NAME_mean and the rest of `_OF_EACH`.
    suites: pd.DataFrame
    requirements: pd.DataFrame  # of `shown`, on the fresh runs
    declarations: pd.DataFrame  # likewise
    promise: Promise  # likewise
    notes: tuple[str, ...]
    conditions: pd.DataFrame  # of `shown`, on the fresh runs; as `Comparison.conditions`
    suite_conditions: pd.DataFrame  # `sensors` and the same, for every suite on the first runs
    # By requirement, the risk that would keep its limit on false declarations. It is given where
    # that is below the scenario's, and the limit held back a suite that would be a better answer.
    risks_needed: dict[str, float]

    def _about(self) -> str:
        return f"{self.scenario.name!r}, with the best suite {self.best}"


def design(
    scenario: Source,
    strategy: choices.Choice | None = None,
    runs: int | None = None,
    seed: int | None = None,
    *,
    budget: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint: str | PathLike[str] | None = None,
    resume: bool = True,
    progress: Progress | None = None,
) -> Design:
    """Try subsets of the priced sensors, and name the cheapest that meets every requirement.

    A suite that breaks the risk does not pass. The cheapest of many to pass may only have been
    lucky, so it must pass again on fresh runs. If it does not, the next has its turn.

    Parameters
    ----------
    scenario : as for `run`. It needs `requirements`, and sensors with a `price`.
    strategy : a name or a `Strategy`; by default the scenario's first.
    runs : how many to choose on, and how many fresh ones to confirm on.
    budget : the most that a suite may cost, in place of the scenario's.
    seed, jobs, scheduler, checkpoint, resume, progress : as for `compare`.
    """
    loaded = load_scenario(scenario)
    chosen = choices.one_strategy(loaded, strategy)
    if chosen.fuses == "features":
        raise InputError(f"a design fuses the evidence of each suite, which {chosen.name} does not")
    # A joint node for every subset of the sensors would take too long to train.
    chosen = chosen.model_copy(update={"fuses": "evidence"})
    loaded = choices.amended(loaded, strategies=[chosen], seed=seed, runs=runs, budget=budget)
    world = build_world(loaded)
    runnable(world, [chosen])
    prices, (first, fresh) = _prices(loaded), _two_sets_of_runs(world)
    identity = {"command": "design"} | identity_of(world, world.scenario, [chosen])
    with (
        Workers(jobs, scheduler, progress) as workers,
        open_checkpoint(checkpoint, resume, identity) as store,
    ):
        contest = _Contest(Bench(world, chosen, workers, store), prices, first)
        if searched := len(prices) > MOST_TO_TRY_ALL:
            Search(prices, contest.shortfalls).run(contest.fullest())
        else:
            contest.shortfalls(list(filter(contest.is_affordable, every_subset(prices))))
        best, confirmed = contest.confirm(fresh)
        shown = best or min(contest.ranked(), key=lambda suite: contest.tried[suite].distance)
        final = confirmed.get(shown) or contest.bench.try_out([shown], fresh)[0]
    notes = [*store.notes, *final.notes, *on_requirements(final.requirements)]
    if searched:
        notes.append(
            f"With {len(prices)} priced sensors there are too many suites to try, so this was a "
            f"search of {len(contest.tried):,} of them. A cheaper one may exist."
        )
    return Design(
        scenario=world.scenario,
        strategy=chosen.name,
        n_runs=len(first),
        n_fresh=len(fresh),
        best=best,
        shown=shown,
        searched=searched,
        suites=contest.table(confirmed),
        requirements=final.requirements,
        declarations=final.declarations,
        promise=final.promise,
        notes=tuple(notes),
        conditions=final.conditions,
        suite_conditions=contest.by_condition(),
        risks_needed=contest.risks_needed(best, confirmed),
    )


class _Contest:
    """The suites that have been tried on the first runs."""

    def __init__(self, bench: Bench, prices: dict[str, float], runs: Integers) -> None:
        self.bench, self.prices, self.runs = bench, prices, runs
        self.scenario = bench.world.scenario
        self.tried: dict[Suite, Tried] = {}

    def shortfalls(self, subsets: list[Subset]) -> list[float]:
        names = [sensor.name for sensor in self.scenario.sensors]
        suites = [tuple(n for n in names if n in each or n not in self.prices) for each in subsets]
        new = [suite for suite in suites if suite and self.is_allowed(suite)]
        world = self.bench.world
        rows = (1 + len(world.variants)) * len(self.runs) * len(world.targets)
        at_once = min(max(ROWS_AT_ONCE // rows, 1), AT_ONCE)
        for start in range(0, len(new), at_once):
            self.bench.workers.progress("Suites", start, len(new))
            some = new[start : start + at_once]
            for suite, tried in zip(some, self.bench.try_out(some, self.runs), strict=True):
                self.tried[suite] = replace(tried, declarations=pd.DataFrame())
            self.bench.workers.progress("Suites", start + len(some), len(new))
        # With no sensor nothing is declared, so every requirement is missed by all that it asks.
        blind = sum(each.probability for each in self.scenario.requirements) + 1e-9
        found = {(): blind} | {suite: self.tried[suite].shortfall for suite in new}
        return [found.get(suite, math.inf) for suite in suites]

    def price(self, suite: Collection[str]) -> float:
        return round(math.fsum(self.prices.get(name, 0) for name in suite), 9)

    def is_affordable(self, suite: Collection[str]) -> bool:
        return self.price(suite) <= (self.scenario.budget or math.inf)

    def is_allowed(self, suite: Collection[str]) -> bool:
        """Whether it has at most one of each list of alternatives."""
        return all(len({*names} & {*suite}) <= 1 for names in self.scenario.alternatives)

    def fullest(self) -> Subset:
        """Every priced sensor, but only the first of any alternatives."""
        subset: Subset = frozenset()
        for name in self.prices:
            if self.is_allowed(subset | {name}):
                subset |= {name}
        return subset

    def ranked(self) -> list[Suite]:
        """Those within the budget: by price, and then the one with the most to spare."""
        affordable = filter(self.is_affordable, self.tried)
        return sorted(affordable, key=lambda s: (self.price(s), -self.tried[s].spare))

    def confirm(self, runs: Integers) -> tuple[Suite | None, dict[Suite, Tried]]:
        """The first to pass again, and those that were given fresh runs up to it."""
        passed = [suite for suite in self.ranked() if self.tried[suite].verdict == "met"]
        confirmed: dict[Suite, Tried] = {}
        # The cheapest mostly passes again, so it goes alone.
        rest = [passed[i : i + CONFIRMED_AT_ONCE] for i in range(1, len(passed), CONFIRMED_AT_ONCE)]
        for some in filter(None, [passed[:1], *rest]):
            for suite, tried in zip(some, self.bench.try_out(some, runs), strict=True):
                confirmed[suite] = tried
                if tried.verdict == "met":
                    return suite, confirmed
        return None, confirmed

    def table(self, confirmed: dict[Suite, Tried]) -> pd.DataFrame:
        rows = []
        for suite in self.ranked():
            tried = self.tried[suite]
            again = confirmed[suite].verdict if suite in confirmed else ""
            row = {"sensors": suite, "price": self.price(suite), "verdict": tried.verdict}
            row |= {"confirmation": again, **tried.metrics, "promise": tried.promise.verdict}
            for each in tried.requirements.to_dict("records"):
                row |= {f"{each['requirement']}_{key}": each[key] for key in _OF_EACH}
            rows.append(row)
        return pd.DataFrame(rows)

    def by_condition(self) -> pd.DataFrame:
        tables = {suite: self.tried[suite].conditions.to_dict("records") for suite in self.ranked()}
        return pd.DataFrame([{"sensors": s} | row for s, rows in tables.items() for row in rows])

    def risks_needed(self, best: Suite | None, confirmed: dict[Suite, Tried]) -> dict[str, float]:
        """A false declaration loses the true class, so a day has at most risk × others of them."""
        held_back = {
            row["requirement"]
            for suite, tried in (self.tried | confirmed).items()
            if self.is_affordable(suite) and (not best or self.price(suite) < self.price(best))
            for row in tried.requirements.to_dict("records")
            if on_time(row) != "missed" and on_limit(row) != "met"
        }
        worlds = [self.bench.world, *(each.world for each in self.bench.world.variants.values())]
        risks = {}
        for each in self.scenario.requirements:
            if each.name in held_back and each.false_per_day:
                others = max(sum(others_a_day(w.scenario, each).values()) for w in worlds)
                risks[each.name] = _rounded_down(each.false_per_day / others)
        return {name: risk for name, risk in risks.items() if risk < self.scenario.fusion.risk}


def _rounded_down(value: float) -> float:
    """To two significant digits.

    >>> _rounded_down(1 / 600), _rounded_down(0.01)
    (0.0016, 0.01)
    """
    return float(Context(prec=2, rounding=ROUND_DOWN).create_decimal(f"{value:.12g}"))


def _prices(scenario: Scenario) -> dict[str, float]:
    prices = {sensor.name: sensor.price for sensor in scenario.sensors if sensor.price is not None}
    if not scenario.requirements:
        raise InputError("a design needs `requirements` in the scenario, to say what must be met")
    if not prices:
        raise InputError("a design needs sensors to choose among; give them a `price`")
    if len(prices) > limits.PRICED_SENSORS:
        raise InputError(
            f"{len(prices)} priced sensors are past the limit of {limits.PRICED_SENSORS}"
        )
    cheapest = min(sensor.price or 0 for sensor in scenario.sensors)
    if cheapest > (scenario.budget or math.inf):
        raise InputError(f"no sensor is within the budget: the cheapest costs {cheapest:,.10g}")
    return prices


def _two_sets_of_runs(world: World) -> tuple[Integers, Integers]:
    """To choose on, and to confirm on. On real data they share no row of the table."""
    asked = world.scenario.runs
    if world.episodes is None:
        count = asked or RUNS
        if count * len(world.targets) > limits.DESIGN_TARGETS:
            raise InputError(f"runs times targets is past the limit of {limits.DESIGN_TARGETS:,}")
        if world.folds is None:
            return np.arange(count), np.arange(count, 2 * count)
        # Runs draw the rows of one fold each, in turn. Every other fold is kept to confirm on.
        runs = np.arange(count * world.n_folds)
        is_kept = np.array([world.fold_of(run) % 2 == 1 for run in runs.tolist()])
        return runs[~is_kept][:count], runs[is_kept][:count]
    episodes = np.random.default_rng(world.scenario.seed).permutation(
        world.run_numbers(asked and 2 * asked)
    )
    return np.sort(episodes[::2]), np.sort(episodes[1::2])
