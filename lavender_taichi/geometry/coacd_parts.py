"""CoACD's convex parts of a surface. It can take minutes, so they are kept on disk."""

from importlib.metadata import version

from lavender_taichi.core.cache import cached_arrays
from lavender_taichi.core.columns import Floats, Ints

CONCAVITY = 0.05  # that is left, in a mesh that is scaled to a length of 2
MAX_PARTS = 64


def coacd_parts(vertices: Floats, faces: Ints) -> list[Floats]:
    """The corners of each part. Raises ImportError without CoACD."""
    return cached_arrays(f"coacd-{version('coacd')}", _split, vertices, faces)


def _split(vertices: Floats, faces: Ints) -> list[Floats]:
    import coacd

    coacd.set_log_level("off")
    settings = {"threshold": CONCAVITY, "max_convex_hull": MAX_PARTS, "seed": 0}
    return [points for points, _ in coacd.run_coacd(coacd.Mesh(vertices, faces), **settings)]
