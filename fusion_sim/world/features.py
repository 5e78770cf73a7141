"""Feature models: what a sensor measures when it looks at a class."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp

from fusion_sim.core import extensions
from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.core.errors import InputError
from fusion_sim.scenario import (
    CustomFeatures,
    Gaussian,
    Mixture,
    Mode,
    SimulatedSensor,
    Student,
)
from fusion_sim.world.streams import Streams


def for_class(setting: Any, name: str, sensor: SimulatedSensor) -> Any:
    """A class's value of a setting that is given once, by class, or by the sensor's groups."""
    if not isinstance(setting, dict):
        return setting
    groups = [group for group, members in (sensor.groups or {}).items() if name in members]
    return next(setting[key] for key in (name, *groups) if key in setting)


def correlated(white: Floats, correlation: float, before: Floats | None) -> Floats:
    """e[t] = ρ e[t−1] + sqrt(1 − ρ²) w[t] along (runs, targets, looks, width), from e[0] = w[0]."""
    if not correlation:
        return white
    noise: Floats = white * np.sqrt(1 - correlation**2)
    noise[:, :, 0] = white[:, :, 0] if before is None else noise[:, :, 0] + correlation * before
    for look in range(1, noise.shape[2]):
        noise[:, :, look] += correlation * noise[:, :, look - 1]
    return noise


class Parametric:
    """Gaussian, Student and mixture features.

    A look is `mean[class, mode] + spread[class] * z + scale * factor[class] @ e`. The standard
    normal `z`, a target's *traits*, is drawn once for each target, and the noise `e` for each look.
    """

    def __init__(
        self, sensor: SimulatedSensor, spec: Gaussian | Mixture, classes: tuple[str, ...]
    ) -> None:
        if isinstance(spec, Mixture):
            modes = [for_class(spec.modes, name, sensor) for name in classes]
        else:
            modes = [[Mode(mean=for_class(spec.mean, name, sensor))] for name in classes]
        self.correlation = sensor.correlation
        self.width = len(modes[0][0].mean)
        self.dof = spec.dof if isinstance(spec, Student) else None
        self.means = np.zeros((len(classes), max(map(len, modes)), self.width))
        self.weights = np.zeros(self.means.shape[:2])
        for label, own in enumerate(modes):
            self.means[label, : len(own)] = [mode.mean for mode in own]
            self.weights[label, : len(own)] = [mode.weight for mode in own]
        self.weights /= self.weights.sum(axis=1, keepdims=True)
        self.diagonal = spec.covariance is None
        self.factors = np.array([self._factor(spec, name, sensor) for name in classes])
        ones = np.ones(self.width)
        self.spreads = np.array([ones * for_class(spec.spread, name, sensor) for name in classes])
        self.has_spread = bool(self.spreads.any())

    def _factor(self, spec: Gaussian | Mixture, name: str, sensor: SimulatedSensor) -> Floats:
        if spec.covariance is None:
            return np.diag(np.ones(self.width) * for_class(spec.std, name, sensor))
        return np.asarray(np.linalg.cholesky(np.array(for_class(spec.covariance, name, sensor))))

    @property
    def is_gaussian(self) -> bool:
        """Whether each class is one normal distribution."""
        return self.dof is None and self.means.shape[1] == 1

    def traits(self, streams: Streams, count: int) -> Floats | None:
        """So many draws of `z` for each target, (runs, targets, count, width), if they matter."""
        return streams.of("traits").normal(count, self.width) if self.has_spread else None

    def draw(
        self,
        labels: Integers,
        streams: Streams,
        scale: Floats,
        noise: Floats,
        traits: Floats | None,
    ) -> Floats:
        """Features for `labels`, (runs, targets, looks), from standard `noise` times `scale`."""
        looks = labels.shape[-1]
        if self.dof is not None:
            # With very few degrees of freedom the divisor can round to zero.
            divisor = np.maximum(streams.of("tails").chisquare(self.dof, looks), 1e-60)
            scale = scale * np.sqrt(self.dof / divisor)
        if self.diagonal:
            noise = noise * self.factors.diagonal(axis1=1, axis2=2).take(labels, axis=0)
        else:  # not a matrix product, whose rounding would depend on the size of the batch
            columns = self.factors.transpose(2, 0, 1)
            noise = np.asarray(sum(c[labels] * noise[..., [i]] for i, c in enumerate(columns)))
        modes = np.zeros_like(labels)
        if self.means.shape[1] > 1:
            bounds = self.weights.cumsum(axis=1)
            uniform = streams.of("mode").uniform(looks, 1)
            modes = (uniform >= (bounds / bounds[:, -1:])[labels]).sum(axis=-1)
        means = self.means[labels, modes]
        if traits is not None:
            means += self.spreads[labels] * traits
        return np.asarray(means + scale[..., None] * noise)

    def whiten(
        self, features: Floats, labels: Integers, scale: Floats, added: Floats
    ) -> tuple[Floats, Floats]:
        """The standard noise that would explain each look, and the log-determinant of that map.

        `features` and the `added` variance are (looks, width), `scale` is (looks,), and `labels` is
        (looks, hypotheses). The noise is (looks, hypotheses, modes, width).
        """
        residuals = features[:, None, None] - self.means.take(labels, axis=0)
        if self.diagonal:
            std = self._deviations(labels, scale, added)
            return residuals / std[:, :, None], np.einsum("...f->...", np.log(std))
        factors = self._cholesky(labels, scale, added)
        noise = np.asarray(np.linalg.solve(factors, residuals.mT)).mT
        return noise, np.log(factors.diagonal(axis1=-2, axis2=-1)).sum(axis=-1)

    def loadings(self, labels: Integers, scale: Floats, added: Floats) -> Floats:
        """The matrix that maps traits to the noise from `whiten`, in independent blocks.

        It is (looks, hypotheses, blocks, size, size): a block for each feature, or one for all.
        """
        spreads = self.spreads[labels]
        if self.diagonal:
            return np.asarray(spreads / self._deviations(labels, scale, added))[..., None, None]
        inverse = np.linalg.inv(self._cholesky(labels, scale, added))
        return np.asarray(inverse * spreads[:, :, None])[:, :, None]

    def _deviations(self, labels: Integers, scale: Floats, added: Floats) -> Floats:
        variances = (self.factors.diagonal(axis1=1, axis2=2) ** 2).take(labels, axis=0)
        return np.asarray(np.sqrt(variances * scale[:, None, None] ** 2 + added[:, None]))

    def _cholesky(self, labels: Integers, scale: Floats, added: Floats) -> Floats:
        covariances = (self.factors @ self.factors.mT)[labels] * scale[:, None, None, None] ** 2
        return np.asarray(
            np.linalg.cholesky(covariances + added[:, None, None] * np.eye(self.width))
        )

    def log_density(self, noise: Floats, labels: Integers) -> Floats:
        """The log-density of noise from `whiten`, averaged over modes: (looks, hypotheses)."""
        squares, half = np.einsum("...f,...f->...", noise, noise), self.width / 2
        if self.dof is None:
            density = -squares / 2 - half * np.log(2 * np.pi)
        else:
            power = self.dof / 2 + half
            constant = gammaln(power) - gammaln(self.dof / 2) - half * np.log(self.dof * np.pi)
            density = constant - power * np.log1p(squares / self.dof)
        if density.shape[-1] == 1:
            return np.asarray(density[..., 0])
        return np.asarray(logsumexp(density, b=self.weights[labels], axis=-1))


class Custom:
    """An extension: `model(rng, class_name, count, **parameters)` gives (count, features)."""

    def __init__(
        self, sensor: SimulatedSensor, spec: CustomFeatures, classes: tuple[str, ...]
    ) -> None:
        self.model = extensions.load("feature_model", spec.model)
        self.parameters, self.classes = spec.parameters, classes
        self.title = f"sensor {sensor.name!r}: feature model {spec.model!r}"
        extensions.require_parameters(self.title, self.model, 3, self.parameters)
        self.width = np.atleast_2d(self._call(np.random.default_rng(0), classes[0], 2)).shape[1]

    def draw(self, labels: Integers, streams: Streams) -> Floats:
        """Features for `labels`, (runs, targets, looks)."""
        features = np.empty((*labels.shape, self.width))
        for label in np.unique(labels):
            name = self.classes[label]
            tracks = np.ndindex(labels.shape[:2])
            for track, rng in zip(tracks, streams.of("model", name), strict=True):
                # Drawing all looks of each class shown keeps a look's numbers its own.
                if (shown := labels[track] == label).any():
                    features[track][shown] = self._checked(rng, name, len(shown))[shown]
        return features

    def _call(self, rng: np.random.Generator, name: str, count: int) -> Any:
        return np.asarray(self.model(rng, name, count, **self.parameters), dtype=float)

    def _checked(self, rng: np.random.Generator, name: str, count: int) -> Floats:
        drawn: Floats = self._call(rng, name, count)
        if drawn.shape != (count, self.width) or not np.isfinite(drawn).all():
            raise InputError(
                f"{self.title} must return finite numbers of shape (count, features), here "
                f"{(count, self.width)}; for class {name!r} it gave shape {drawn.shape}"
            )
        return drawn


class Confusion:
    """A sensor that declares a class. Its one feature is that class's number."""

    width = 1

    def __init__(self, matrix: Floats, correlation: float) -> None:
        self.matrix = matrix  # (true, declared)
        self.correlation = correlation  # the chance that a look repeats the one before

    def draw(self, labels: Integers, streams: Streams) -> Floats:
        """Independent declarations for `labels`, (runs, targets, looks)."""
        bounds = self.matrix.cumsum(axis=1)
        uniform = streams.of("declared").uniform(labels.shape[-1], 1)
        passed = uniform >= (bounds / bounds[:, -1:])[labels]
        return np.asarray(passed.sum(axis=-1, keepdims=True), float)

    def persisting(
        self, fresh: Floats, labels: Integers, streams: Streams, before: "Declaration | None"
    ) -> tuple[Floats, "Declaration"]:
        """`fresh` declarations with some replaced by repeats, and the last of them.

        A look is never a repeat if it shows another class than the look before it.
        """
        if before is None:
            before = Declaration(fresh[:, :, :1], np.full_like(labels[..., :1], -1))
        count = labels.shape[-1]
        repeats = streams.of("repeats").uniform(count) < self.correlation
        repeats &= np.diff(labels, prepend=before.label) == 0
        latest_fresh = np.maximum.accumulate(np.where(repeats, 0, np.arange(1, count + 1)), axis=-1)
        both = np.concatenate([before.declared, fresh], axis=2)
        declared = np.take_along_axis(both, latest_fresh[..., None], axis=2)
        return declared, Declaration(declared[:, :, -1:].copy(), labels[..., -1:])


class Declaration(NamedTuple):
    """The latest look of a declaring sensor at each target."""

    declared: Floats  # (runs, targets, 1, 1)
    label: Integers  # (runs, targets, 1) the class that it was shown
