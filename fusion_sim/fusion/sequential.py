"""Sensors first, then time: for rules over time whose result depends on the order of reports."""

import numpy as np

from fusion_sim.belief import Mass, Rule
from fusion_sim.fusion.evidence import Evidence, Flags
from fusion_sim.fusion.memory import first_step, retained
from fusion_sim.fusion.reliability import Reliability
from fusion_sim.scenario.strategy import Forgetting


def fold(
    evidence: Evidence,
    reliability: dict[str, Reliability],
    over_sensors: Rule,
    over_time: Rule,
    forgetting: Forgetting,
) -> Mass:
    """The fused masses, (tracks, steps).

    A report belongs to the period in which it was measured. When it arrives late, the fold is done
    again from that period on. Forgetting discounts the running mass, as it need not have weights.
    """
    frame, times = evidence.frame, evidence.times
    n_tracks, n_steps = times.shape
    reports = {sensor: evidence.sensors[sensor] for sensor in reliability}
    measured = {s: first_step(times, each.track, each.measured) for s, each in reports.items()}
    arrivals = {}
    for sensor, each in reports.items():
        steps = first_step(times, each.track, each.arrived)
        order = np.argsort(steps, kind="stable")
        arrivals[sensor] = np.split(order, np.searchsorted(steps[order], np.arange(n_steps) + 1))
    weights = {s: np.zeros((n_steps, n_tracks, len(each.sets))) for s, each in reports.items()}
    heard = np.zeros((n_steps, n_tracks), bool)
    first_heard = np.full(n_tracks, n_steps)
    decay = retained(np.diff(times, axis=1, prepend=times[:, :1]), forgetting)

    def advance(before: Mass, period: int) -> Mass:
        news = over_sensors(
            [
                Mass.from_weights(frame, weights[s][period] * r.scale, reports[s].sets).discount(
                    r.discount
                )
                for s, r in reliability.items()
            ]
        )
        aged = before.discount(decay[:, period])
        # Under rules such as the average, the vacuous mass is not neutral: silence must not count.
        folded = _where(first_heard < period, over_time([aged, news]), news)
        return _where(heard[period], folded, aged)

    history = [Mass.vacuous(frame, (n_tracks,))]  # history[p]: before period p, as known now
    estimates = []
    for step in range(n_steps):
        earliest = step
        for sensor, each in reports.items():
            rows = arrivals[sensor][step]
            cells = (measured[sensor][rows], each.track[rows])
            np.add.at(weights[sensor], cells, each.weights[rows])
            heard[cells] = True
            np.minimum.at(first_heard, cells[1], cells[0])
            earliest = min(earliest, cells[0].min(initial=step))
        del history[earliest + 1 :]
        for period in range(earliest, step + 1):
            history.append(advance(history[-1], period))
        estimates.append(history[-1])
    return Mass.stack(estimates, axis=1)


def _where(condition: Flags, chosen: Mass, otherwise: Mass) -> Mass:
    return Mass.stack([otherwise, chosen])[condition.astype(int), np.arange(len(condition))]
