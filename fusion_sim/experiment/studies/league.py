"""The same strategies on several scenarios: their accuracies, and their ranks over all of them."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from fusion_sim.core.errors import InputError
from fusion_sim.core.problems import listed, quoted
from fusion_sim.experiment.display import Pictured
from fusion_sim.experiment.results import Comparison
from fusion_sim.experiment.scoring.significance import critical_difference, friedman, ranks
from fusion_sim.scenario import Scenario, Strategy, filled_in
from fusion_sim.world import choices


@dataclass(frozen=True, repr=False)
class League(Pictured):
    """What `compare` makes of several scenarios. Strategies are ranked by accuracy in each."""

    comparisons: dict[str, Comparison]  # by the scenario's name
    # scenario, strategy, mean, low, high, deviation and rank, of the accuracy
    table: pd.DataFrame
    mean_ranks: pd.Series  # by strategy, best first, for those that ran on every scenario
    critical_difference: float  # Nemenyi's, at 5%: mean ranks that are further apart really differ
    p: float  # Friedman's, of all the strategies' being alike
    notes: tuple[str, ...]  # those that bear on accuracy; each comparison has all of its own

    def _about(self) -> str:
        return f"{listed(list(self.mean_ranks.index), 4)} on {listed(list(self.comparisons), 3)}"


def with_shared_strategies(
    scenarios: Sequence[Scenario], asked: Sequence[choices.Choice] | None, default: Sequence[str]
) -> list[Scenario]:
    """Each scenario with the strategies asked for, or else all that any lists, or the `default`.

    A name has one meaning throughout, and its display name is the first that is given.
    """
    names = [scenario.name for scenario in scenarios]
    if not names:
        raise InputError("there is no scenario to compare on")
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"two scenarios are called {quoted(name)}; give each its own `name`")
    pooled: dict[str, Strategy] = {}
    for scenario in scenarios:
        for each in map(filled_in, scenario.strategies):
            if pooled.setdefault(each.name, each) != each:
                raise InputError(
                    f"the strategy {quoted(each.name)} has other parts in {quoted(scenario.name)} "
                    "than before it; define it in one scenario, which serves for all"
                )
    with_all = scenarios[0].model_copy(update={"strategies": list(pooled.values())})
    strategies = choices.strategies_named(with_all, asked or list(pooled) or default)
    display_names = dict(ChainMap(*(each.display_names for each in scenarios)))
    return [
        choices.amended(each.model_copy(update={"display_names": display_names}), strategies)
        for each in scenarios
    ]


def league(comparisons: Mapping[str, Comparison], remarks: Mapping[str, Sequence[str]]) -> League:
    """Both are by scenario. A limit such as the oracle is shown, but not ranked."""
    columns = ["strategy", "mean", "low", "high", "deviation"]
    table = pd.concat(
        {
            name: each.metrics[each.metrics["metric"] == "accuracy"].reindex(columns=columns)
            for name, each in comparisons.items()
        },
        names=["scenario"],
    )
    table = table.reset_index("scenario").reset_index(drop=True)
    means = table.pivot(index="scenario", columns="strategy", values="mean")
    means = means.reindex(index=list(comparisons), columns=table["strategy"].unique())
    limits = {
        strategy.name
        for each in comparisons.values()
        for strategy in map(filled_in, each.scenario.strategies)
        if choices.is_limit(strategy, each.scenario)
    }
    contenders = means.drop(columns=list(limits), errors="ignore")
    places = ranks(contenders.dropna(axis=1))
    table["rank"] = [
        places[strategy][name] if strategy in places else float("nan")
        for name, strategy in zip(table["scenario"], table["strategy"], strict=True)
    ]
    mean_ranks = places.mean().sort_values(kind="stable")

    where: dict[str, list[str]] = {}
    for name, own in remarks.items():
        for note in own:
            where.setdefault(note, []).append(name)
    notes = [
        note if len(at) == len(comparisons) else f"In {listed(at, 4)}: {note}"
        for note, at in where.items()
    ]
    notes += [
        f"{name} has no rank, as it has no accuracy in some scenario."
        for name in contenders
        if name not in places
    ]
    return League(
        dict(comparisons),
        table,
        mean_ranks,
        critical_difference(len(mean_ranks), len(comparisons)),
        friedman(mean_ranks.to_numpy(float), len(comparisons))[1],
        tuple(notes),
    )
