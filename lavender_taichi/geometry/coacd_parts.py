"""CoACD's convex parts of a surface. It can take minutes, so they are kept on disk."""

import hashlib
from importlib.metadata import version

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.geometry.array_cache import cached_arrays

CONCAVITY = 0.05  # that is left, in a mesh that is scaled to a length of 2
MAX_PARTS = 64


def coacd_parts(vertices: Floats, faces: Ints) -> list[Floats]:
    """The corners of each part. Raises ImportError without CoACD."""
    import coacd

    settings = {"threshold": CONCAVITY, "max_convex_hull": MAX_PARTS, "seed": 0}
    recipe = repr((version("coacd"), settings, len(vertices))).encode()
    key = hashlib.sha256(recipe + vertices.tobytes() + faces.tobytes()).hexdigest()

    def split() -> list[Floats]:
        coacd.set_log_level("off")
        return [points for points, _ in coacd.run_coacd(coacd.Mesh(vertices, faces), **settings)]

    return cached_arrays("convex_parts", key, split)
