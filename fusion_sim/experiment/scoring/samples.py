"""What is independent in a study, and so how sure a mean can be.

Simulated runs are independent of each other. Runs on real data are not, as they come back to the
same people and the same rows, and more runs bring no more of those. Give each value a weight w,
the weights summing to 1, and the residual e = w · (value − mean). The variance of the mean is then:

- by clusters, Σ (a cluster's sum of e)² / (1 − its weight). The clusters are runs, or on real data
  groups or episodes (Bell and McCaffrey, Survey Methodology 28, 2002).
- where each run draws many rows of a table, that by runs, plus Σ (a row's influence)². The
  influence is Σ e · (the times that the run drew the row, less the times expected). This is the
  infinitesimal jackknife, less its own Monte Carlo noise (Wager, Hastie and Efron, JMLR 15, 2014).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.core.clock import to_ticks
from fusion_sim.experiment.scoring.intervals import Mean
from fusion_sim.world import OneLook, World
from fusion_sim.world.script import periodic

# Data are tested in one fold and learned from in the others. Only the variance of the first can be
# measured. The second adds about as much (Nadeau and Bengio, Machine Learning 52, 2003).
ROLES = 2
# What `margin_variance` falls short by where nodes are learned and margins rest on a few cases.
# The laws measure it, on sensors that are equally good.
MARGIN_SURPLUS = 1.5


def margin_variance(risk: float) -> float:
    """What calibrating on some data adds to the variance of a mean time, in units of testing's.

    Let the evidence be a random walk that gains μ a second, so that the worst gap is exponential
    with some scale s, and the margin is m = s · ln(1 / risk). Over n cases the mean time m / μ has
    the variance T = 2 m s / (n μ²). The margin is a quantile, with the variance
    s² (1 − risk) / (n · risk), and the slow cases are those that raise it, which adds 2 T.
    The ratio is free of n, s and μ. The spread between folds cannot show it, as they share cases.

    >>> round(margin_variance(0.05), 1)
    7.8
    """
    of_quantile = (1 - risk) / (2 * risk * -math.log(risk))
    return MARGIN_SURPLUS * (of_quantile + 2)


@dataclass(frozen=True)
class Draws:
    """The rows of a table that tracks drew as their looks."""

    counts: Any  # a sparse array (tracks, the table's rows): how often each drew each
    pool: Integers  # (the table's rows,) equal for those that are drawn in each other's place

    def rows_behind(self, weights: Floats) -> float:
        """How many rows of equal weight the tracks, with these weights, rest on."""
        return _effective_count((weights / np.maximum(self._looks, 1)) @ self.counts)

    def variance(self, residuals: Floats) -> float:
        """What the choice of rows adds to the variance of a mean, given each track's residual."""
        sums, sizes = residuals @ self.counts, self._sizes
        influence = sums - (np.bincount(self.pool, sums) / sizes)[self.pool]
        squares = np.bincount(self.pool, influence**2) @ self._correction
        return float(squares - residuals**2 @ self._noise)

    @cached_property
    def _looks(self) -> Floats:
        return np.asarray(self.counts.sum(axis=1))

    @cached_property
    def _sizes(self) -> Integers:
        return np.bincount(self.pool)

    @cached_property
    def _correction(self) -> Floats:
        """By pool, for the degree of freedom that its mean takes."""
        return np.asarray(self._sizes / np.maximum(self._sizes - 1, 1))

    @cached_property
    def _noise(self) -> Floats:
        """By track, what a residual of 1 adds to the squared influences all by itself."""
        rows = np.arange(len(self.pool))
        by_pool = self.counts @ sparse.csr_array((np.ones(len(rows)), (rows, self.pool)))
        squares = self.counts.power(2) @ self._correction[self.pool]
        return np.asarray(squares - by_pool.power(2) @ (self._correction / self._sizes))


