"""Learning in three stages, none of which sees an evaluation run: nodes, centres, thresholds."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace

import joblib
import numpy as np

from fusion_sim.classify import EvidentialClassifier
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND, to_ticks
from fusion_sim.fusion import Centre, Forgetting
from fusion_sim.fusion.centre import with_sensors
from fusion_sim.fusion.learning import Lessons, Taught, Trial
from fusion_sim.fusion.reliability import Reliability
from fusion_sim.fusion.thresholds import WorstCases
from fusion_sim.nodes import Recipe, Trained, fit_node
from fusion_sim.nodes.fitting import FIELD_LOOKS
from fusion_sim.nodes.library import NEIGHBOUR_ROWS
from fusion_sim.parallel.workers import Workers
from fusion_sim.recogniser import sampling
from fusion_sim.recogniser.ablation import Ablation, ablated
from fusion_sim.recogniser.loop import Recogniser
from fusion_sim.recogniser.parts import Blueprint
from fusion_sim.scenario import Fusion
from fusion_sim.scenes.scene import Examples

CACHED_FITS = 256
HALF_LIVES = 10  # how many are tried, from half a fusion period to the length of a run

Nodes = dict[str, Trained]  # by sensor
_NodeTask = tuple[Recipe, EvidentialClassifier | None]  # with the classifier, if that is cached
_FittedNode = tuple[EvidentialClassifier | None, dict[str, Trained]]


@dataclass
class NodeCache:
    """Fits by a hash of what they were fitted from, so that a sweep repeats none."""

    classifiers: dict[str, EvidentialClassifier | None] = field(default_factory=dict)
    nodes: dict[str, dict[str, Trained]] = field(default_factory=dict)

    def trim(self) -> None:
        for kept in (self.classifiers, self.nodes):
            for oldest in list(kept)[:-CACHED_FITS]:
                del kept[oldest]


@dataclass(frozen=True)
class Fit:
    """A recogniser, and what it was learned from."""

    recogniser: Recogniser
    blueprint: Blueprint
    nodes: Nodes
    trial: Trial
    cases: WorstCases
    ablations: dict[Ablation, Centre]  # if it was weighed; those `without` a sensor are calibrated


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
    nodes = _fit_nodes(blueprints, examples, settings, workers, cache or NodeCache())
    blanks = {
        name: replace(each.centre, health={s: n.health for s, n in nodes[name].items()})
        if each.watches_health
        else each.centre
        for name, each in blueprints.items()
    }
    trials = _try_out(blueprints, blanks, nodes, examples, settings, workers)
    parts = {batch.part for batch in examples.calibration}
    lessons = {name: each.lessons for name, each in blueprints.items()}
    if parts <= {None}:  # with no part held out, the margins would miss how matrices overfit
        lessons = {name: replace(each, corrected=frozenset()) for name, each in lessons.items()}
    tasks = [(lessons[name], blanks[name], trials[name], parts) for name in blueprints]
    learned = dict(
        zip(blueprints, workers.map("Learning reliability", _learn, None, tasks), strict=True)
    )

    def recogniser(name: str, centre: Centre, *, in_training: bool) -> Recogniser:
        own = {s: each.stand_in if in_training else each.node for s, each in nodes[name].items()}
        return Recogniser(own, centre, {s: each.overlap for s, each in nodes[name].items()})

    taught: dict[Ablation, Taught] = {}
    if weighed in blueprints:
        trial = trials[weighed][learned[weighed][None].forgetting]
        taught = ablated(lessons[weighed], learned[weighed], trial, workers)
    without = {key: each for key, each in taught.items() if key[1] == "without"}
    by_part: dict[int | None, dict[Hashable, Recogniser]] = {
        part: {
            **{name: recogniser(name, learned[name][part], in_training=True) for name in learned},
            **{key: recogniser(weighed, without[key][part], in_training=True) for key in without},
        }
        for part in parts
    }
    shared = examples, by_part, to_ticks(settings.grace)
    found = workers.map(
        "Calibrating the risk", _find_worst, shared, range(len(examples.calibration))
    )

    def calibrated(key: Hashable, centre: Centre) -> tuple[Centre, WorstCases]:
        cases = WorstCases.joined([each[key] for each in found] or [_no_cases(centre)])
        return _with_thresholds(centre, cases, examples, settings), cases

    ablations = {key: each[None] for key, each in taught.items()}
    ablations |= {key: calibrated(key, ablations[key])[0] for key in without}
    fits = {}
    for name, blueprint in blueprints.items():
        centre, cases = calibrated(name, learned[name][None])
        trial = trials[name][centre.forgetting]
        tasked = centre.tasking.mounts if centre.tasking else ()  # in field runs they saw all
        usual = {s: (0.0, 0.0) if s in tasked else trial.usual(s) for s in centre.sensors}
        fitted = recogniser(name, replace(centre, usual=usual), in_training=False)
        own = ablations if name == weighed else {}
        fits[name] = Fit(fitted, blueprint, nodes[name], trial, cases, own)
    return fits


def unlearned_classes(examples: Examples, centre: Centre) -> list[int]:
    """Classes that a sensor's library lacks. Its node speaks against them whatever it sees."""
    everything = np.arange(len(examples.classes))
    lacking = (np.setdiff1d(everything, examples.libraries[s].labels) for s in centre.sensors)
    return sorted({int(label) for labels in lacking for label in labels})


