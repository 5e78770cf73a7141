"""Sensors first, then time: for rules over time whose result depends on the order of reports."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fusion_sim.belief import Mass
from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.fusion.centre import Centre, Sensors
from fusion_sim.fusion.combiners import Opinion
from fusion_sim.fusion.evidence import Evidence, Sets
from fusion_sim.fusion.steps import first_step


@dataclass
class _Period:
    end: Integers  # (tracks,)
    weights: dict[str, Floats]  # by sensor, (tracks, sets)
    heard: Flags  # (tracks,) anything in this period
    mass: Mass  # (tracks,) at its end, as far as is known by now
    begun: Flags  # (tracks,) anything by its end


class Periods:
    """Combines the sensors within each fusion period, and the periods pairwise.

    A report belongs to the period in which it was measured. When it arrives late, the work is done
    again from that period on. Forgetting discounts the running mass, as it need not have weights.
    """

    def __init__(self, centre: Centre, sensors: Sensors, tracks: int) -> None:
        self.centre, self.sensors = centre, sensors
        nothing = np.zeros(tracks, bool)
        vacuous = Mass.vacuous(centre.frame, (tracks,))
        # The last period that is closed for good, and those that a report may still join.
        self._periods = [_Period(np.full(tracks, -1), {}, nothing, vacuous, nothing)]

    def advance(self, news: Mapping[str, Evidence], times: Integers, awaited: int) -> Mass:
        """The fused masses at `times`. Reports measured from `awaited` on may be yet to come."""
        periods, sets = self._periods, {sensor: news[sensor].sets for sensor in self.sensors}
        ends = np.column_stack([*(each.end for each in periods), times])
        arrivals = {}
        for sensor in self.sensors:
            each = news[sensor]
            steps = first_step(times, each.track, each.arrived)
            order = np.argsort(steps, kind="stable")
            rows = np.split(order, steps[order].searchsorted(np.arange(1, times.shape[1])))
            arrivals[sensor] = rows, first_step(ends, each.track, each.measured)

        estimates = []
        for step, end in enumerate(times.T):
            silence = {sensor: np.zeros((len(end), len(sets[sensor]))) for sensor in sets}
            last, earliest = periods[-1], len(periods)
            periods.append(_Period(end, silence, np.zeros_like(last.heard), last.mass, last.begun))
            for sensor, (by_step, period_of) in arrivals.items():
                for index in np.unique(period_of[by_step[step]]).tolist():
                    these = news[sensor][by_step[step][period_of[by_step[step]] == index]]
                    np.add.at(periods[index].weights[sensor], these.track, these.weights)
                    periods[index].heard[these.track] = True
                    earliest = min(earliest, index)
            for index in range(earliest, len(periods)):
                self._close(periods[index], periods[index - 1], sets)
            estimates.append(periods[-1].mass)
        del periods[: sum(int(each.end.max()) < awaited for each in periods[1:])]
        return Mass.stack(estimates, axis=1)

    def _close(self, period: _Period, before: _Period, sets: dict[str, Sets]) -> None:
        centre = self.centre
        assert centre.over_periods is not None
        worth = {sensor: centre.reliability[sensor] for sensor in self.sensors}
        news = centre.combiner(
            [
                Opinion(centre.frame, sets[s], period.weights[s] * each.scale, each.discount)
                for s, each in worth.items()
            ]
        ).mass
        aged = before.mass.discount(centre.forgetting.retained(period.end - before.end))
        # Under rules such as the average, the vacuous mass is not neutral: silence must not count.
        joined = _where(before.begun, centre.over_periods([aged, news]), news)
        period.mass, period.begun = _where(period.heard, joined, aged), before.begun | period.heard


def _where(condition: Flags, chosen: Mass, otherwise: Mass) -> Mass:
    return Mass.stack([otherwise, chosen])[condition.astype(int), np.arange(len(condition))]
