"""Learning in three rounds, none of which sees an evaluation run: nodes, centres, and limits."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from fusion_sim.classify.sufficiency import groups_per_class
from fusion_sim.core.clock import to_ticks
from fusion_sim.fusion import Centre
from fusion_sim.fusion.thresholds import Confidence, WorstCases
from fusion_sim.nodes import Trained
from fusion_sim.parallel.workers import Workers
from fusion_sim.recogniser import ablation, calibration, sampling
from fusion_sim.recogniser.ablation import Ablation
from fusion_sim.recogniser.learning import FieldEvidence, learn
from fusion_sim.recogniser.loop import Recogniser
from fusion_sim.recogniser.node_training import NodeCache, Nodes, train_nodes
from fusion_sim.recogniser.parts import Blueprint
from fusion_sim.recogniser.tracker_training import tuned
from fusion_sim.scenario import Fusion
from fusion_sim.scenes.scene import Examples


@dataclass(frozen=True)
class Fit:
    """A recogniser, and what it was learned from."""

    recogniser: Recogniser
    nodes: dict[str, Trained]  # by source
    cases: WorstCases
    unlearned: list[int]  # the classes that a library lacks
    ablations: dict[Ablation, Centre]  # if it was weighed


def fit(
    blueprints: Mapping[str, Blueprint],
    examples: Examples,
    settings: Fusion,
    workers: Workers,
    cache: NodeCache | None = None,
    weighed: str = "",
) -> dict[str, Fit]:
    """Recognisers that share whatever their blueprints have in common.

    The one that is `weighed` comes with its ablations.
    """
    grace = to_ticks(settings.grace)
    nodes = train_nodes(blueprints, examples, settings, workers, cache or NodeCache())
    blanks = {name: _watching(each, nodes[name]) for name, each in blueprints.items()}
    fields = _surveyed(blanks, nodes, examples, grace, workers)
    tasks = [(blueprints[name], blanks[name], fields[name]) for name in blueprints]
    learned = workers.map("Learning reliability", _learn, None, tasks)
    trackings = tuned([each.tracking for each in blueprints.values()], examples, settings)
    learned = [replace(c, tracking=t) for c, t in zip(learned, trackings, strict=True)]

    # Each centre goes by its strategy's name and its ablation, which is None for the whole.
    centres: dict[tuple[str, Ablation | None], Centre] = {
        (name, None): centre for name, centre in zip(blueprints, learned, strict=True)
    }
    if weighed in blueprints:
        parts = ablation.to_calibrate(
            centres[weighed, None], blueprints[weighed], fields[weighed], workers
        )
        centres |= {(weighed, key): centre for key, centre in parts.items()}
    players: dict[Hashable, Recogniser] = {
        key: nodes[key[0]].with_centre(centre, in_training=True)
        for key, centre in centres.items()
        if centre.set_rule.promises or (centre.spots_strangers and examples.meets_strangers)
    }
    batches = range(len(examples.calibration) if players else 0)
    found = workers.map("Calibrating the risk", _worst_cases, (examples, players, grace), batches)

    cases, unlearned = {}, {}
    for key, centre in centres.items():
        own: dict[str, list[WorstCases]] = {}  # by condition, first the scenario as written
        for batch, each in zip(examples.calibration, found, strict=False):
            if key in each:
                own.setdefault(batch.condition, []).append(each[key])
        tuning = blueprints[key[0]].tuning
        confidence = Confidence(tuning.confidence, tuning.confident_from)
        conditions = [
            replace(WorstCases.joined(each), rows=_rows_by_class(examples), confidence=confidence)
            for each in own.values() or [[calibration.no_cases(centre)]]
        ]
        cases[key] = conditions[0]
        sensors = nodes[key[0]].with_centre(centre).sensors
        unlearned[key] = calibration.unlearned_classes(examples, sensors)
        longest = fields[key[0]].survey.longest
        centres[key] = calibration.calibrated(
            centre,
            conditions,
            examples,
            settings,
            tuning,
            unlearned=unlearned[key],
            longest=longest,
        )

    fits = {}
    for name in blueprints:
        key, whole = (name, None), centres[name, None]
        parts = {part: each for (of, part), each in centres.items() if of == name and part}
        recogniser, ablations = nodes[name].with_centre(whole), ablation.completed(whole, parts)
        fits[name] = Fit(recogniser, nodes[name].trained, cases[key], unlearned[key], ablations)
    return fits


def _watching(blueprint: Blueprint, nodes: Nodes) -> Centre:
    """The blank centre, with each sensor's health if the strategy watches it."""
    watched = blueprint.centre.sensors if blueprint.watches_health else ()
    return replace(blueprint.centre, health={s: nodes.trained[s].health for s in watched})


def _surveyed(
    blanks: Mapping[str, Centre],
    nodes: Mapping[str, Nodes],
    examples: Examples,
    grace: int,
    workers: Workers,
) -> dict[str, FieldEvidence]:
    """Play the field runs to each strategy's memories, once for those that remember alike."""
    players: dict[Hashable, Recogniser] = {}
    places = {}
    for name, blank in blanks.items():
        centre = replace(blank, over_periods=None, tasking=None)
        alike = tuple(
            (nodes[name].trained[s].in_training, blank.retention(s)) for s in blank.sources
        )
        players.setdefault(alike, nodes[name].with_centre(centre, in_training=True))
        places[name] = list(players).index(alike)
    shared = examples, dict(enumerate(players.values())), grace
    batches = workers.map(
        "Playing field runs", sampling.surveys, shared, range(len(examples.field))
    )
    rows, unjudged = _rows_by_class(examples), _in_one_group(examples)
    fields = [
        FieldEvidence(sampling.Survey.joined([batch[place] for batch in batches]), rows, unjudged)
        for place in range(len(players))
    ]
    return {name: fields[place] for name, place in places.items()}


def _rows_by_class(examples: Examples) -> tuple[int, ...]:
    """How many rows of a table the runs can show, if there is one."""
    tables = [each for each in examples.libraries.values() if each.rows is not None]
    counts = [np.bincount(each.labels, minlength=len(examples.classes)) for each in tables]
    return tuple(np.max(counts, axis=0).tolist()) if tables else ()


def _in_one_group(examples: Examples) -> tuple[int, ...]:
    """The classes of a table that no sensor has in two groups."""
    tables = [each for each in examples.libraries.values() if each.rows is not None]
    spread = [np.flatnonzero(groups_per_class(each.labels, each.groups) > 1) for each in tables]
    everything = range(len(examples.classes) if tables else 0)
    return tuple(label for label in everything if not any(label in each for each in spread))


def _learn(_: None, task: tuple[Blueprint, Centre, FieldEvidence]) -> Centre:
    return learn(*task)


def _worst_cases(
    shared: tuple[Examples, dict[Hashable, Recogniser], int], batch: int
) -> dict[Hashable, WorstCases]:
    examples, recognisers, grace = shared
    runs = examples.calibration[batch]
    players = {
        key: each for key, each in recognisers.items() if calibration.learns_from(each, runs)
    }
    return calibration.worst_cases(runs, players, grace) if players else {}