def _fit_nodes(
    blueprints: Mapping[str, Blueprint],
    examples: Examples,
    settings: Fusion,
    workers: Workers,
    cache: NodeCache,
) -> dict[str, Nodes]:
    looks = sampling.field_looks(examples, 2 * max(settings.field_looks or 0, FIELD_LOOKS))
    recipes: dict[tuple[str, str], Recipe] = {}
    for blueprint in blueprints.values():
        for plan in blueprint.nodes:
            kinds = {
                b.correction for b in blueprints.values() for p in b.nodes if p.key == plan.key
            }
            recipes[plan.key] = Recipe(
                blueprint.centre.frame,
                plan.sensor,
                plan.sets,
                plan.unfitted,
                examples.libraries[plan.sensor],
                looks[plan.sensor],
                tuple(sorted(kinds)),
                settings.field_looks,
            )

    library_hashes, hashes = {}, {}
    for key, each in recipes.items():
        library = replace(each.library, in_field=None), each.library.in_field is None
        library_hashes[key] = joblib.hash((repr((key, each.frame, each.sets)), library))
        in_field = each.library.in_field, each.field, each.corrections, each.field_looks
        hashes[key] = joblib.hash((library_hashes[key], in_field))
    missing = [key for key in recipes if hashes[key] not in cache.nodes]
    tasks = [(recipes[key], cache.classifiers.get(library_hashes[key])) for key in missing]
    for key, made in zip(missing, _fitted_nodes(tasks, workers), strict=True):
        cache.classifiers[library_hashes[key]], cache.nodes[hashes[key]] = made
    nodes = {
        name: {plan.sensor: cache.nodes[hashes[plan.key]][each.correction] for plan in each.nodes}
        for name, each in blueprints.items()
    }
    cache.trim()
    return nodes


def _fitted_nodes(tasks: list[_NodeTask], workers: Workers) -> list[_FittedNode]:
    """A worker for each node; or, where a library is large, all of them for each node in turn."""
    if all(len(recipe.library.labels) <= NEIGHBOUR_ROWS for recipe, _ in tasks):
        return workers.map("Training nodes", _fit_alone, None, tasks)
    in_turn = Workers(1, progress=workers.progress)
    return in_turn.map("Training nodes", lambda _, task: fit_node(*task, workers), None, tasks)


def _fit_alone(_: None, task: _NodeTask) -> _FittedNode:
    return fit_node(*task, Workers(1))


def _try_out(
    blueprints: Mapping[str, Blueprint],
    blanks: Mapping[str, Centre],
    nodes: Mapping[str, Nodes],
    examples: Examples,
    settings: Fusion,
    workers: Workers,
) -> dict[str, dict[Forgetting, Trial]]:
    """Play the field runs to each strategy's memories, under every forgetting that it may take."""
    candidates: dict[object, Recogniser] = {}
    keys: dict[str, dict[Forgetting, int]] = {name: {} for name in blanks}
    for name, blank in blanks.items():
        stand_ins = {sensor: each.stand_in for sensor, each in nodes[name].items()}
        choices = [blank.forgetting]
        if blueprints[name].chooses_forgetting and examples.lifetime:
            step, run = np.divide(examples.lifetime, TICKS_PER_SECOND)
            half_lives = np.geomspace(step / 2, max(run, step), HALF_LIVES)
            choices = [Forgetting(float(f"{each:.3g}")) for each in half_lives]
        for forgetting in choices:
            centre = with_sensors(blank, dict.fromkeys(stand_ins, Reliability()))
            centre = replace(centre, forgetting=forgetting, over_periods=None)
            alike = tuple((node, centre.retention(s)) for s, node in stand_ins.items())
            candidates.setdefault(alike, Recogniser(stand_ins, centre))
            keys[name][forgetting] = list(candidates).index(alike)
    shared = examples, dict(enumerate(candidates.values())), to_ticks(settings.grace)
    batches = workers.map("Playing field runs", sampling.trials, shared, range(len(examples.field)))
    trials = [
        sampling.joined([t for b in batches for t in b[key]]) for key in range(len(candidates))
    ]
    return {name: {f: trials[key] for f, key in own.items()} for name, own in keys.items()}


def _learn(
    _: None, task: tuple[Lessons, Centre, dict[Forgetting, Trial], set[int | None]]
) -> Taught:
    lessons, blank, trials, parts = task
    return lessons.learn(blank, trials, parts)


def _find_worst(
    shared: tuple[Examples, dict[int | None, dict[Hashable, Recogniser]], int], index: int
) -> dict[Hashable, WorstCases]:
    examples, by_part, grace = shared
    batch = examples.calibration[index]
    return sampling.worst_cases(batch, by_part[batch.part], grace)


def _no_cases(centre: Centre) -> WorstCases:
    none, views = np.zeros(0, np.int64), len(centre.set_rule.views(centre.sensors))
    return WorstCases(none, none, none, np.zeros((0, views)), np.zeros((0, 1)))


def _with_thresholds(
    centre: Centre, cases: WorstCases, examples: Examples, settings: Fusion
) -> Centre:
    rule, stretches = centre.set_rule, examples.stretches if centre.set_rule.promises else 1
    margins = rule.margins(cases, len(examples.classes), settings.risk / stretches)
    if rule.promises:
        margins[:, unlearned_classes(examples, centre)] = np.inf
    forgets = centre.forgetting != Forgetting() or examples.lifetime is not None
    return replace(
        centre,
        margins=margins,
        misfit_limits=cases.misfit_limits(settings.false_alarm / examples.stretches),
        horizon=examples.horizon if rule.promises else NEVER,
        reopens=forgets or not rule.promises,
    )
