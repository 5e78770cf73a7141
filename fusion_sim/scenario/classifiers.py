"""The classifiers that a scenario can name."""

from inspect import signature

import numpy as np

from fusion_sim import classify
from fusion_sim.core import extensions
from fusion_sim.core.problems import Findings, Key, unknown
from fusion_sim.scenario.strategy import Node


def make_classifier(node: Node) -> classify.EvidentialClassifier:
    """The unfitted classifier. One that draws random numbers is seeded, unless the user did so."""
    estimator = extensions.load("node", node.classifier)(**node.parameters)
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    estimator.set_params(**dict.fromkeys(unseeded, 0))
    if isinstance(estimator, classify.EvidentialClassifier):
        return estimator
    return classify.ProbabilityAdapter(estimator)


def parameter_faults(key: Key, node: Node) -> Findings:
    """What is wrong with a node's parameters, as far as that shows without its library."""
    valid = signature(extensions.load("node", node.classifier)).parameters
    if all(each.kind is not each.VAR_KEYWORD for each in valid.values()):
        misspelt = [name for name in node.parameters if name not in valid]
        for name in misspelt:
            yield (*key, name), unknown("parameter", name, valid)
        if misspelt:
            return
    try:
        classifier = make_classifier(node)
        built_in = node.classifier in extensions.BUILT_IN["node"]
        if built_in and not isinstance(classifier, classify.ProbabilityAdapter):
            # Estimators check their parameters only when fitted, so they get a toy library.
            n_classes = max(np.size(node.parameters.get("gamma") or 0), 2)
            rows = np.arange(4 * n_classes)
            classifier.fit(rows[:, None], rows // 4)
    except (TypeError, ValueError) as error:
        yield key, str(error)
