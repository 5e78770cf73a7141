"""Training the nodes of several strategies, each node once however many of them share it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import joblib

from fusion_sim.classify import EvidentialClassifier
from fusion_sim.fusion import Centre
from fusion_sim.nodes import Recipe, Trained, fit_node
from fusion_sim.nodes.fitting import FIELD_LOOKS
from fusion_sim.nodes.library import NEIGHBOUR_ROWS
from fusion_sim.parallel.workers import Workers
from fusion_sim.recogniser import sampling
from fusion_sim.recogniser.joining import Join, joined_libraries
from fusion_sim.recogniser.loop import JointNode, Recogniser
from fusion_sim.recogniser.parts import Blueprint
from fusion_sim.scenario import Fusion, Tuning
from fusion_sim.scenes.scene import Examples

CACHED_FITS = 256

_Key = tuple[tuple[str, str], Tuning]  # equal for plans that come to the same node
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
class Nodes:
    """One strategy's nodes."""

    trained: dict[str, Trained]  # by source
    join: Join | None = None
    join_in_training: Join | None = None

    def with_centre(self, centre: Centre, *, in_training: bool = False) -> Recogniser:
        """The recogniser; or the one that stands in for it on field and calibration runs."""
        nodes = {s: t.in_training if in_training else t.node for s, t in self.trained.items()}
        join, joint = self.join_in_training if in_training else self.join, None
        if join is not None:
            joint = JointNode(join, nodes.pop(join.name))
        overlaps = {sensor: self.trained[sensor].overlap for sensor in nodes}
        return Recogniser(
            nodes, centre, overlaps, joint if join and join.name in centre.sources else None
        )


def train_nodes(
    blueprints: Mapping[str, Blueprint],
    examples: Examples,
    settings: Fusion,
    workers: Workers,
    cache: NodeCache,
) -> dict[str, Nodes]:
    """By strategy."""
    libraries, joins = dict(examples.libraries), {}
    for blank in filter(None, (each.join for each in blueprints.values())):
        if blank.name not in joins:
            libraries[blank.name], *joins[blank.name] = joined_libraries(blank, libraries)
    most = 2 * max(settings.field_looks or 0, FIELD_LOOKS)
    looks = sampling.field_looks(examples, [in_training for _, in_training in joins.values()], most)

    corrections: dict[_Key, set[str]] = {}
    for blueprint in blueprints.values():
        for plan in blueprint.nodes:
            corrections.setdefault((plan.key, blueprint.tuning), set()).add(blueprint.correction)
    recipes = {
        (plan.key, blueprint.tuning): Recipe(
            blueprint.centre.frame,
            plan.sensor,
            plan.sets,
            plan.unfitted,
            libraries[plan.sensor],
            looks[plan.sensor],
            tuple(sorted(corrections[plan.key, blueprint.tuning])),
            settings.field_looks,
            blueprint.tuning,
        )
        for blueprint in blueprints.values()
        for plan in blueprint.nodes
    }
    fitted = _fitted_or_cached(recipes, workers, cache)
    return {
        name: Nodes(
            {plan.sensor: fitted[plan.key, each.tuning][each.correction] for plan in each.nodes},
            *(joins[each.join.name] if each.join else ()),
        )
        for name, each in blueprints.items()
    }


def _fitted_or_cached(
    recipes: Mapping[_Key, Recipe], workers: Workers, cache: NodeCache
) -> dict[_Key, dict[str, Trained]]:
    library_hashes, hashes = {}, {}
    for key, each in recipes.items():
        library = replace(each.library, in_field=None), each.library.in_field is None
        library_hashes[key] = joblib.hash((repr((key[0], each.frame, each.sets)), library))
        in_field = each.library.in_field, each.field, each.corrections, each.field_looks
        hashes[key] = joblib.hash((library_hashes[key], repr(each.tuning), in_field))
    missing = [key for key in recipes if hashes[key] not in cache.nodes]
    tasks = [(recipes[key], cache.classifiers.get(library_hashes[key])) for key in missing]
    for key, made in zip(missing, _fitted(tasks, workers), strict=True):
        cache.classifiers[library_hashes[key]], cache.nodes[hashes[key]] = made
    nodes = {key: cache.nodes[hashes[key]] for key in recipes}
    cache.trim()
    return nodes


def _fitted(tasks: list[_NodeTask], workers: Workers) -> list[_FittedNode]:
    """A worker for each node; or, where a library is large, all of them for each node in turn."""
    if all(len(recipe.library.labels) <= NEIGHBOUR_ROWS for recipe, _ in tasks):
        return workers.map("Training nodes", _fit_alone, None, tasks)
    in_turn = Workers(1, progress=workers.progress)
    return in_turn.map("Training nodes", lambda _, task: fit_node(*task, workers), None, tasks)


def _fit_alone(_: None, task: _NodeTask) -> _FittedNode:
    return fit_node(*task, Workers(1))
