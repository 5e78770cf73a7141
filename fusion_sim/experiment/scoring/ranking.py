"""Which strategy comes first, and whether its lead over the next is real."""

from collections.abc import Collection, Mapping

import numpy as np

from fusion_sim.experiment.results import Lead
from fusion_sim.experiment.scoring.conditions import Standing
from fusion_sim.experiment.scoring.intervals import excludes_zero, paired
from fusion_sim.experiment.scoring.metrics import FALSE_EVER, MEETS, headline, metric_of, promised
from fusion_sim.experiment.scoring.promise import TOLERANCE, VERDICTS
from fusion_sim.experiment.scoring.requirements import on_time, shortfalls
from fusion_sim.experiment.scoring.scores import Scores


def ranking(standings: Mapping[str, Standing]) -> tuple[str, ...]:
    """By promise, then by how far short of the requirements, and then by the headline metric."""

    def place(name: str) -> tuple[float, ...]:
        standing, own = standings[name], standings[name].as_written
        metrics = [headline(own.metrics), "time_to_single", "accuracy"]
        return (
            VERDICTS.index(standing.promise.verdict),
            standing.promise.verdict == "unproven" and any(map(_looks_broken, standing.values())),
            shortfalls(standing.requirements).sum(),
            *(_lower_is_better(own, metric) for metric in metrics if metric in own.metrics),
        )

    return tuple(sorted(standings, key=place))


def lead(standings: Mapping[str, Standing], limits: Collection[str]) -> Lead | None:
    """The first strategy against the second, on the same runs. `limits` are passed over.

    A two-sided test of these two also holds for "the first is the best of all", although they were
    picked on the same runs (Hung and Fithian, Annals of Statistics 47, 2019).
    """
    contenders = [name for name in ranking(standings) if name not in limits]
    if len(contenders) < 2:
        return None
    ahead, behind = standings[contenders[0]], standings[contenders[1]]
    first, second = ahead.as_written, behind.as_written
    metric = headline(first.metrics)
    gaps = shortfalls(behind.requirements) - shortfalls(ahead.requirements)
    if (gaps > 0).any():
        row = behind.requirements.to_dict("records")[int(gaps.argmax())]
        is_late = on_time(row) != "met"
        metric = (MEETS if is_late else FALSE_EVER) + row["requirement"]
        condition = row["condition" if is_late else "false_condition"]
        first, second = ahead[condition], behind[condition]
    if metric not in first.measures:
        return None
    difference = paired(first.measures[metric].minus(second.measures[metric]), metric_of(metric))
    return Lead(contenders[0], contenders[1], metric, *difference, not excludes_zero(difference))


def _looks_broken(scores: Scores) -> bool:
    """Few groups prove little either way, but that is no reason to prefer a reckless strategy."""
    lost = scores.metrics.get(promised(scores.scenario))
    return lost is not None and lost.mean.value > TOLERANCE * scores.scenario.fusion.risk


def _lower_is_better(scores: Scores, metric: str) -> float:
    # Rounded, so that equal strategies keep the order in which they were given.
    mean = float(np.round(scores.metrics[metric].mean.value, 12))
    return -mean if metric_of(metric).higher_is_better else mean
