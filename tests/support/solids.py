"""Convex solids, and distances between them that owe nothing to the engine."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scenes import mesh_asset
from scipy.optimize import nnls
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

KINDS = ["sphere", "capsule", "ellipsoid", "cylinder", "box", "brick", "rock"]
CUBE = np.array(list(product([-1.0, 1.0], repeat=3)))


@dataclass
class Solid:
    """The hull of some points, plus a ball, plus an ellipsoid or a disc with these semi-axes."""

    geom: str
    points: np.ndarray
    radius: float = 0.0
    semi_axes: np.ndarray | None = None
    asset: str = ""

    def placed(self, pos, quat):
        turn = Rotation.from_quat(np.roll(quat, -1))
        axes = None if self.semi_axes is None else turn.apply(self.semi_axes)
        return replace(self, points=turn.apply(self.points) + pos, semi_axes=axes)

    def reach(self, directions):
        furthest = (directions @ self.points.T).max(axis=-1) + self.radius
        if self.semi_axes is None:
            return furthest
        return furthest + np.linalg.norm(directions @ self.semi_axes.T, axis=-1)


def make_solid(kind, rng, name):
    a, b, c = size = rng.uniform(0.04, 0.12, 3)
    centre, axis = np.zeros((1, 3)), np.array([[0, 0, -b], [0, 0, b]])
    directions = rng.normal(size=(24, 3))
    rock = directions / np.linalg.norm(directions, axis=1, keepdims=True) * size
    mesh = f'type="mesh" mesh="{name}"'
    return {
        "sphere": Solid(f'type="sphere" size="{a}"', centre, a),
        "capsule": Solid(f'type="capsule" size="{a / 2} {b}"', axis, a / 2),
        "ellipsoid": Solid(f'type="ellipsoid" size="{a} {b} {c}"', centre, 0, np.diag(size)),
        "cylinder": Solid(f'type="cylinder" size="{a} {b}"', axis, 0, np.diag([a, a, 0])),
        "box": Solid(f'type="box" size="{a} {b} {c}"', CUBE * size),
        "brick": Solid(mesh, CUBE * size, asset=mesh_asset(name, CUBE * size)),
        "rock": Solid(mesh, rock, asset=mesh_asset(name, rock)),
    }[kind]


def gap_along(a, b, directions):
    return -a.reach(directions) - b.reach(-directions)


def signed_distance(a, b):
    if a.semi_axes is not None or b.semi_axes is not None:
        return _widest_gap(a, b)
    return _between_hulls(a.points, b.points) - a.radius - b.radius


def _between_hulls(a, b):
    """From the hull of their Minkowski difference if they overlap, or else by least squares."""
    difference = (a[:, None] - b).reshape(-1, 3)
    if len(difference) > 4 and (gap := ConvexHull(difference).equations[:, 3].max()) < 0:
        return gap
    weights = nnls(np.vstack([difference.T, np.ones(len(difference))]), [0, 0, 0, 1])[0]
    return np.linalg.norm(weights @ difference / weights.sum())


def _widest_gap(a, b):
    """A random search over directions, ever closer round the best so far."""
    rng, best = np.random.default_rng(0), np.zeros((8, 3))
    for spread in np.geomspace(1, 1e-4, 24):
        tries = np.vstack([best[:1], (best + rng.normal(0, spread, (60, 8, 3))).reshape(-1, 3)])
        tries = tries[tries.any(axis=1)]
        tries /= np.linalg.norm(tries, axis=1, keepdims=True)
        best = tries[np.argsort(-gap_along(a, b, tries))[:8]]
    return gap_along(a, b, best[0])