@dataclass(frozen=True)
class Sample:
    """Where each of some values comes from. Runs, groups and tracks are numbered from 0."""

    run: Integers
    group: Integers | None = None  # on real data with groups or episodes
    fold: Integers | None = None  # these three, where runs draw rows
    track: Integers | None = None
    draws: Draws | None = None

    def mean(self, values: Floats, weights: Floats, of_margins: float = 0) -> Mean:
        """Values that are NaN do not count. `of_margins` is a `margin_variance` to allow for."""
        roles = ROLES + of_margins
        weights = np.where(np.isnan(values), 0, weights)
        if not weights.any():
            return Mean(np.nan, np.nan, 0, 0)
        values = np.nan_to_num(values)
        value = float(np.average(values, weights=weights))
        weights = weights / weights.sum()
        residuals = weights * (values - value)
        variance = _by_clusters(self.run, residuals, weights)
        observations = _effective_count(weights)
        independent = _effective_count(_sums(self.run, weights))

        if self.draws is not None and self.track is not None:
            rows = self.draws.rows_behind(_sums(self.track, weights))
            observations, independent = min(observations, rows), min(independent, rows)
        if self.group is not None:
            variance = self._by_groups(self.group, residuals, weights, roles)
            independent = min(independent, _effective_count(_sums(self.group, weights)))
        elif self.draws is not None and self.track is not None and self.fold is not None:
            variance += roles * max(self.draws.variance(_sums(self.track, residuals)), 0)
            # A run that draws all of a small pool shows no row's influence, but folds still differ.
            variance = max(variance, _by_clusters(self.fold, residuals, weights))
        return Mean(value, variance, observations, independent)

    def _by_groups(
        self, group: Integers, residuals: Floats, weights: Floats, roles: float
    ) -> float:
        of_groups = _by_clusters(group, residuals, weights)
        if self.draws is None:  # a replay, in which all the luck is in the data
            return roles * of_groups
        # Runs that draw from the groups add luck of their own, and their targets may share some.
        of_draws = _by_clusters(self._run_and_group, residuals, weights)
        shared = max(_by_clusters(self.run, residuals, weights) - of_draws, 0)
        return of_groups + (roles - 1) * max(of_groups - of_draws, 0) + shared

    def equal_runs(self, values: Floats) -> Floats:
        """Weights that make each run count once, however many values it has."""
        counts = np.bincount(self.run, ~np.isnan(values))
        return np.asarray(1 / np.maximum(counts, 1)[self.run])

    def by_whole_runs(self) -> "Sample":
        """For values that depend on all the rows that their run drew, whichever target did."""
        if self.draws is None or self.track is None:
            return self
        track, first = np.unique(self.track, return_index=True)
        of_run = sparse.csr_array((np.ones(len(track)), (self.run[first], track)))
        draws = Draws(of_run @ self.draws.counts, self.draws.pool)
        # A run with targets of several groups shares them with any other run of its fold.
        group = self.group
        if group is not None and self._run_and_group.max() > self.run.max():
            group = self.fold
        return Sample(self.run, group, self.fold, self.run, draws)

    @cached_property
    def _run_and_group(self) -> Integers:
        assert self.group is not None
        return _numbered(self.run * (self.group.max() + 1) + self.group)


@dataclass(frozen=True)
class Measure:
    """One metric's values in a sample."""

    sample: Sample
    values: Floats
    weights: Floats
    of_margins: float = 0  # see `margin_variance`

    @cached_property
    def mean(self) -> Mean:
        return self.sample.mean(self.values, self.weights)

    def minus(self, other: "Measure") -> Mean:
        """The paired difference from another recogniser's values on the same runs.

        A mean is that of the recogniser that these data give. A difference is read as one between
        strategies, so it must also allow for the luck of their margins.
        """
        return self.sample.mean(self.values - other.values, self.weights, self.of_margins)

    def design_effect(self) -> float:
        """How many runs are worth one independent run."""
        weights = self.sample.equal_runs(self.values)
        real = self.sample.mean(self.values, weights)
        naive = Sample(self.sample.run).mean(self.values, weights)
        if not naive.variance:
            return naive.independent / real.independent
        return max(real.variance / naive.variance, naive.independent / real.observations, 1)


