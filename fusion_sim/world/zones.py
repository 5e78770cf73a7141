"""When a path reaches a zone, and how far places are from it."""

import numpy as np

from fusion_sim.core.arrays import Flags, Floats
from fusion_sim.scenario import Zone
from fusion_sim.world.course import Path

_TOUCHING = 1e-9  # of an edge or a leg, so that rounding cannot let a path slip through a corner


def reaches(path: Path, zone: Zone, since: Floats) -> Floats:
    """(runs,) the first second, from `since` on, at which a path is in or on a zone; or inf."""
    if zone.range is not None:
        return path.enters(zone.position, zone.range, since)
    starts, places, velocity, lasts = path.legs(since)
    first = np.full(len(since), np.inf)
    for corner, edge in zip(*_edges(zone), strict=True):
        # Solve place + velocity · wait = corner + edge · along. Parallel ones have no solution.
        with np.errstate(divide="ignore", invalid="ignore"):
            wait = _cross(corner - places, edge) / _cross(velocity, edge)
            along = _cross(corner - places, velocity) / _cross(velocity, edge)
        on_edge = (along >= -_TOUCHING) & (along <= 1 + _TOUCHING)
        on_leg = (wait >= 0) & (wait <= lasts * (1 + _TOUCHING))
        first = np.minimum(first, np.where(on_edge & on_leg, starts + wait, np.inf).min(axis=1))
    return np.where(_is_inside(places[:, 0], zone), since, first)


def distance(places: Floats, zone: Zone) -> Floats:
    """From places, (n, 2), to a circle's centre, or to the nearest point of a line or outline."""
    if zone.range is not None:
        return np.asarray(np.linalg.norm(places - zone.position, axis=-1))
    corners, edges = _edges(zone)
    offsets = places[:, None] - corners
    along = np.clip((offsets * edges).sum(axis=-1) / (edges**2).sum(axis=-1), 0, 1)
    return np.asarray(np.linalg.norm(offsets - along[..., None] * edges, axis=-1).min(axis=1))


def outline_of(zone: Zone) -> Floats:
    """(n, 2) points to draw a zone by."""
    if zone.range is None:
        return np.array(zone.outline, float)
    angles = np.linspace(0, 2 * np.pi, 91)
    return np.asarray(
        zone.position + zone.range * np.column_stack([np.sin(angles), np.cos(angles)])
    )


def _edges(zone: Zone) -> tuple[Floats, Floats]:
    """Where each edge starts, and the step to its end. A repeated point makes no edge."""
    points = np.array(zone.outline, float)
    steps = np.diff(points, axis=0)
    has_length = steps.any(axis=1)
    return points[:-1][has_length], steps[has_length]


def _is_inside(places: Floats, zone: Zone) -> Flags:
    """A ray to the east from a place within a polygon crosses an odd number of its edges."""
    if zone.polygon is None:
        return np.zeros(len(places), bool)
    corners, edges = _edges(zone)
    offsets = places[:, None] - corners
    spans = (offsets[..., 1] >= 0) != (offsets[..., 1] >= edges[:, 1])
    is_east = (_cross(edges, offsets) > 0) == (edges[:, 1] > 0)
    return np.asarray((spans & is_east).sum(axis=1) % 2 == 1)


def _cross(a: Floats, b: Floats) -> Floats:
    return np.asarray(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0])
