"""Learning, in three stages that never see an evaluation run: nodes, centres, thresholds."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

import joblib
import numpy as np

from fusion_sim.belief import Frame
from fusion_sim.classify import EvidentialClassifier
from fusion_sim.classify.corrected import CORRECTIONS
from fusion_sim.clock import to_ticks
from fusion_sim.errors import InputError
from fusion_sim.experiment import notes, plan
from fusion_sim.experiment.nodes import FittedNode, Recipe, fit_node, sets_of
from fusion_sim.experiment.system import NodeKey, Nodes, System, node_key, with_truth
from fusion_sim.fusion import Centre, Labelled
from fusion_sim.fusion.evidence import Floats, Integers
from fusion_sim.fusion.learning import learn, untrained, with_reliability
from fusion_sim.fusion.thresholds import Scores
from fusion_sim.scenario import Fusion, Strategy
from fusion_sim.scenario.classifiers import make_classifier
from fusion_sim.workers import Workers
from fusion_sim.world import Scene, World

CACHED_FITS = 256
CROSS_FITS = 3  # parts of a replay's training episodes


@dataclass
class NodeCache:
    """Fits by a hash of what they were fitted from, so that a sweep repeats none."""

    classifiers: dict[str, EvidentialClassifier] = field(default_factory=dict)
    nodes: dict[str, tuple[FittedNode, Floats]] = field(default_factory=dict)

    def trim(self) -> None:
        for kept in (self.classifiers, self.nodes):
            for oldest in list(kept)[:-CACHED_FITS]:
                del kept[oldest]


def train(
    world: World,
    strategies: Sequence[Strategy],
    fold: int,
    workers: Workers,
    cache: NodeCache | None = None,
) -> tuple[System, dict[str, Labelled]]:
    """The calibrated system for one fold, and the field runs that its centres were fitted on."""
    workers.at_most(plan.most_jobs(world))
    runs = plan.fit_runs(world, fold)
    if not runs:
        raise InputError("no episode of a known class is left to learn from; use more episodes")
    scene = world.observe(runs, "fit", fold)
    learning = [each for each in strategies if not plan.is_oracle(each)]
    nodes, classified = _fit_nodes(world, learning, fold, scene, workers, cache or NodeCache())
    field_runs = with_truth(nodes.evidence(scene, learning, classified), scene)
    field_runs |= nodes.labelled(runs, "fit", [each for each in strategies if each not in learning])

    settings = world.scenario.fusion
    blanks = {each.name: untrained(each, field_runs[each.name], settings) for each in strategies}
    tasks = [(blank, field_runs[name], scene.truth.groups) for name, blank in blanks.items()]
    fits = workers.map("Learning reliability", _fit_centre, settings, tasks)
    centres = {centre.strategy.name: centre for centre, _ in fits}
    if world.episodes is None:
        scores = _score_fresh_runs(nodes, centres, workers)
    else:
        scores = {centre.strategy.name: score for centre, score in fits if score is not None}

    unlearned = _unlearned_classes(world, fold)
    centres = {
        name: _with_thresholds(centre, scores[name], world, unlearned)
        for name, centre in centres.items()
    }
    calibration = {name: _summary(centres[name], scores[name], nodes) for name in centres}
    remarks = notes.on_training(world, strategies, centres, scores, unlearned)
    return System(nodes, centres, calibration, remarks), field_runs


def _fit_nodes(
    world: World,
    strategies: Sequence[Strategy],
    fold: int,
    scene: Scene,
    workers: Workers,
    cache: NodeCache,
) -> tuple[Nodes, dict[NodeKey, Floats]]:
    frame = Frame(world.classes)
    recipes: dict[NodeKey, Recipe] = {}
    for sensor in world.scenario.sensors:
        for key, strategy in {node_key(sensor, each): each for each in strategies}.items():
            asked = {each.correction for each in strategies if node_key(sensor, each) == key}
            recipes[key] = Recipe(
                frame,
                sensor.name,
                sets_of(sensor, frame),
                make_classifier(strategy.node or sensor.node),
                world.library(sensor.name, fold),
                sensor.bias,
                scene.observations.reports[sensor.name],
                scene.truth.report_labels[sensor.name],
                tuple(kind for kind in CORRECTIONS if kind in asked),
            )

    library_hashes, hashes = {}, {}
    for key, recipe in recipes.items():
        library_hashes[key] = joblib.hash((repr((key, frame, recipe.sets)), recipe.library))
        looks = recipe.field.track, recipe.field.features, recipe.field_labels
        hashes[key] = joblib.hash((library_hashes[key], looks, recipe.corrections))
    missing = [key for key in recipes if hashes[key] not in cache.nodes]
    tasks = [(recipes[key], cache.classifiers.get(library_hashes[key])) for key in missing]
    for key, fit in zip(missing, workers.map("Training nodes", _fit, None, tasks), strict=True):
        cache.nodes[hashes[key]] = fit
        cache.classifiers[library_hashes[key]] = fit[0].classifier
    fits = {key: cache.nodes[hashes[key]] for key in recipes}
    cache.trim()
    nodes = Nodes(world, fold, {key: node for key, (node, _) in fits.items()})
    return nodes, {key: weights for key, (_, weights) in fits.items()}


def _fit(_: None, task: tuple[Recipe, EvidentialClassifier | None]) -> tuple[FittedNode, Floats]:
    return fit_node(*task)


def _fit_centre(
    settings: Fusion, task: tuple[Centre, Labelled, Integers | None]
) -> tuple[Centre, Scores | None]:
    """The fitted centre and, for recorded runs, their scores.

    Episodes are too few to set some aside for thresholds, so each is scored with reliabilities
    fitted without its group.
    """
    blank, runs, groups = task
    centre = learn(blank, runs, settings)
    if groups is None:
        return centre, None
    part = np.unique(groups, return_inverse=True)[1] % CROSS_FITS
    if not part.any():  # one group cannot say how another will behave
        return centre, centre.score(runs, 0).none()
    scores = [
        with_reliability(centre, runs.of_tracks(part != held)).score(
            runs.of_tracks(part == held), to_ticks(settings.grace)
        )
        for held in np.unique(part)
    ]
    return centre, Scores.joined(scores)


def _score_fresh_runs(
    nodes: Nodes, centres: dict[str, Centre], workers: Workers
) -> dict[str, Scores]:
    blocks = plan.blocks(nodes.world, plan.calibration_runs(nodes.world))
    scored = workers.map("Calibrating the risk", _score, (nodes, centres), blocks)
    return {name: Scores.joined([block[name] for block in scored]) for name in centres}


def _score(shared: tuple[Nodes, dict[str, Centre]], runs: Sequence[int]) -> dict[str, Scores]:
    nodes, centres = shared
    labelled = nodes.labelled(runs, "calibration", [each.strategy for each in centres.values()])
    grace = to_ticks(nodes.world.scenario.fusion.grace)
    return {name: centre.score(labelled[name], grace) for name, centre in centres.items()}


def _unlearned_classes(world: World, fold: int) -> list[int]:
    """Classes that some library lacks. Its node speaks against them whatever it sees."""
    everything = np.arange(len(world.classes))
    lacking = (np.setdiff1d(everything, world.library(s, fold).labels) for s in world.sensors)
    return sorted({int(label) for labels in lacking for label in labels})


def _with_thresholds(centre: Centre, scores: Scores, world: World, unlearned: list[int]) -> Centre:
    settings = world.scenario.fusion
    if centre.strategy.set_rule == "fixed":
        margins = np.full((1, len(world.classes)), -np.log(settings.risk))
    else:
        risk = plan.risk_by_class(world.scenario)
        margins = scores.margins_by_class(risk) if risk else scores.margins(settings.risk)
        margins[:, unlearned] = np.inf
    return replace(centre, margins=margins, misfit_limit=scores.misfit_limit(settings.false_alarm))


def _summary(centre: Centre, scores: Scores, nodes: Nodes) -> dict[str, object]:
    sensors: dict[str, dict[str, object]] = {}
    for sensor in sorted(nodes.world.scenario.sensors, key=lambda each: each.name):
        if sensor.name in centre.reliability:
            sensors[sensor.name] = asdict(centre.reliability[sensor.name])
            node = nodes.fitted.get(node_key(sensor, centre.strategy))
            if node is not None and hasattr(node.classifier, "n_neighbors_"):
                sensors[sensor.name]["n_neighbors"] = int(node.classifier.n_neighbors_)
    return {
        "fold": nodes.fold,
        "runs": len(np.unique(scores.run)),
        "over_sensors": centre.strategy.over_sensors,
        "forgetting": centre.forgetting.model_dump(),
        "margins": None if centre.margins is None else centre.margins.tolist(),
        "misfit_limit": centre.misfit_limit,
        "sensors": sensors,
    }
