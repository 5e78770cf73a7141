"""Sensors first, then time: for rules over time whose result depends on the order of reports."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fusion_sim.belief import Mass
from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.fusion.accumulation import widened
from fusion_sim.fusion.centre import Centre, Sensors
from fusion_sim.fusion.combiners import Opinion, conflict_between
from fusion_sim.fusion.evidence import Evidence, Sets
from fusion_sim.fusion.steps import Forkable, first_step


@dataclass(frozen=True)
class _Period:
    end: Integers  # (tracks,)
    weights: dict[str, Floats]  # by sensor, (tracks, sets)
    heard: Flags  # (tracks,) anything in this period
    # At its end, as far as is known by now, each (tracks,):
    mass: Mass
    conflict: Floats  # between the sensors, in the last period in which any was heard
    begun: Flags  # whether any has been


class Periods(Forkable):
    """Combines the sensors within each fusion period, and the periods pairwise.

    A report belongs to the period in which it was measured. When it arrives late, the work is done
    again from that period on. The running mass need not have weights, so it is discounted for time:
    by the half-life, or by the chance that the class has been drawn anew.
    """

    def __init__(self, centre: Centre, sensors: Sensors, tracks: int) -> None:
        self.centre, self.sensors = centre, sensors
        nothing, vacuous = np.zeros(tracks, bool), Mass.vacuous(centre.frame, (tracks,))
        # The last period that is closed for good, and those that a report may still join.
        self._periods = [_Period(np.full(tracks, -1), {}, nothing, vacuous, 0.0 * nothing, nothing)]

    def advance(
        self, news: Mapping[str, Evidence], times: Integers, awaited: int
    ) -> tuple[Mass, Floats]:
        """The fused masses and conflicts. Reports measured from `awaited` on may be yet to come."""
        periods, sets = list(self._periods), {sensor: news[sensor].sets for sensor in self.sensors}
        ends = np.column_stack([*(each.end for each in periods), times])
        arrivals = {}
        for sensor in self.sensors:
            each = news[sensor]
            steps = first_step(times, each.track, each.arrived)
            order = np.argsort(steps, kind="stable")
            rows = np.split(order, steps[order].searchsorted(np.arange(1, times.shape[1])))
            arrivals[sensor] = rows, np.maximum(first_step(ends, each.track, each.measured), 1)

        latest, unheard = [], np.zeros(len(times), bool)
        for step, end in enumerate(times.T):
            silence = {sensor: np.zeros((len(end), len(sets[sensor]))) for sensor in sets}
            earliest = len(periods)
            periods.append(replace(periods[-1], end=end, weights=silence, heard=unheard))
            for sensor, (by_step, period_of) in arrivals.items():
                for index in np.unique(period_of[by_step[step]]).tolist():
                    these = news[sensor][by_step[step][period_of[by_step[step]] == index]]
                    periods[index] = _with_reports(periods[index], sensor, these)
                    earliest = min(earliest, index)
            for index in range(earliest, len(periods)):
                periods[index] = self._closed(periods[index], periods[index - 1], sets)
            latest.append(periods[-1])
        self._periods = periods[sum(int(each.end.max()) < awaited for each in periods[1:]) :]
        masses = Mass.stack([each.mass for each in latest], axis=1)
        return masses, np.column_stack([each.conflict for each in latest])

    def _closed(self, period: _Period, before: _Period, sets: dict[str, Sets]) -> _Period:
        centre, opinions = self.centre, []
        assert centre.over_periods is not None
        for sensor in self.sensors:
            worth, weights = centre.reliability[sensor], period.weights[sensor]
            weights = widened(weights, len(sets[sensor])) * worth.scale
            opinions.append(Opinion(centre.frame, sets[sensor], weights, worth.discount))
        news = centre.combiner(opinions).mass
        elapsed = period.end - before.end
        retained = centre.forgetting.retained(elapsed)
        if centre.changes is not None:
            retained = 1 - centre.changes.chance_of_draw(elapsed)
        aged = before.mass.discount(retained)
        # Under rules such as the average, the vacuous mass is not neutral: silence must not count.
        joined = _where(before.begun, centre.over_periods([aged, news]), news)
        return replace(
            period,
            mass=_where(period.heard, joined, aged),
            conflict=np.where(period.heard, conflict_between(opinions), before.conflict),
            begun=before.begun | period.heard,
        )


def _with_reports(period: _Period, sensor: str, reports: Evidence) -> _Period:
    weights, heard = widened(period.weights[sensor], len(reports.sets)).copy(), period.heard.copy()
    np.add.at(weights, reports.track, reports.weights)
    heard[reports.track] = True
    return replace(period, weights=period.weights | {sensor: weights}, heard=heard)


def _where(condition: Flags, chosen: Mass, otherwise: Mass) -> Mass:
    return Mass.stack([otherwise, chosen])[condition.astype(int), np.arange(len(condition))]
