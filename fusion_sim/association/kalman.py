"""The Kalman filter of a target whose velocity is nearly constant, for many tracks at once.

A state is (x, y, vx, vy). Its acceleration is white noise whose power is the `process_noise`, q
(Bar-Shalom, Li and Kirubarajan 2001, section 6.2). Over t seconds, on each axis,

    F = [[1, t], [0, 1]],    Q = q · [[t³/3, t²/2], [t²/2, t]].

A measurement from before the state's time is taken through F with a negative t, and Q is added to
its noise: algorithm C of Bar-Shalom (2002).
"""

from dataclasses import dataclass

import numpy as np

from fusion_sim.core.arrays import Columns, Floats

_PLANE = np.eye(2)


@dataclass(frozen=True)
class Normals(Columns):
    mean: Floats  # (n, d)
    covariance: Floats  # (n, d, d)


def started(places: Normals, speed: float) -> Normals:
    """States at some places, whose velocity is unknown: 0, give or take `speed` on each axis."""
    covariance = np.zeros((len(places.mean), 4, 4))
    covariance[:, :2, :2], covariance[:, 2:, 2:] = places.covariance, speed**2 * _PLANE
    return Normals(np.hstack([places.mean, np.zeros_like(places.mean)]), covariance)


def predicted(states: Normals, seconds: Floats, process_noise: float) -> Normals:
    """The states so many `seconds` later, (n,), or earlier if those are negative."""
    mean, covariance, t = states.mean.copy(), states.covariance.copy(), seconds[:, None, None]
    mean[:, :2] += seconds[:, None] * mean[:, 2:]
    covariance[:, :2] += t * covariance[:, 2:]
    covariance[:, :, :2] += t * covariance[:, :, 2:]
    of_velocity = process_noise * np.abs(seconds)
    for place, velocity in ((0, 2), (1, 3)):
        covariance[:, place, place] += of_velocity * seconds**2 / 3
        covariance[:, place, velocity] += of_velocity * seconds / 2
        covariance[:, velocity, place] += of_velocity * seconds / 2
        covariance[:, velocity, velocity] += of_velocity
    return Normals(mean, covariance)


def places(states: Normals) -> Normals:
    return Normals(states.mean[:, :2], states.covariance[:, :2, :2])


def velocities(states: Normals) -> Normals:
    return Normals(states.mean[:, 2:], states.covariance[:, 2:, 2:])


def updated(states: Normals, innovations: Normals, slope: Floats, age: Floats) -> Normals:
    """The states given a measurement each, which was made `age` seconds before them.

    `slope`, (n, d, 2), is the measurement's derivative by the place.
    """
    by_state = np.concatenate([slope, -age[:, None, None] * slope], axis=2)
    shared = by_state @ states.covariance
    gain = shared.swapaxes(1, 2) @ inverse(innovations.covariance)
    covariance = states.covariance - gain @ shared
    mean = states.mean + np.einsum("nsd,nd->ns", gain, innovations.mean)
    return Normals(mean, (covariance + covariance.swapaxes(1, 2)) / 2)


def squared_distance(offsets: Normals) -> Floats:
    """(n,) Mahalanobis's, of each mean from zero."""
    weighted = np.einsum("nij,nj->ni", inverse(offsets.covariance), offsets.mean)
    return np.asarray(np.einsum("ni,ni->n", weighted, offsets.mean))


def determinant(matrices: Floats) -> Floats:
    """Of symmetric matrices with one or two rows, for which LAPACK is many times slower."""
    if matrices.shape[1] == 1:
        return matrices[:, 0, 0]
    return np.asarray(matrices[:, 0, 0] * matrices[:, 1, 1] - matrices[:, 0, 1] ** 2)


def inverse(matrices: Floats) -> Floats:
    """Of the same."""
    if matrices.shape[1] == 1:
        return 1 / matrices
    adjugate = matrices[:, ::-1, ::-1] * (2 * _PLANE - 1)
    return np.asarray(adjugate / determinant(matrices)[:, None, None])
