"""Training a scenario's recognisers on what its world gives to learn from; `calibrate`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from fusion_sim.association.tracker import Tracking
from fusion_sim.core.errors import InputError
from fusion_sim.experiment import notes
from fusion_sim.live import LiveRecogniser
from fusion_sim.parallel.workers import Progress, Workers
from fusion_sim.recogniser import Blueprint, Fit, NodeCache, fit, resolve
from fusion_sim.recogniser.parts import RuleTooLargeError
from fusion_sim.recogniser.provenance import Provenance, without_folders
from fusion_sim.scenario import Strategy, load_scenario
from fusion_sim.scenario.joints import also_joined
from fusion_sim.scenario.load import Source
from fusion_sim.world import World, build_world, choices
from fusion_sim.world.conditions import examples_of


@dataclass(frozen=True)
class Training:
    """Everything that was learned for one fold."""

    fits: dict[str, Fit]  # by strategy
    calibration: dict[str, dict[str, object]]  # the same in plain numbers, for the reader
    notes: tuple[str, ...]

    def of(self, strategy: str) -> "Training":
        """One strategy's part. Notes that begin with another's name are left out."""
        others = tuple(set(self.fits) - {strategy})
        own = tuple(note for note in self.notes if not note.startswith(others))
        return Training(
            {strategy: self.fits[strategy]}, {strategy: self.calibration[strategy]}, own
        )

    @classmethod
    def joined(cls, parts: Sequence["Training"]) -> "Training":
        return cls(
            {name: fit for each in parts for name, fit in each.fits.items()},
            {name: numbers for each in parts for name, numbers in each.calibration.items()},
            tuple(dict.fromkeys(note for each in parts for note in each.notes)),
        )


def calibrate(
    scenario: Source,
    strategy: choices.Choice | None = None,
    *,
    fold: int | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> LiveRecogniser:
    """Train and calibrate as `run` does, and return the result ready for reports of your own.

    Parameters
    ----------
    scenario, strategy, jobs, progress : as for `run`.
    fold : with a table, a fold to hold out. Without one it learns from all the rows.
    """
    loaded = load_scenario(scenario)
    chosen = choices.one_strategy(loaded, strategy)
    if choices.is_oracle(chosen):
        raise InputError("the oracle reads the simulator's own model, so it cannot run live")
    world = build_world(choices.amended(loaded, strategies=[chosen]))
    runnable(world, [chosen])
    if fold is not None and not 0 <= fold < world.n_folds:
        raise InputError(f"fold must be from 0 to {world.n_folds - 1}, not {fold}")
    held_out = -1 if fold is None else fold
    with Workers(jobs, progress=progress, threads=True) as workers:
        training = train(world, [chosen], held_out, workers)
    recogniser = training.fits[chosen.name].recogniser
    provenance = Provenance(
        without_folders(world.scenario),
        chosen.name,
        training.calibration[chosen.name],
        world.layout(held_out),
    )
    return LiveRecogniser(recogniser, loaded.fusion.period, training.notes, provenance)


def train(
    world: World,
    strategies: Sequence[Strategy],
    fold: int,
    workers: Workers,
    cache: NodeCache | None = None,
    weighed: str = "",
) -> Training:
    """Fit each strategy with one fold held out, or none for -1."""
    scenario, remarks = world.scenario, [*notes.on_scenario(world), *notes.on_sample(world, fold)]
    fits: dict[str, Fit] = {}
    for oracle in sorted({choices.is_oracle(each) for each in strategies}):
        alike = [each for each in strategies if choices.is_oracle(each) == oracle]
        blueprints = {each.name: _blueprint(world, each) for each in alike}
        examples = examples_of(world, fold, oracle=oracle)
        fits |= fit(blueprints, examples, scenario.fusion, workers, cache, weighed)
        for each in alike:
            remarks += notes.on_fit(world, examples, each, fits[each.name])
    fits = {each.name: fits[each.name] for each in strategies}
    calibration = {s.name: {"fold": fold} | _numbers(fits[s.name], s) for s in strategies}
    return Training(fits, calibration, tuple(dict.fromkeys(remarks)))


def _blueprint(world: World, strategy: Strategy) -> Blueprint:
    members = also_joined(strategy, world.scenario.sensors).values()
    return resolve(strategy, world.scenario, may_join=all(map(world.share_rows, members)))


def runnable(world: World, strategies: Sequence[Strategy]) -> tuple[list[Strategy], list[str]]:
    """The strategies that can run in this world at its size, and why any other is left out."""
    allowed, remarks = choices.feasible(world, strategies)
    kept = []
    for strategy in allowed:
        try:
            _blueprint(world, strategy)
            kept.append(strategy)
        except RuleTooLargeError as error:
            remarks.append(f"{strategy.name} is left out: {error}.")
    if not kept:
        raise InputError(" ".join(remarks))
    return kept, remarks


def _numbers(fitted: Fit, strategy: Strategy) -> dict[str, object]:
    centre, changes = fitted.recogniser.centre, fitted.recogniser.centre.changes
    joint = None
    if centre.joint is not None:
        worth = {source: asdict(each) for source, each in centre.joint.reliability.items()}
        joint = {"name": centre.joint.source, "reliability": worth}
    return {
        "runs": len(fitted.cases.label),
        "over_sensors": strategy.over_sensors,
        "forgetting": asdict(centre.forgetting),
        "changes": changes and {"dwell": changes.dwell, "expected": changes.expected},
        "margins": np.asarray(centre.margins).tolist(),
        "misfit_limit": float(np.max(centre.misfit_limits)),
        "conflict_limit": centre.conflict_limit,
        "sensors": {sensor: _of_sensor(fitted, sensor) for sensor in centre.sensors},
        "joint": joint,
    } | _of_tracker(centre.tracking)


def _of_tracker(tracking: Tracking | None) -> dict[str, object]:
    learned = ("speed", "turn", "process_noise")
    return {"tracker": {name: getattr(tracking, name) for name in learned}} if tracking else {}


def _of_sensor(fitted: Fit, sensor: str) -> dict[str, object]:
    centre, trained = fitted.recogniser.centre, fitted.nodes[sensor]
    numbers = asdict(centre.reliability[sensor]) | {"field_looks": trained.field_looks}
    if k := getattr(getattr(trained.node, "classifier", None), "n_neighbors_", None):
        numbers["n_neighbors"] = int(k)
    if health := centre.health.get(sensor):
        numbers |= {"health_limit": health.limit, "repeats": health.repeats}
    return numbers
