"""CoACD's convex parts of a surface. It can take minutes, so they are kept on disk."""

from importlib.metadata import version

import numpy as np

from lavender_taichi.core.cache import cached_arrays
from lavender_taichi.core.columns import Floats, Ints

CONCAVITY = 0.05  # that is left, in a mesh that is scaled to a length of 2
MAX_PARTS = 64
_LEAST_CONCAVITY = 0.01  # that CoACD is made for


def coacd_parts(vertices: Floats, faces: Ints, tolerance: float | None) -> list[Floats]:
    """The corners of each part. Raises ImportError without CoACD.

    A `tolerance` is in the units of the vertices, and takes as many parts as it needs.
    """
    limits = CONCAVITY, MAX_PARTS
    if tolerance:
        limits = np.clip(2 * tolerance / np.ptp(vertices, axis=0).max(), _LEAST_CONCAVITY, 1), -1
    return cached_arrays(f"coacd-{version('coacd')}", _split, vertices, faces, *limits)


def _split(vertices: Floats, faces: Ints, concavity: float, most_parts: int) -> list[Floats]:
    import coacd

    coacd.set_log_level("off")
    settings = {"threshold": float(concavity), "max_convex_hull": most_parts, "seed": 0}
    return [points for points, _ in coacd.run_coacd(coacd.Mesh(vertices, faces), **settings)]
