"""The cheapest suite of sensors that meets the requirements: `design`."""

from dataclasses import dataclass, replace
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
from fusion_sim.experiment.scoring.promise import Promise
from fusion_sim.experiment.scoring.requirements import on_requirements
from fusion_sim.experiment.training import runnable
from fusion_sim.parallel.workers import Progress, Workers
from fusion_sim.scenario import Scenario, load_scenario
from fusion_sim.scenario.load import Source
from fusion_sim.world import World, build_world, choices
from fusion_sim.world.simulation import RUNS

MOST_TO_TRY_ALL = 10  # priced sensors
AT_ONCE = 16  # suites that share one pass over the runs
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

    def _about(self) -> str:
        return f"{self.scenario.name!r}, with the best suite {self.best}"


def design(
    scenario: Source,
    strategy: choices.Choice | None = None,
    runs: int | None = None,
    seed: int | None = None,
    *,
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
    seed, jobs, scheduler, checkpoint, resume, progress : as for `compare`.
    """
    loaded = load_scenario(scenario)
    chosen = choices.one_strategy(loaded, strategy)
    if chosen.fuses == "features":
        raise InputError(f"a design fuses the evidence of each suite, which {chosen.name} does not")
    # A joint node for every subset of the sensors would take too long to train.
    chosen = chosen.model_copy(update={"fuses": "evidence"})
    world = build_world(choices.amended(loaded, strategies=[chosen], seed=seed, runs=runs))
    runnable(world, [chosen])
    prices, (first, fresh) = _prices(loaded), _two_sets_of_runs(world)
    identity = {"command": "design"} | identity_of(world, world.scenario, [chosen])
    with (
        Workers(jobs, scheduler, progress) as workers,
        open_checkpoint(checkpoint, resume, identity) as store,
    ):
        contest = _Contest(Bench(world, chosen, workers, store), prices, first)
        if searched := len(prices) > MOST_TO_TRY_ALL:
            Search(prices, contest.shortfalls).run()
        else:
            contest.shortfalls(every_subset(prices))
        best, confirmed = contest.confirm(fresh)
        shown = best or min(contest.ranked(), key=lambda suite: contest.tried[suite].shortfall)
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
    )


class _Contest:
    """The suites that have been tried on the first runs."""

    def __init__(self, bench: Bench, prices: dict[str, float], runs: Integers) -> None:
        self.bench, self.prices, self.runs = bench, prices, runs
        self.tried: dict[Suite, Tried] = {}

    def shortfalls(self, subsets: list[Subset]) -> list[float]:
        names = [sensor.name for sensor in self.bench.world.scenario.sensors]
        suites = [tuple(n for n in names if n in each or n not in self.prices) for each in subsets]
        new = [suite for suite in suites if suite]
        for start in range(0, len(new), AT_ONCE):
            self.bench.workers.progress("Suites", start, len(new))
            some = new[start : start + AT_ONCE]
            for suite, tried in zip(some, self.bench.try_out(some, self.runs), strict=True):
                self.tried[suite] = replace(tried, declarations=pd.DataFrame())
            self.bench.workers.progress("Suites", start + len(some), len(new))
        # With no sensor nothing is declared, so every requirement is missed by all that it asks.
        blind = sum(each.probability for each in self.bench.world.scenario.requirements) + 1e-9
        return [self.tried[suite].shortfall if suite else blind for suite in suites]

    def price(self, suite: Suite) -> float:
        return round(sum(self.prices.get(name, 0) for name in suite), 9)

    def ranked(self) -> list[Suite]:
        """By price, and then the one with the most to spare."""
        return sorted(self.tried, key=lambda s: (self.price(s), -self.tried[s].spare))

    def confirm(self, runs: Integers) -> tuple[Suite | None, dict[Suite, Tried]]:
        """The first to pass again, and those that were given fresh runs up to it."""
        passed = [suite for suite in self.ranked() if self.tried[suite].verdict == "met"]
        confirmed: dict[Suite, Tried] = {}
        for start in range(0, len(passed), CONFIRMED_AT_ONCE):
            some = passed[start : start + CONFIRMED_AT_ONCE]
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
    return prices


def _two_sets_of_runs(world: World) -> tuple[Integers, Integers]:
    """Those that `compare` would make, and as many more; or a replay's episodes, dealt in two."""
    asked = world.scenario.runs
    if world.episodes is None:
        count = asked or RUNS
        if count * len(world.targets) > limits.DESIGN_TARGETS:
            raise InputError(f"runs times targets is past the limit of {limits.DESIGN_TARGETS:,}")
        return np.arange(count), np.arange(count, 2 * count)
    episodes = np.random.default_rng(world.scenario.seed).permutation(
        world.run_numbers(asked and 2 * asked)
    )
    return np.sort(episodes[::2]), np.sort(episodes[1::2])