class Origins:
    """What a study's runs were made of: nothing shared, or parts of one table."""

    def __init__(self, world: World, blocks: Sequence[Sequence[int]]) -> None:
        self.world = world
        self.unit = "run"  # what is independent
        self._draws: Draws | None = None
        if (table := world.table) is None:
            return
        self.unit = "row" if table.episodes is None else "episode"
        if table.groups is not None:
            self.unit = "group"
        runs, targets = np.concatenate(blocks), len(world.targets)
        tracks = (runs[:, None] * targets + np.arange(targets)).ravel()
        order = np.argsort(tracks)
        # By track, in order: its number, and a row of the table that it shows.
        self._tracks = tracks[order]
        if isinstance(world, OneLook):
            self._first_row = world.repeats_and_rows(self._tracks)[1]
        elif world.episodes is not None and table.episodes is not None:
            self._first_row = np.unique(table.episodes, return_index=True)[1][self._tracks]
        else:
            drawn = [_drawn(world, block) for block in blocks]
            self._first_row = np.concatenate([first for first, _ in drawn])[order]
            counts = sparse.vstack([each for _, each in drawn], format="csr")[order]
            self._draws = Draws(counts, _pools(world))

    def sample(self, run: Integers, track: Integers) -> Sample:
        """For values of these runs and tracks, as the study numbers them."""
        if (folds := self.world.folds) is None:
            return Sample(_numbered(run))
        place = self._tracks.searchsorted(track)
        rows = self._first_row[place]
        if self._draws is None:
            return Sample(_numbered(run), _numbered(self._units(rows)))
        group = None if folds.groups is None else _numbered(folds.groups[rows])
        places, own_track = np.unique(place, return_inverse=True)
        draws = Draws(self._draws.counts[places], self._draws.pool)
        return Sample(_numbered(run), group, folds.of_row[rows], own_track, draws)

    def names(self, track: Integers) -> dict[str, NDArray[Any]]:
        """The `episode`, `group` and `fold` of each of these tracks, where there are any."""
        if (folds := self.world.folds) is None:
            return {}
        table, rows = folds.table, self._first_row[self._tracks.searchsorted(track)]
        names: dict[str, NDArray[Any]] = {}
        # A run that draws a group's rows may draw them from several of its episodes.
        if table.episodes is not None and (self._draws is None or table.groups is None):
            names["episode"] = np.array(table.episode_names, object)[table.episodes[rows]]
        if table.groups is not None:
            names["group"] = np.array(table.group_names, object)[table.groups[rows]]
        repeat = self.world.repeats_and_rows(track)[0] if isinstance(self.world, OneLook) else 0
        return names | {"fold": folds.dealings[repeat, rows]}

    def count(self) -> int | None:
        """The distinct rows, episodes or groups that the runs show. None in a simulation."""
        if (folds := self.world.folds) is None:
            return None
        if folds.groups is None and self._draws is not None:
            return len(np.unique(self._draws.counts.indices))
        return len(np.unique(self._units(self._first_row)))

    def _units(self, rows: Integers) -> Integers:
        """Equal for rows of one group or, where there are no groups, for copies of one row."""
        folds = self.world.folds
        assert folds is not None
        return (folds.original if folds.groups is None else folds.groups)[rows]


def _drawn(world: World, runs: Sequence[int]) -> tuple[Integers, Any]:
    """Each track's first row of the table, and how often it draws each row while it is there."""
    assert world.folds is not None
    table, fold = world.folds.table, world.fold_of(runs[0])
    source = world.start(runs, "evaluation", fold)
    script, readers = source.script, [s for s in world.scenario.sensors if s.name in table.features]
    looks = [periodic(to_ticks(sensor.period or 1), int(script.ends.max())) for sensor in readers]
    instants = np.tile(np.unique(np.concatenate([[0], *looks])), (len(runs), 1))
    (labels,) = script.at(instants, script.labels)
    pool = world.folds.pool(fold, held_out=True)
    rows = pool.draw(labels, script.labels[..., :1], instants[:, None], source.streams)
    rows = rows.reshape(source.tracks, -1)
    # Nobody looks at the instant 0. It is there so that every track has a first row.
    is_seen = script.present_at(instants) & (instants[:, None] > 0)
    track, look = np.nonzero(is_seen.reshape(rows.shape))
    shape = source.tracks, len(table.labels)
    return rows[:, 0], sparse.csr_array((np.ones(len(track)), (track, rows[track, look])), shape)


def _pools(world: World) -> Integers:
    """By row of the table, a number for its fold and class. Rows that no run draws share one."""
    folds = world.folds
    assert folds is not None
    pools = folds.of_row * len(folds.names) + folds.table.labels
    return _numbered(np.where(folds.usable, pools, -1))


def _sums(key: Integers, values: Floats) -> Floats:
    return np.asarray(np.bincount(key, values), float)


def _by_clusters(cluster: Integers, residuals: Floats, weights: Floats) -> float:
    sums, rest = _sums(cluster, residuals), 1 - _sums(cluster, weights)
    return float(np.sum(sums**2 / np.maximum(rest, 1e-9)))


def _effective_count(weights: Floats) -> float:
    """How many equal weights would average noise as well as these (Kish's sample size)."""
    return round(float(weights.sum() ** 2 / np.sum(weights**2)), 6) if weights.any() else 1.0


def _numbered(keys: Integers) -> Integers:
    return np.unique(keys, return_inverse=True)[1]
